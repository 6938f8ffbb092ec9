package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/report"
)

const branchCases = 200

// The targets, as ratios to a file.
const (
	mostForCheck  = 2.0
	mostForRecord = 5.0
)

// branchShape is a history of one refresh and many recorded runs.
type branchShape struct {
	runs, launches int
	// recorded runs are pushed one by one. A plain server keeps their objects
	// loose, and has to pack them again for each fetch.
	recorded int
}

// onBranch sets a store on a branch of a plain bare repository against a file with
// the same entries, at two lengths of history.
func (b *bench) onBranch(ctx context.Context, shape branchShape, rounds int) error {
	if err := b.learnKeys(ctx, branchCases); err != nil {
		return err
	}
	short, err := b.makeTwins(ctx, "short", shape)
	if err != nil {
		return err
	}
	longer := shape
	longer.runs *= 10
	long, err := b.makeTwins(ctx, "long", longer)
	if err != nil {
		return err
	}
	newRun := func(string) error { return b.nextRun(shape.launches) }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "median of %d\truns\tfile\tgit branch\tratio\ttarget\n", rounds)
	for _, m := range []struct {
		name string
		most float64
		work func(context.Context, string) error
	}{
		{"check --results", mostForCheck, b.check},
		{"baseline record", mostForRecord, b.record},
	} {
		seconds, err := inTurns(slices.Concat(short, long), rounds, newRun, func(db string) error { return m.work(ctx, db) })
		if err != nil {
			return err
		}
		for i, runs := range []int{shape.runs, longer.runs} {
			file, branch := seconds[2*i], seconds[2*i+1]
			met := "MISSED"
			if branch <= m.most*file {
				met = "met"
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%.2fx\t%vx, %s\n", m.name, runs,
				record.FormatValue(file, record.Seconds), record.FormatValue(branch, record.Seconds), branch/file, m.most, met)
		}
		fmt.Fprintf(table, "\t%d to %d\t%.2fx\t%.2fx\t\t\n", longer.runs, shape.runs, seconds[2]/seconds[0], seconds[3]/seconds[1])
	}
	return table.Flush()
}

// makeTwins gives the --db of a file and of a branch with the same history.
func (b *bench) makeTwins(ctx context.Context, name string, shape branchShape) ([]string, error) {
	file, remote := filepath.Join(b.dir, name+".db"), filepath.Join(b.dir, name+".git")
	twins := []string{file, "git:" + remote + "#baselines"}
	if err := exec.CommandContext(ctx, "git", "init", "--quiet", "--bare", remote).Run(); err != nil {
		return nil, fmt.Errorf("git init: %w", err)
	}
	recorded := min(shape.recorded, shape.runs)
	if err := b.fillHistory(ctx, file, shape.runs-recorded, shape.launches); err != nil {
		return nil, err
	}
	if _, err := b.wiregauge(ctx, "baseline", "import", file, "--db", twins[1]); err != nil {
		return nil, err
	}
	// This leaves the report that nextRun starts from.
	if err := b.check(ctx, file); err != nil {
		return nil, err
	}
	for range recorded {
		if err := b.nextRun(shape.launches); err != nil {
			return nil, err
		}
		for _, db := range twins {
			if err := b.record(ctx, db); err != nil {
				return nil, err
			}
		}
	}
	return twins, nil
}

// fillHistory makes a store of one refresh and an hourly recorded run.
func (b *bench) fillHistory(ctx context.Context, path string, runs, launches int) error {
	store, err := baselines.OpenForWriting(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	rng := rand.New(rand.NewPCG(1, 2))
	for run := range runs + 1 {
		at := time.Now().Add(time.Duration(run-runs-1) * time.Hour)
		e := baselines.Entry{Kind: baselines.Record, Time: at, Measured: at, Commit: fmt.Sprintf("%040x", run)}
		if run == 0 {
			e.Kind = baselines.Refresh
		}
		for _, key := range b.keys {
			e.Series = append(e.Series, baselines.Series{Key: key, Unit: record.Seconds, Samples: samplesOf(rng, launches)})
		}
		if _, err := store.Append(ctx, &e); err != nil {
			return err
		}
	}
	return nil
}

// samplesOf makes a case's launches. One alone is a saved log's, which has no probes.
func samplesOf(rng *rand.Rand, launches int) []record.Sample {
	samples := noisySeries(rng, record.Key{}, latency, launches).Samples
	if launches == 1 {
		samples[0] = record.Sample{Value: samples[0].Value}
	}
	return samples
}

// nextRun writes the last check's report as that of a new run.
func (b *bench) nextRun(launches int) error {
	run, err := report.Load(filepath.Join(b.dir, report.DefaultFolder, report.ResultsName))
	if err != nil {
		return err
	}
	run.Started = time.Now()
	rng := rand.New(rand.NewPCG(uint64(run.Started.UnixNano()), 2))
	for i := range run.Cases {
		run.Cases[i].Samples = samplesOf(rng, launches)
	}
	file, err := os.Create(filepath.Join(b.dir, "next.json"))
	if err != nil {
		return err
	}
	return errors.Join(report.WriteJSON(file, report.NewView(run)), file.Close())
}

func (b *bench) record(ctx context.Context, db string) error {
	_, err := b.wiregauge(ctx, "baseline", "record", "next.json", "--db", db)
	return err
}
