package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// wholeIMB gives 46 cases: PingPong and Allreduce, from 0 B to 4 MiB.
const wholeIMB = `
  - name: imb
    command: ["{prefix}/bin/mpirun", -np, 2, "{prefix}/bin/IMB-MPI1", PingPong, Allreduce]
    env: {OMPI_ALLOW_RUN_AS_ROOT: 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1}
`

// shortIMB gives the same cases in short launches. It multiplies the times of
// five rows, from row $FROM on, by $FACTOR: the noise is real and the slowdown exact.
const shortIMB = `
  - name: imb
    format: imb
    env: {OMPI_ALLOW_RUN_AS_ROOT: 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1}
    command:
      - sh
      - -c
      - |
        "$0/bin/mpirun" --bind-to core -np 2 "$0/bin/IMB-MPI1" -iter 100,1 PingPong Allreduce |
          awk -v from="$FROM" -v factor="$FACTOR" '
            /^ *[0-9]+ +[0-9]+ / && row++ >= from && row <= from + 5 {
              for (i = 3; i <= (NF == 4 ? 3 : NF); i++) $i = sprintf("%.3f", $i * factor)
            }
            { print }'
      - "{prefix}"
`

const (
	sweepCases    = 46
	pingPongCases = 24
	bandSizes     = 5
)

// mpiAgainstItself counts the timed cases of the shipped suite that a budget settles.
func mpiAgainstItself(threshold, budget string) func(context.Context) {
	return func(ctx context.Context) {
		run := runCheck(ctx, scratch, "--suite", shipped("mpi.yaml"), "--base", *mpi, "--candidate", *mpi, "--threshold", threshold, "--budget", budget)
		run.Cases = slices.DeleteFunc(run.Cases, func(c result.Case) bool { return c.Method == catalog.CountingMethod })
		printTarget("mpi.yaml against itself, at "+threshold+" in "+budget, coverage(run)+remarks(run), "90% of at least 40 cases judged",
			len(run.Cases) >= 40 && 10*judged(run) >= 9*len(run.Cases) && run.ExitCode() == result.ExitOK)
	}
}

func haveIMB() bool {
	_, err := os.Stat(filepath.Join(*mpi, "bin", "IMB-MPI1"))
	if err != nil {
		fmt.Printf("\nIMB: not run: there is no bin/IMB-MPI1 in %s; see --mpi\n", *mpi)
	}
	return err == nil
}

func imbAgainstItself(ctx context.Context) {
	if haveIMB() {
		run := runCheck(ctx, scratch, "--suite", suiteFile(wholeIMB), "--base", *mpi, "--candidate", *mpi)
		printTarget("IMB PingPong and Allreduce, one build against itself", coverage(run)+remarks(run), "37 of 46 judged",
			judged(run) >= 37 && run.ExitCode() == result.ExitOK)
	}
}

// bandInSweep puts the band in another place in each run.
func bandInSweep(ctx context.Context) {
	if !haveIMB() {
		return
	}
	rng := rand.New(rand.NewPCG(*seed, 0))
	failed := func(c result.Case) bool { return c.Verdict.Failed() }
	var caught, swallowed rate
	var settled int
	var runs string
	for range *sweeps {
		from := rng.IntN(sweepCases - 2*(bandSizes-1))
		if from+bandSizes > pingPongCases {
			from += bandSizes - 1 // a band lies within one benchmark
		}
		run := runCheck(ctx, scratch, "--suite", suiteFile(shortIMB), "--base", *mpi, "--candidate", *mpi, "--budget", "45s",
			"--base-env", "FACTOR=1", "--candidate-env", "FACTOR=1.1",
			"--base-env", fmt.Sprint("FROM=", from), "--candidate-env", fmt.Sprint("FROM=", from))
		if len(run.Cases) != sweepCases {
			check(fmt.Errorf("the sweep has %d cases:%s", len(run.Cases), remarks(run)))
		}
		band := run.Cases[from : from+bandSizes]
		caught.add(slices.ContainsFunc(band, failed))
		swallowed.add(slices.ContainsFunc(slices.Concat(run.Cases[:from], run.Cases[from+bandSizes:]), failed))
		settled += judged(run)
		runs += fmt.Sprintf("\n  from %s: %s%s", band[0].ID, coverage(run), remarks(run, result.Inconclusive))
	}
	printTarget("a sweep of short launches of IMB, 10% slower in a band of 5 sizes, in 45 s",
		fmt.Sprintf("caught %v; a healthy size failed in %v; %d of %d judged on average%s", caught, swallowed, settled/caught.of, sweepCases, runs),
		"caught 9 times in 10, with 37 judged", 10*caught.hits >= 9*caught.of && settled >= 37*caught.of)
}

// delayInSend asks whether the explanation finds one function among a launch of many cases.
func delayInSend(ctx context.Context) {
	if !haveIMB() {
		return
	}
	library := filepath.Join(scratch, "libdelay.so")
	shell(ctx, `"$1/bin/mpicc" -O2 -g -Wall -Wextra -Werror -shared -fPIC -o "$2" "$3"`, *mpi, library, filepath.Join(testenv.Root(), "harness/bench/verdicts/delay/send.c"))
	check(errors.Join(os.Setenv("OMPI_ALLOW_RUN_AS_ROOT", "1"), os.Setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")))
	run := runCheck(ctx, scratch, "--suite", shipped("imb.yaml"), "--candidate", *mpi, "--candidate-env", "LD_PRELOAD="+library, "--budget", "1m", "--no-explain=false")
	lines, named := []string{coverage(run)}, false
	for _, c := range run.Cases {
		if e := c.Explanation; e != nil {
			lines, named = append(lines, e.Lines...), named || len(e.Functions) > 0 && e.Functions[0].Name == "MPI_Send"
		}
	}
	printTarget("imb.yaml, with a delay in MPI_Send", strings.Join(lines, "\n    "), "MPI_Send is named first", named)
}
