package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/git"
)

// The shape of a long history. Each run is of one merged pull request, and the cases
// are sweeps. Every tenth sweep is slowed down by a pull request of its own.
const (
	historyCases    = 2000
	historyRuns     = 300
	historyLaunches = 5
	sweepSizes      = 20
	stepEvery       = 10
	plantedSteps    = historyCases / sweepSizes / stepEvery
)

// dashboard times 'history --html' beside a plain read of the same launches from the
// store, on one thread, that does nothing with them.
func (b *bench) dashboard(ctx context.Context, rounds int) error {
	clone := bench{dir: filepath.Join(b.dir, "dashboard"), program: b.program}
	path, site := filepath.Join(clone.dir, "history.db"), filepath.Join(clone.dir, "site")
	commits, err := makeClone(ctx, clone.dir)
	if err != nil {
		return err
	}
	if err := fillSweeps(ctx, path, commits); err != nil {
		return err
	}
	seconds, err := inTurns([]string{path, site}, rounds, nil, func(subject string) error {
		if subject == path {
			return readAll(ctx, path)
		}
		_, err := clone.wiregauge(ctx, "history", "--db", path, "--html", site)
		return err
	})
	if err != nil {
		return err
	}
	index, err := os.ReadFile(filepath.Join(site, "index.html"))
	var usage unix.Rusage
	if err := errors.Join(err, unix.Getrusage(unix.RUSAGE_CHILDREN, &usage)); err != nil {
		return err
	}
	// A quick dashboard that is wrong must not pass for a result.
	if want := fmt.Sprintf(">%d slowdowns are open, in %d cases<", plantedSteps, plantedSteps*sweepSizes); !bytes.Contains(index, []byte(want)) {
		return fmt.Errorf("the dashboard does not say %q", strings.Trim(want, "<>"))
	}
	fmt.Printf("dashboard of %d cases and %d runs, median of %d: %.2f s, %.2fx the %.2f s of only reading them; peak memory %d MB\n",
		historyCases, historyRuns, rounds, seconds[1], seconds[1]/seconds[0], seconds[0], usage.Maxrss*1024/1e6)
	return nil
}

func timeOfRun(run int) time.Time { return time.Date(2025, 1, 1, 8*run, 0, 0, 0, time.UTC) }

// makeClone makes a repository with a commit for each run, so that
// the pages have their subjects and links. The commits are the same every time.
func makeClone(ctx context.Context, dir string) ([]string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	var script strings.Builder
	for run := range historyRuns {
		fmt.Fprintf(&script, "commit refs/heads/bench\ncommitter A Maintainer <bench@example.org> %d +0000\ndata <<END\nChange one part of the library (#%d)\nEND\n",
			timeOfRun(run).Unix(), run+1)
	}
	var out string
	var err error
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"config", "remote.origin.url", "https://github.example.org/project/library.git"},
		{"fast-import", "--quiet"},
		{"rev-list", "--reverse", "refs/heads/bench"},
	} {
		if out, err = (git.Command{Dir: dir, Stdin: strings.NewReader(script.String())}).Run(ctx, args...); err != nil {
			return nil, err
		}
	}
	return strings.Fields(out), nil
}

// fillSweeps adds the runs that the store lacks, so that one which was left
// half made is never measured.
func fillSweeps(ctx context.Context, path string, commits []string) error {
	store, err := baselines.OpenForWriting(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	stored, err := store.Runs(ctx)
	if err != nil {
		return err
	}
	for run := len(stored); run < historyRuns; run++ {
		rng := rand.New(rand.NewPCG(1, uint64(run)))
		e := baselines.Entry{Kind: baselines.Record, Time: timeOfRun(run), Measured: timeOfRun(run), Branch: "main", Commit: commits[run]}
		for c := range historyCases {
			sweep := c / sweepSizes
			key := record.Key{ID: fmt.Sprintf("test%d/%d", sweep, 8<<(c%sweepSizes)), Metric: record.Latency, Class: "example"}
			level := latency
			if sweep%stepEvery == 0 && run >= (1+sweep/stepEvery)*historyRuns/(plantedSteps+1) {
				level *= 1.2
			}
			e.Series = append(e.Series, noisySeries(rng, key, level, historyLaunches))
		}
		if _, err := store.Append(ctx, &e); err != nil {
			return err
		}
	}
	return nil
}

func readAll(ctx context.Context, path string) error {
	store, err := baselines.Open(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	keys, err := store.Keys(ctx)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = store.ScanThinned(ctx, baselines.Query{Key: &keys[i]}, func(baselines.Summary, []record.Sample) bool { return true })
	}
	return err
}
