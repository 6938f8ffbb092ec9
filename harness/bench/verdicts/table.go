package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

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
	switch {
	case r.of == 0:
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
	{"the same, with 4 to 8 launches a case", func(s *score) rate { return s.fewAlarms }, target{atMost: 1}, target{atMost: 1}},
	{"unchanged builds that exit non-zero", func(s *score) rate { return s.notGreen }, target{atMost: 1}, target{atMost: 1}},
	{"the same, with 4 to 8 launches a case", func(s *score) rate { return s.fewNotGreen }, target{}, target{}},
	{"builds 2.5% slower in every case that fail", func(s *score) rate { return s.halfAlarms }, target{atMost: 1}, target{atMost: 1}},
	{"unchanged cases inconclusive", func(s *score) rate { return s.inconclusive }, target{atMost: 10}, target{}},
	{"5% slowdown caught", func(s *score) rate { return s.caught5 }, target{}, target{}},
	{"10% slowdown caught", func(s *score) rate { return s.caught10 }, target{atLeast: 95}, target{}},
	{"10% slowdown called pass", func(s *score) rate { return s.missed10 }, target{atMost: 1}, target{atMost: 1}},
	{"25% slowdown caught", func(s *score) rate { return s.caught25 }, target{}, target{atLeast: 90}},
	{"one launch in five 20x slower: caught", func(s *score) rate { return s.stallsCaught }, target{}, target{}},
	{"  called pass", func(s *score) rate { return s.stallsPassed }, target{}, target{}},
	{"2x caught in 4 launches of 20 rows", func(s *score) rate { return s.doubled }, target{}, target{}},
	{"  where they agree within 5%", func(s *score) rate { return s.doubledCalm }, target{atLeast: 90}, target{}},
	{"30% caught in 8 launches of 20 rows", func(s *score) rate { return s.thirty }, target{}, target{}},
	{"  where they agree within 5%", func(s *score) rate { return s.thirtyCalm }, target{atLeast: 90}, target{}},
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

// printTarget prints one live figure beside its target.
func printTarget(what, figure, goal string, met bool) {
	fmt.Printf("\n%s\n  %s\n  target: %s: %s\n", what, figure, goal, outcome[met])
}

var outcome = map[bool]string{true: "met", false: "MISSED"}
