package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
)

// The shape of a long history. Every tenth case has a step.
const (
	historyCases    = 2000
	historyRuns     = 1000
	historyLaunches = 5
	stepEvery       = 10
)

// dashboard times 'history --html' beside the least that it could cost: reading
// the same launches from the store, and doing nothing with them.
func (b *bench) dashboard(ctx context.Context) error {
	path := filepath.Join(b.dir, "history.db")
	if err := fillHistory(ctx, path); err != nil {
		return err
	}
	start := time.Now()
	if err := readAll(ctx, path); err != nil {
		return err
	}
	reading := time.Since(start).Seconds()
	start = time.Now()
	if _, err := b.wiregauge(ctx, "history", "--db", path, "--html", "site"); err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	index, err := os.ReadFile(filepath.Join(b.dir, "site", "index.html"))
	var usage unix.Rusage
	if err := errors.Join(err, unix.Getrusage(unix.RUSAGE_CHILDREN, &usage)); err != nil {
		return err
	}
	fmt.Printf("dashboard of %d cases and %d runs: %.1f s, %.2fx the %.1f s of only reading them; peak memory %d MB; index %.1f MB\n",
		historyCases, historyRuns, seconds, seconds/reading, reading, usage.Maxrss/1000, float64(len(index))/1e6)
	fmt.Printf("it shows %d cases as worse, and %d were made so\n", bytes.Count(index, []byte(`<tr class="worse"`)), historyCases/stepEvery)
	return nil
}

// fillHistory adds the runs that the store lacks, so that one which was left
// half made is never measured.
func fillHistory(ctx context.Context, path string) error {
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
		when := time.Date(2025, 1, 1, 8*run, 0, 0, 0, time.UTC)
		e := baselines.Entry{Kind: baselines.Record, Time: when, Measured: when, Branch: "main", Commit: fmt.Sprintf("%040x", run)}
		for c := range historyCases {
			key := record.Key{ID: fmt.Sprintf("test%d/%d", c/20, 8<<(c%20)), Metric: record.Latency, Class: "example"}
			level := latency
			if c%stepEvery == 0 && run > 20+c*(historyRuns-40)/historyCases {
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
