package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

func shippedSuite(file string) *suite.Suite {
	s, err := suite.Load(filepath.Join(testenv.Root(), "ci", "suites", file))
	check(err)
	return s
}

// twoUCXs gives the options that pair the two builds, if they are there.
func twoUCXs(file string, budget time.Duration) (opt gate.Options, ok bool) {
	for _, prefix := range []string{*ucxBase, *ucxCandidate} {
		if _, err := os.Stat(filepath.Join(prefix, "lib", "libucp.so.0")); err != nil {
			fmt.Printf("\n%s: not run: there is no UCX in %s; see --ucx-base and --ucx-candidate\n", file, prefix)
			return opt, false
		}
	}
	return gate.Options{Suite: shippedSuite(file), Base: *ucxBase, Candidate: *ucxCandidate, Budget: budget}, true
}

// remarks lists the cases that did not pass.
func remarks(run *result.Run, leaveOut ...result.Verdict) (lines string) {
	for _, c := range run.Cases {
		switch {
		case c.Verdict == result.Pass || slices.Contains(leaveOut, c.Verdict):
		case c.Interval == nil:
			lines += fmt.Sprintf("\n    %-12s %-28s %s", c.Verdict, c.ID, c.Reason)
		default:
			lines += fmt.Sprintf("\n    %-12s %-28s %s (%s to %s), %d pairs", c.Verdict, c.ID,
				words.SignedPercent(*c.Change), words.SignedPercent(c.Interval.Low), words.SignedPercent(c.Interval.High), len(c.Samples))
		}
	}
	return lines
}

func ucxAtTwoPercent(ctx context.Context) {
	if opt, ok := twoUCXs("ucx-engine.yaml", time.Minute); ok {
		opt.Threshold = 0.02
		run := judgeLive(ctx, opt)
		printTarget("ucx-engine.yaml, harmless, threshold 2%", coverage(run)+remarks(run), "10 of 12 judged in 60 s",
			judged(run.Cases) >= 10 && run.ExitCode() == result.ExitOK)
	}
}

func ucxCurves(ctx context.Context) {
	if opt, ok := twoUCXs("ucx.yaml", 2*time.Minute); ok {
		run := judgeLive(ctx, opt)
		printTarget("ucx.yaml, harmless, threshold 5%", coverage(run)+remarks(run), "95% judged in 2 minutes",
			100*judged(run.Cases) >= 95*len(run.Cases) && run.ExitCode() == result.ExitOK)
	}
}

// rendezvousLoss sets UCX's default threshold against a base that has 128 KiB.
func rendezvousLoss(ctx context.Context) {
	opt, ok := twoUCXs("ucx.yaml", 15*time.Second)
	if !ok {
		return
	}
	// The setting would override that of the tests which force rendezvous.
	var err error
	opt.Filter, err = suite.NewFilter("/default")
	check(err)
	opt.BaseEnv = []string{"UCX_RNDV_THRESH=128k"}
	run := judgeLive(ctx, opt)
	printTarget("ucx.yaml, the default rendezvous threshold against 128 KiB", coverage(run)+remarks(run, result.Inconclusive), "caught",
		run.ExitCode() == result.ExitFailed)
}

//go:embed ucx-commits.txt
var commitPairs string

// ucxCommits judges real commits, each against the one before it.
func ucxCommits(ctx context.Context) {
	if *ucxBuilds == "" {
		fmt.Println("\ncommits of UCX: not run: see --ucx-builds")
		return
	}
	fmt.Println("\ncommits of UCX, with ucx-engine.yaml")
	var red rate
	for line := range strings.Lines(commitPairs) {
		base, candidate, kind := "", "", ""
		if n, _ := fmt.Sscan(line, &base, &candidate, &kind); n < 3 || base == "#" {
			continue
		}
		opt := gate.Options{
			Suite: shippedSuite("ucx-engine.yaml"), Budget: *commitBudget,
			Base: filepath.Join(*ucxBuilds, base), Candidate: filepath.Join(*ucxBuilds, candidate),
		}
		_, baseErr := os.Stat(opt.Base)
		if _, err := os.Stat(opt.Candidate); err != nil || baseErr != nil {
			fmt.Printf("  %s against %s: not built\n", candidate, base)
			continue
		}
		run := judgeLive(ctx, opt)
		fmt.Printf("  %s against %s (%s): %s%s\n", candidate, base, kind, coverage(run), remarks(run, result.Inconclusive))
		if kind == "routine" {
			red.add(run.ExitCode() != result.ExitOK)
		}
	}
	fmt.Println("  routine commits that were red:", red)
}
