// Verdicts measures how often the gate is right: on replays of recorded noise,
// beside two other rules; and live, on slow launches, on builds of UCX and on
// MPI benchmarks. `make bench-verdicts` runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

var (
	builds       = pflag.Int("builds", 500, "builds in each replay")
	seed         = pflag.Uint64("seed", 1, "of the replays")
	ucxBase      = pflag.String("ucx-base", testenv.NewUCXPrefix(), "the `PREFIX` of a build of UCX")
	ucxCandidate = pflag.String("ucx-candidate", testenv.NewUCXPrefix(), "the `PREFIX` of the same build, or of a harmless commit after it")
	ucxBuilds    = pflag.String("ucx-builds", "", "the `DIR` that holds a prefix for each commit in ucx-commits.txt")
	commitBudget = pflag.Duration("commit-budget", 0, "the `TIME` for each of those commits (default: the gate's)")
	mpirun       = pflag.String("mpirun", "mpirun", "the `PROGRAM` that starts MPI ranks")
	imb          = pflag.String("imb", "IMB-MPI1", "the `PROGRAM` of the Intel MPI Benchmarks")
)

var parts = []struct {
	name string
	run  func(context.Context)
}{
	{"replay", replays}, {"few", fewPairs}, {"ucx-engine", ucxAtTwoPercent}, {"ucx", ucxCurves}, {"rendezvous", rendezvousLoss},
	{"imb", imbAgainstItself}, {"sweep", bandInSweep}, {"commits", ucxCommits},
}

func main() {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	bin := pflag.String("bin", "bin", "the `DIR` that holds wiregauge-engine")
	only := pflag.StringSlice("only", names, "the `PARTS` to run")
	pflag.Parse()
	dir, err := filepath.Abs(*bin)
	check(err)
	check(os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")))
	for _, name := range *only {
		if !slices.Contains(names, name) {
			check(fmt.Errorf("--only: there is no part %q; use %s", name, strings.Join(names, ", ")))
		}
	}
	for _, part := range parts {
		if slices.Contains(*only, part.name) {
			part.run(context.Background())
		}
	}
}

func replays(ctx context.Context) {
	recordings, err := readRecordings(filepath.Join(testenv.DataDir(), "noise"))
	check(err)
	for _, r := range recordings {
		// Replays time nothing, so they can share the machine.
		stored := make(chan []column)
		go func() { stored <- r.replay(ctx, *seed, *builds, true) }()
		printScores("replay of "+r.name, false, r.replay(ctx, *seed, *builds, false))
		printScores("replay of "+r.name, true, <-stored)
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "verdicts:", err)
		os.Exit(1)
	}
}
