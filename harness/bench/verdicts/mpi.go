package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// imbSuite gives 46 cases: PingPong and Allreduce, from 0 B to 4 MiB.
func imbSuite(flags string) (s *suite.Suite, ok bool) {
	for _, program := range []string{*mpirun, *imb} {
		if _, err := exec.LookPath(program); err != nil {
			fmt.Printf("\nIMB: not run: there is no %s; see --mpirun and --imb\n", program)
			return nil, false
		}
	}
	return parseSuite(fmt.Sprintf(`
  - name: imb
    command: [%q, -np, 2, %q, %s PingPong, Allreduce]
    env: {OMPI_ALLOW_RUN_AS_ROOT: 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1}`, *mpirun, *imb, flags)), true
}

func imbAgainstItself(ctx context.Context) {
	if s, ok := imbSuite(""); ok {
		run := judgeLive(ctx, gate.Options{Suite: s, Base: "/", Candidate: "/"})
		printTarget("IMB PingPong and Allreduce, one build against itself", coverage(run)+remarks(run), "37 of 46 judged",
			judged(run.Cases) >= 37 && run.ExitCode() == result.ExitOK)
	}
}

const (
	sweepBudget = 45 * time.Second
	sweepPlays  = 100
	bandSizes   = 5
)

// bandInSweep launches a sweep for as long as one run takes. It then judges those
// launches many times, with the pairs in another order and the band in another place.
func bandInSweep(ctx context.Context) {
	s, ok := imbSuite(`-iter, "1000,8",`)
	if !ok {
		return
	}
	run, err := gate.Sample(ctx, gate.Options{Suite: s, Budget: sweepBudget})
	check(err)
	if run.Count()[result.Measured] != len(run.Cases) {
		check(fmt.Errorf("the sweep failed:%s", remarks(run, result.Measured)))
	}
	rng := rand.New(rand.NewPCG(*seed, 0))
	var caught, whole, swallowed rate
	var settled int
	for range sweepPlays {
		from := rng.IntN(len(run.Cases) - bandSizes + 1)
		for run.Cases[from].Row != run.Cases[from+bandSizes-1].Row {
			from = rng.IntN(len(run.Cases) - bandSizes + 1)
		}
		cases := playSweep(run.Cases, from, rng)
		failed := func(c result.Case) bool { return c.Verdict.Failed() }
		band := cases[from : from+bandSizes]
		caught.add(slices.ContainsFunc(band, failed))
		whole.add(!slices.ContainsFunc(band, func(c result.Case) bool { return !failed(c) }))
		swallowed.add(slices.ContainsFunc(slices.Concat(cases[:from], cases[from+bandSizes:]), failed))
		settled += judged(cases)
	}
	printTarget(fmt.Sprintf("an IMB sweep of %d pairs in %v, 10%% slower in a band of %d sizes", len(run.Cases[0].Samples)/2, sweepBudget, bandSizes),
		fmt.Sprintf("caught %v; all five sizes %v; a healthy size too %v; %d of %d judged on average",
			caught, whole, swallowed, settled/sweepPlays, len(run.Cases)),
		"caught 9 times in 10, with 37 judged", 10*caught.hits >= 9*caught.of && settled >= 37*sweepPlays)
}

// playSweep judges recorded launches as pairs, with the band that starts at from slowed.
func playSweep(recorded []result.Case, from int, rng *rand.Rand) []result.Case {
	build, curves := &judge.Build{Cases: len(recorded)}, make(map[string]*judge.Curve)
	trials := make([]*judge.Trial, len(recorded))
	for i, c := range recorded {
		if curves[c.Row] == nil {
			curves[c.Row] = new(judge.Curve)
		}
		trials[i] = judge.NewTrial(judge.Spec{Build: build, Metric: c.Kind(), Threshold: threshold, Paired: true, Curve: curves[c.Row], Size: c.Size})
	}
	for first := rng.IntN(2); first+1 < len(recorded[0].Samples); first += 2 {
		coin := rng.IntN(2)
		for i, c := range recorded {
			l := judge.Launch{Base: c.Samples[first+coin], Candidate: c.Samples[first+1-coin]}
			if i >= from && i < from+bandSizes {
				l.Candidate = slowed(l.Candidate, c.Kind(), 0.10)
			}
			trials[i].Add(l)
		}
	}
	cases := make([]result.Case, len(recorded))
	for i, trial := range trials {
		trial.Conclude(&cases[i], 0)
	}
	return cases
}
