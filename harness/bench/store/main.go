// Command store measures three costs of a baseline store, each against a peer in
// the same run: the dashboard of a long history against only reading it, a check
// with 5 million samples against a tenth of that, and a store on a git branch
// against a file.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// The shape of a store: runs of a 30-case suite, of which every tenth is a
// refresh and the others are recorded.
const (
	cases        = 30
	launches     = 250
	refreshEvery = 10
	largeSamples = 5_000_000
	latency      = 1e-6
)

// The targets.
const (
	mostSeconds = 1.0
	mostRatio   = 2.0
)

func main() {
	bin := pflag.String("bin", "bin", "the `DIR` that holds wiregauge")
	rounds := pflag.Int("rounds", 7, "measure each store `N` times")
	onlyDashboard := pflag.Bool("dashboard", false, "measure only 'history --html'")
	dir := pflag.String("dir", "", "with --dashboard, keep the pages and their store in `DIR`, and use that store again")
	onlyBranch := pflag.Bool("branch", false, "measure only the store on a git branch")
	var shape branchShape
	pflag.IntVar(&shape.runs, "runs", 300, "give the branch `N` recorded runs, and then ten times as many")
	pflag.IntVar(&shape.launches, "launches", 1, "give each case of those runs `N` launches; 1 is a saved log's")
	pflag.IntVar(&shape.recorded, "recorded", 30, "add the newest `N` of those runs with 'baseline record', and import the others")
	pflag.Parse()
	*rounds = max(*rounds, 1)
	measure := func(ctx context.Context, b *bench) error {
		switch {
		case *onlyDashboard:
			return b.dashboard(ctx, *rounds)
		case *onlyBranch:
			return b.onBranch(ctx, shape, *rounds)
		}
		// The dashboard comes first, since the peak memory is that of all children so far.
		if err := b.dashboard(ctx, *rounds); err != nil {
			return err
		}
		fmt.Println()
		if err := b.lookUps(ctx, *rounds); err != nil {
			return err
		}
		fmt.Println()
		return b.onBranch(ctx, shape, *rounds)
	}
	if err := run(context.Background(), *bin, *dir, measure); err != nil {
		fmt.Fprintln(os.Stderr, "bench-store:", err)
		os.Exit(1)
	}
}

type bench struct {
	dir, program string
	keys         []record.Key
}

func run(ctx context.Context, bin, dir string, measure func(context.Context, *bench) error) (err error) {
	var b bench
	if b.program, err = filepath.Abs(filepath.Join(bin, "wiregauge")); err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "wiregauge-bench-store-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if b.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	return measure(ctx, &b)
}

func (b *bench) lookUps(ctx context.Context, rounds int) error {
	if err := b.learnKeys(ctx, cases); err != nil {
		return err
	}
	stores := []string{filepath.Join(b.dir, "tenth.db"), filepath.Join(b.dir, "large.db")}
	if err := errors.Join(b.fill(ctx, stores[0], largeSamples/10), b.fill(ctx, stores[1], largeSamples)); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "median of %d\t500,000 samples\t5 million\tratio\tunder %v s and %vx\n", rounds, mostSeconds, mostRatio)
	for _, m := range []struct {
		name    string
		prepare func(string) error
		work    func(context.Context, string) error
	}{
		{"open and look up", nil, b.lookUp},
		{"the same, not cached", evict, b.lookUp},
		{"all of check --results", nil, b.check},
	} {
		seconds, err := inTurns(stores, rounds, m.prepare, func(path string) error { return m.work(ctx, path) })
		if err != nil {
			return err
		}
		met := "MISSED"
		if seconds[1] < mostSeconds && seconds[1] <= mostRatio*seconds[0] {
			met = "met"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2fx\t%s\n", m.name,
			record.FormatValue(seconds[0], record.Seconds), record.FormatValue(seconds[1], record.Seconds), seconds[1]/seconds[0], met)
	}
	return table.Flush()
}

// inTurns gives the median seconds that work takes on each store. Its
// preparation, if any, is not timed.
func inTurns(stores []string, rounds int, prepare, work func(path string) error) (medians []float64, err error) {
	seconds := make([][]float64, len(stores))
	for range rounds {
		for i, path := range stores {
			if prepare != nil {
				if err := prepare(path); err != nil {
					return medians, err
				}
			}
			start := time.Now()
			if err := work(path); err != nil {
				return medians, err
			}
			seconds[i] = append(seconds[i], time.Since(start).Seconds())
		}
	}
	for _, all := range seconds {
		medians = append(medians, stats.Median(all))
	}
	return medians, nil
}

// evict drops a file from the page cache.
func evict(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}

// learnKeys has the program make a first baseline, to see the keys that it
// uses on this machine.
func (b *bench) learnKeys(ctx context.Context, cases int) error {
	var saved []byte
	for i := range cases {
		line, err := json.Marshal(record.Record{Test: fmt.Sprint("case", i), Metric: record.Latency, Unit: record.Seconds, Value: latency})
		if err != nil {
			return err
		}
		saved = append(append(saved, line...), '\n')
	}
	if err := os.WriteFile(filepath.Join(b.dir, "saved.jsonl"), saved, 0o644); err != nil {
		return err
	}
	if _, err := b.wiregauge(ctx, "baseline", "refresh", "--results", "saved.jsonl", "--db", "first.db", "--reason", "bench"); err != nil {
		return err
	}
	list, err := b.wiregauge(ctx, "baseline", "list", "--json", "--db", "first.db")
	if err != nil {
		return err
	}
	return json.Unmarshal(list, &b.keys)
}

func (b *bench) fill(ctx context.Context, path string, samples int) error {
	store, err := baselines.OpenForWriting(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	rng := rand.New(rand.NewPCG(1, 2))
	for run := 0; run*cases*launches < samples; run++ {
		e := baselines.Entry{Kind: baselines.Record, Measured: time.Now(), Commit: fmt.Sprintf("%040x", run)}
		if run%refreshEvery == 0 {
			e.Kind = baselines.Refresh
		}
		for _, key := range b.keys {
			e.Series = append(e.Series, noisySeries(rng, key, latency, launches))
		}
		if _, err := store.Append(ctx, &e); err != nil {
			return err
		}
	}
	return nil
}

// noisySeries makes launches that scatter by 1% around a latency.
func noisySeries(rng *rand.Rand, key record.Key, level float64, count int) baselines.Series {
	near := func(v float64) float64 { return v * (1 + 0.01*rng.NormFloat64()) }
	probe := func() record.Probe { return record.Probe{PingPong: near(7e-8), Memcpy: near(2e-5), Socket: near(2e-6)} }
	s := baselines.Series{Key: key, Unit: record.Seconds, Samples: make([]record.Sample, count)}
	for i := range s.Samples {
		s.Samples[i] = record.Sample{Value: near(level), At: float64(i), Conditions: record.Conditions{Before: probe(), After: probe()}}
	}
	return s
}

// lookUp is all that a check asks of the store.
func (b *bench) lookUp(ctx context.Context, path string) error {
	set, err := store.OpenBaselines(ctx, path, result.Source{})
	if err != nil {
		return err
	}
	defer set.Close()
	for _, key := range b.keys {
		stored, err := set.Lookup(key, record.NewMetric(key.Metric, "", ""))
		if err != nil {
			return err
		}
		if len(stored.Samples) != launches || len(stored.Runs) != store.NoiseRuns {
			return fmt.Errorf("%s: found %d samples and %d runs", key.ID, len(stored.Samples), len(stored.Runs))
		}
	}
	_, err = set.InForce(b.keys[0].Class)
	return err
}

func (b *bench) check(ctx context.Context, path string) error {
	_, err := b.wiregauge(ctx, "check", "--results", "saved.jsonl", "--db", path, "--require-baseline")
	return err
}

func (b *bench) wiregauge(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, b.program, args...)
	// Without CI's variables: a pull-request build may not write a baseline.
	cmd.Dir, cmd.Env = b.dir, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("wiregauge %q: %w\n%s%s", args, err, out, failed.Stderr)
	}
	return out, err
}
