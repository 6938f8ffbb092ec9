package fabric

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

func TestEveryFlowRunsOnceAndUnderTheCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts, adapters := rapid.IntRange(2, 12).Draw(t, "hosts"), rapid.IntRange(1, 8).Draw(t, "adapters")
		limit := rapid.IntRange(1, 20).Draw(t, "cap")
		c, links := check{}, Links{Adapters: make([]string, adapters)}
		c.Plan = &Plan{whole: pattern.OneToOne(hosts), options: PlanOptions{MaxPairs: limit}}
		seen := make(map[flow.Flow]bool)
		for flows := range c.rounds(Test{Name: rapid.SampledFrom(TestNames).Draw(t, "test"), Links: links}) {
			if len(flows) > limit {
				t.Fatalf("%v is over the cap", flows)
			}
			for _, r := range flow.Together(flows) {
				if seen[r.Flow] || r.Others.Sharers() != 1 {
					t.Fatalf("%+v is repeated, or shares an end", r)
				}
				seen[r.Flow] = true
			}
		}
		if len(seen) != hosts*(hosts-1)*adapters {
			t.Fatalf("%d flows", len(seen))
		}
	})
}

func TestOnlyTheHostsThatHangAreGivenUp(t *testing.T) {
	var c check
	c.Plan = &Plan{whole: pattern.OneToOne(128)}
	for _, from := range []int{0, 50} {
		hung, round, delayed := make(timeouts), 0, 0
		hangs := func(host int) bool { return host/8 == 1 && round > from }
		for flows := range c.rounds(Test{Links: Links{Adapters: []string{""}}}) {
			round++
			var readings []flow.Reading
			var waited int
			for _, r := range flow.Together(flows) {
				if end, given := hung.givenUp(r.Flow); given && !hangs(end.Host) {
					t.Fatalf("healthy host %d was given up", end.Host)
				} else if given {
					continue
				}
				if hangs(r.From) || hangs(r.To) {
					r.Failure, waited = &flow.Failure{TimedOut: true}, 1
				}
				readings = append(readings, r)
			}
			hung.note(readings)
			delayed += waited
		}
		if delayed > 25 {
			t.Errorf("%d of %d rounds waited for a time-out", delayed, round)
		}
	}
}
