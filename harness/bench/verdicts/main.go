// Verdicts measures how often the gate is right: on replays of recorded noise,
// beside two other rules; on live launches; and on two real builds of UCX.
// `make bench-verdicts` runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

func main() {
	bin := pflag.String("bin", "bin", "the `DIR` that holds wiregauge-engine")
	only := pflag.StringSlice("only", []string{"replay", "live-paired", "live-stored", "ucx"}, "the `PARTS` to run")
	builds := pflag.Int("builds", 1000, "builds in each replay")
	liveBuilds := pflag.Int("live-builds", 4, "live builds of each kind, of up to two minutes each")
	seed := pflag.Uint64("seed", 1, "of the replays")
	ucxSuite := pflag.String("ucx-suite", "ucx-engine.yaml", "the `FILE` in ci/suites that compares UCX builds")
	pflag.Parse()
	dir, err := filepath.Abs(*bin)
	check(err)
	check(os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")))

	ctx := context.Background()
	if slices.Contains(*only, "replay") {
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
	for _, part := range []string{"live-paired", "live-stored"} {
		if stored := part == "live-stored"; slices.Contains(*only, part) {
			printScores("live, built-in engine, 60 s a build", stored, live(ctx, *liveBuilds, stored))
		}
	}
	if slices.Contains(*only, "ucx") {
		compareUCX(ctx, *ucxSuite)
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "verdicts:", err)
		os.Exit(1)
	}
}

// column is one method's score.
type column struct {
	name string
	*score
}

func (r rate) String() string {
	if r.of == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%% (%d/%d)", 100*float64(r.hits)/float64(r.of), r.hits, r.of)
}

// target is a bound on a rate, in percent. The zero value is none.
type target struct{ atLeast, atMost float64 }

func (t target) against(r rate) string {
	percent := 100 * float64(r.hits) / float64(r.of)
	outcome := map[bool]string{true: "met", false: "MISSED"}
	switch {
	case t.atLeast > 0:
		return fmt.Sprintf("at least %g%%: %s", t.atLeast, outcome[percent >= t.atLeast])
	case t.atMost > 0:
		return fmt.Sprintf("at most %g%%: %s", t.atMost, outcome[percent <= t.atMost])
	}
	return ""
}

var measures = []struct {
	name           string
	of             func(*score) rate
	paired, stored target
}{
	{"unchanged builds that fail", func(s *score) rate { return s.falseAlarms }, target{atMost: 1}, target{atMost: 1}},
	{"unchanged cases inconclusive", func(s *score) rate { return s.inconclusive }, target{atMost: 10}, target{}},
	{"5% slowdown caught", func(s *score) rate { return s.caught5 }, target{}, target{}},
	{"10% slowdown caught", func(s *score) rate { return s.caught10 }, target{atLeast: 95}, target{}},
	{"10% slowdown called pass", func(s *score) rate { return s.missed10 }, target{atMost: 1}, target{atMost: 1}},
	{"25% slowdown caught", func(s *score) rate { return s.caught25 }, target{}, target{atLeast: 90}},
	{"`detectable` slowdown caught", func(s *score) rate { return s.caughtDetectable }, target{atLeast: 90}, target{atLeast: 90}},
}

// printScores prints a table whose first column is the gate's.
func printScores(title string, stored bool, columns []column) {
	kind, step := "paired", "pairs"
	if stored {
		kind, step = "stored", "launches"
	}
	fmt.Printf("\n%s, %s (%d cases, threshold %g%%)\n", title, kind, buildCases, 100*threshold)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	line := func(name string, cell func(column) string, last string) {
		fmt.Fprint(w, "  ", name)
		for _, c := range columns {
			fmt.Fprint(w, "\t", cell(c))
		}
		fmt.Fprint(w, "\t", last, "\n")
	}
	line("", func(c column) string { return c.name }, "target")
	for _, m := range measures {
		goal := m.paired
		if stored {
			goal = m.stored
		}
		line(m.name, func(c column) string { return m.of(c.score).String() }, goal.against(m.of(columns[0].score)))
	}
	line("smallest, median `detectable`", func(c column) string {
		if c.detectable == nil {
			return "-"
		}
		return fmt.Sprintf("%.2f%%, %.2f%%", 100*slices.Min(c.detectable), 100*stats.Median(c.detectable))
	}, "")
	line(step+" a build", func(c column) string { return fmt.Sprint(c.steps / c.falseAlarms.of) }, "")
	check(w.Flush())
}
