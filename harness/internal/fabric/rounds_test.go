package fabric

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/traffic"
)

func TestEveryFlowRunsOnceAndUnderTheCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts, adapters := rapid.IntRange(2, 12).Draw(t, "hosts"), rapid.IntRange(1, 8).Draw(t, "adapters")
		limit := rapid.IntRange(1, 20).Draw(t, "cap")
		c := check{fleet: &traffic.Fleet{Adapters: make([]string, adapters)}}
		c.Plan = &Plan{whole: pattern.OneToOne(hosts), options: PlanOptions{MaxPairs: limit}}
		seen := make(map[flow.Flow]bool)
		for flows := range c.rounds(traffic.Test{Name: rapid.SampledFrom(traffic.Tests).Draw(t, "test")}) {
			if len(flows) > limit {
				t.Fatalf("%v is over the cap", flows)
			}
			for _, r := range flow.Together(flows) {
				if seen[r.Flow] || r.Share != 1 {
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
	const hosts = 32
	hangs := func(host int) bool { return host >= 8 && host < 16 }
	hung, timedOut := newTimeouts(), 0
	for round := range pattern.OneToOne(hosts) {
		var readings []flow.Reading
		for _, pair := range round {
			r := flow.Reading{Flow: flow.Flow{From: pair.Client, To: pair.Server}}
			if end, given := hung.givenUp(r.Flow); given && !hangs(end.Host) {
				t.Fatalf("healthy host %d was given up", end.Host)
			} else if given {
				continue
			}
			if hangs(r.From) || hangs(r.To) {
				r.Failure = &flow.Failure{TimedOut: true}
				timedOut++
			}
			readings = append(readings, r)
		}
		hung.note(readings)
	}
	if all := 8*24 + 8*7/2; timedOut > all/3 {
		t.Errorf("%d of the %d pairs that hang were waited for", timedOut, all)
	}
}
