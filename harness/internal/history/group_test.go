package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// drawn makes a case with a run for each letter, on a day and a commit of its own. Each
// letter of the alphabet is 20% slower than the last, and a capital became the baseline.
func drawn(id, letters string) *Case {
	c := &Case{ID: id, Metric: record.Latency, Unit: record.Seconds, Better: record.Lower}
	var launches [][]record.Sample
	var inForce *Baseline
	for i, letter := range letters {
		run := Run{Time: time.Date(2025, 1, 1+i, 0, 0, 0, 0, time.UTC), Commit: strconv.Itoa(i), Value: 100}
		for range strings.ToLower(letters)[i] - 'a' {
			run.Value *= 1.2
		}
		if letter < 'a' {
			inForce = &Baseline{Baseline: result.Baseline{Version: int64(i), Time: run.Time}, Run: i}
			run.Baseline = inForce
		}
		run.InForce = inForce
		c.Runs, launches = append(c.Runs, run), append(launches, []record.Sample{{Value: run.Value}})
	}
	c.analyse(launches, threshold)
	return c
}

func TestWhatBecomesOfAChange(t *testing.T) {
	for letters, want := range map[string][]State{
		"Aaaaaabbbbbb":             {Open},
		"AaaaaabbBbbb":             {Accepted},
		"aaaaAabbbbbb":             {Open},
		"Aaaaaabbbbbbaaaaaa":       {Mended, Mending},
		"Bbbbbbccccccaaaaaa":       {Mended, Gain},
		"Aaaaaaddddddcccccc":       {Open, Gain},
		"AaaaaabBbbbbdddddd":       {Accepted, Open},
		"Aaaaaabbbbbbddddddcccccc": {Mended, Open, Mending},
	} {
		var got []State
		for _, f := range drawn("x", letters).Findings {
			got = append(got, f.State)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", letters, got, want)
		}
	}
}

func TestAChangeIsOneGroupAndOpenOnesComeFirst(t *testing.T) {
	cases := []*Case{
		drawn("gain", "Bbbbaaaaaaaaaaaaaa"),
		drawn("waived", "AaaaaaEeeeeeeeeeee"),
		drawn("waived and mended", "AaaaaaBbbbbbbbaaaa"),
		drawn("small", "Aaaaaaaaaaaabbbbbb"),
		drawn("large", "Aaaaaaaaacccccccc"),
		drawn("also small", "Aaaaaaaaaaaabbbbbb"),
	}
	var got []string
	for _, g := range Groups(cases, new(Commits)) {
		text := fmt.Sprintf("%s at %s:", g.State(), g.ToCommit)
		for _, e := range g.Effects {
			text += " " + e.Case.ID + ";"
		}
		for _, a := range g.Acceptances() {
			text += fmt.Sprintf(" %d accepted;", a.Cases)
		}
		for _, m := range g.Mendings() {
			text += fmt.Sprintf(" %d mended at %s;", m.Cases, m.By.ToCommit)
		}
		got = append(got, text)
	}
	want := []string{
		"open at 9: large;",
		"open at 12: also small; small;",
		"accepted at 6: waived; waived and mended; 2 accepted; 1 mended at 14;",
		"gain at 4: gain;",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
