// Verdicts measures how often the gate is right: on replays of recorded noise,
// beside two other rules; on saved logs; and live, on slow launches, on builds of
// UCX and on MPI benchmarks. `make bench-verdicts` runs it.
package main

import (
	"context"
	"errors"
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
	ucxCandidate = pflag.String("ucx-candidate", testenv.NewUCXPrefix(), "the `PREFIX` of another build of that commit, or of a harmless one after it")
	ucxClone     = pflag.String("ucx-clone", "", "the `DIR` of a clone of UCX, for two builds of its HEAD and the commits in ucx-commits.txt")
	ucxBuild     = pflag.String("ucx-build", "", "the `COMMAND` that builds a commit into {prefix}")
	commits      = pflag.StringSlice("commits", nil, "the `COMMITS` to judge, as that file writes them (default: all)")
	mpi          = pflag.String("mpi", "/usr", "the absolute `PREFIX` of an MPI; some parts need IMB-MPI1 in its bin folder")
	sweeps       = pflag.Int("sweeps", 10, "runs of the MPI sweep")
)

var parts = []struct {
	name string
	run  func(context.Context)
}{
	{"replay-paired", replays(false)}, {"replay-stored", replays(true)}, {"saved", savedLogs},
	{"few", fewPairs}, {"rendezvous", rendezvousLoss},
	{"ucx-engine", ucxAtOnePercent("ucx-engine.yaml", "1m", 3, 11, 12)}, {"ucx", ucxAtOnePercent("ucx.yaml", "2m", 1, 95, 100)},
	{"mpi-5", mpiAgainstItself("5%", "30s")}, {"mpi-2", mpiAgainstItself("2%", "2m")},
	{"imb", imbAgainstItself}, {"sweep", bandInSweep}, {"send-delay", delayInSend}, {"commits", ucxCommits},
	{"kept-engine", keptEngine}, {"kept-ucx", keptUCX}, {"kept-command", keptCommand},
	{"counting-time", countingTime}, {"five-instructions", fiveInstructions}, {"mutex", libfabricMutex},
}

func main() {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	bin := pflag.String("bin", "bin", "the `DIR` that holds the two programs")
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
	if *builds < 1 || *sweeps < 1 {
		check(errors.New("--builds and --sweeps must be at least 1"))
	}
	scratch, err = os.MkdirTemp("", "wiregauge-verdicts-")
	check(err)
	defer os.RemoveAll(scratch)
	for _, part := range parts {
		if slices.Contains(*only, part.name) {
			part.run(context.Background())
		}
	}
}

func replays(stored bool) func(context.Context) {
	return func(ctx context.Context) {
		recordings, err := readRecordings(filepath.Join(testenv.DataDir(), "noise"))
		check(err)
		// Replays time nothing, so they can share the machine.
		scores := make([]chan []column, len(recordings))
		for i, r := range recordings {
			scores[i] = make(chan []column, 1)
			go func() { scores[i] <- r.replay(ctx, *seed, *builds, stored) }()
		}
		for i, r := range recordings {
			printScores("replay of "+r.name, stored, <-scores[i])
		}
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "verdicts:", err)
		_ = os.RemoveAll(scratch)
		os.Exit(1)
	}
}
