package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// replayBudget is a build's pairs or, against a baseline, its launches.
	replayBudget = 3000
	// A baseline is one minute of a recording, thinned to the hundred or so
	// launches that a minute of the slower recording has.
	baselineSeconds  = 60
	baselineLaunches = 100
)

// series is one case's launches, in recorded order.
type series struct {
	name    string
	metric  record.Metric
	samples []record.Sample
}

type recording struct {
	name   string
	series []*series
}

func (r *recording) add(name string, at, value, before, after float64) {
	i := slices.IndexFunc(r.series, func(s *series) bool { return s.name == name })
	if i < 0 {
		metric, _ := record.Known(record.Latency)
		if strings.HasSuffix(name, "_per_s") {
			metric, _ = record.Known(record.Rate)
		}
		i, r.series = len(r.series), append(r.series, &series{name: name, metric: metric})
	}
	r.series[i].samples = append(r.series[i].samples, record.Sample{Value: value, At: at, Conditions: record.Conditions{
		Before: record.Probe{PingPong: before * 1e-9}, After: record.Probe{PingPong: after * 1e-9},
	}})
}

func readRecordings(dir string) ([]recording, error) {
	ucx, short := recording{name: "ucx_perftest launches"}, recording{name: "short launches"}
	rows, err := readRows(filepath.Join(dir, "ucx-launches.csv"))
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		ucx.add(r["case"], r.number("seconds"), r.number("value"), r.number("probe_before_ns"), r.number("probe_after_ns"))
	}
	if rows, err = readRows(filepath.Join(dir, "short-launches.csv")); err != nil {
		return nil, err
	}
	// This recording has no probes. Its ping-pong is the probe's own code, so
	// the ping-pong launches on either side of a launch serve.
	const ping, ring = "ping_pong_ns", "ring_rate_per_s"
	for i := 1; i+1 < len(rows); i++ {
		r, at := rows[i], rows[i].number("seconds")
		short.add(ping, at, r.number(ping), rows[i-1].number(ping), rows[i+1].number(ping))
		short.add(ring, at, r.number(ring), r.number(ping), rows[i+1].number(ping))
	}
	return []recording{ucx, short}, nil
}

type row map[string]string

func (r row) number(column string) float64 {
	v, err := strconv.ParseFloat(r[column], 64)
	check(err)
	return v
}

func readRows(path string) ([]row, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; set WIREGAUGE_DATA to the folder of recorded data, or pass --only with the other parts", err)
	}
	defer f.Close()
	lines, err := csv.NewReader(f).ReadAll()
	if err != nil || len(lines) < 2 {
		return nil, fmt.Errorf("%s: not a recording: %w", path, err)
	}
	rows := make([]row, len(lines)-1)
	for i, line := range lines[1:] {
		rows[i] = make(row)
		for k, column := range lines[0] {
			rows[i][column] = line[k]
		}
	}
	return rows, nil
}

// subject plays a series from a random place, in order, and round again. With
// stored, a minute of it is the baseline, and is never played.
func (s *series) subject(rng *rand.Rand, stored bool) subject {
	sub, tape := subject{metric: s.metric}, s.samples
	length := tape[len(tape)-1].At
	if stored {
		n := min(int(float64(len(tape))*baselineSeconds/length), len(tape)/2)
		from := rng.IntN(len(tape) - n)
		sub.baseline = stats.Thin(tape[from:from+n], baselineLaunches)
		tape = slices.Concat(tape[from+n:], tape[:from])
	}
	at, clock := rng.IntN(len(tape)), 0.0
	sub.launch = func() record.Sample {
		sample := tape[at]
		at = (at + 1) % len(tape)
		sample.At, clock = clock, clock+math.Min(math.Abs(tape[at].At-sample.At), 1)
		return sample
	}
	return sub
}

// bench makes a build whose cases each start at a place of their own, so that
// it has thirty separate chances of a false alarm.
func (r recording) bench(seed uint64, build int, stored bool) bench {
	b := bench{rng: rand.New(rand.NewPCG(seed, uint64(build)))}
	for i := range buildCases {
		b.subjects = append(b.subjects, r.series[(build+i)%len(r.series)].subject(b.rng, stored))
	}
	return b
}

// replay scores the gate and its peers on the same seeded builds.
func (r recording) replay(ctx context.Context, seed uint64, builds int, stored bool) []column {
	ours, fixed, utest := new(score), new(score), new(score)
	for i := range builds {
		b := r.bench(seed, i, stored)
		b.countCatches(ctx, ours, b.countAlarms(ctx, ours))
		r.bench(seed, i, stored).runPeer(fixedRule, fixed)
		r.bench(seed, i, stored).runPeer(benchstat, utest)
	}
	return []column{{"wiregauge", ours}, {"fixed 5% rule", fixed}, {"benchstat", utest}}
}
