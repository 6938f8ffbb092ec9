package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

const liveBudget = time.Minute

func loadSuite(elem ...string) *suite.Suite {
	s, err := suite.Load(filepath.Join(testenv.Root(), filepath.Join(elem...)))
	check(err)
	return s
}

// live scores builds whose launches are made now, by the built-in engine.
func live(ctx context.Context, builds int, stored bool) []column {
	thirty := loadSuite("harness", "bench", "verdicts", "thirty.yaml")
	var baselines []result.Case
	if stored {
		run, err := gate.Sample(ctx, gate.Options{Suite: thirty})
		check(err)
		baselines = run.Cases
	}
	site, err := measure.NewRunner("", nil)
	check(err)
	var targets []*measure.Target
	for _, test := range thirty.Tests {
		some, err := site.Targets(ctx, test)
		check(err)
		targets = append(targets, some...)
	}
	release, err := site.Lock(ctx, targets, func(cpu string) { fmt.Fprintln(os.Stderr, "waiting for", cpu) })
	check(err)
	defer release()
	b := bench{budget: liveBudget, clock: site.Clock, rng: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	for i, target := range targets {
		s := subject{unit: launchOnce(ctx, target).Unit}
		s.launch = func() record.Sample { return launchOnce(ctx, target).Sample }
		if stored {
			s.baseline = baselines[i].Samples
		}
		b.subjects = append(b.subjects, s)
	}
	ours := new(score)
	for range builds {
		b.run(ctx, ours)
	}
	return []column{{"wiregauge", ours}}
}

type launched struct {
	record.Sample
	Unit string
}

func launchOnce(ctx context.Context, target *measure.Target) launched {
	r, err := target.Launch(ctx, measure.Build{Role: measure.Candidate})
	check(err)
	i := slices.IndexFunc(r.Records, func(r record.Record) bool { return r.Primary && r.Status == record.Measured })
	if i < 0 {
		check(fmt.Errorf("%s cannot be measured here: %s", target.Test.Name, r.Records[0].Reason))
	}
	r.Sample.Value = r.Records[i].Value
	return launched{r.Sample, r.Records[i].Unit}
}

// compareUCX gates two real builds against each other, and each against itself.
func compareUCX(ctx context.Context, file string) {
	older, newer := "/usr", testenv.NewUCXPrefix()
	if _, err := os.Stat(filepath.Join(newer, "bin", "ucx_perftest")); err != nil {
		fmt.Printf("\nUCX: not run: there is no UCX in %s; set WIREGAUGE_NEW_UCX\n", newer)
		return
	}
	for _, prefixes := range [][2]string{{newer, older}, {newer, newer}, {older, older}} {
		run, err := gate.Check(ctx, gate.Options{Suite: loadSuite("ci", "suites", file), Base: prefixes[0], Candidate: prefixes[1]})
		check(err)
		judged := 0
		var lines string
		for _, c := range run.Cases {
			if c.Verdict.Judged() {
				judged++
			}
			if c.Verdict != result.Pass && c.Change != nil {
				lines += fmt.Sprintf("  %-12s %-28s %s -> %s, change %s\n", c.Verdict, c.ID,
					record.FormatValue(c.Reference, c.Unit), record.FormatValue(c.Value, c.Unit), judge.Percent(*c.Change))
			} else if c.Verdict != result.Pass {
				lines += fmt.Sprintf("  %-12s %-28s %s\n", c.Verdict, c.ID, c.Reason)
			}
		}
		fmt.Printf("\n%s, base %s, candidate %s: judged %d of %d in %.0f s, %d pass, exit %d\n%s",
			file, prefixes[0], prefixes[1], judged, len(run.Cases), run.Seconds, run.Count()[result.Pass], run.ExitCode(), lines)
	}
}
