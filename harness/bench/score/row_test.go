package main

import (
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func decided(id string, verdict result.Verdict, change float64, why string) result.Case {
	c := result.Case{Explanation: &result.Explanation{Lines: []string{why}}}
	c.ID, c.Metric, c.Unit, c.Verdict = id, record.Latency, record.Seconds, verdict
	c.Change, c.Interval = &change, &result.Interval{}
	return c
}

func TestRowCreditsOnlyWhatTheGateConfirmed(t *testing.T) {
	mutex, err := choose([]string{"64b31bea3e"})
	if err != nil {
		t.Fatal(err)
	}
	const why = "__pthread_mutex_unlock_usercnt (libc.so): about 9 ns more a message"
	added := decided("shm/add_rate/8", result.Regression, 1.5, why)
	for want, cases := range map[string][]result.Case{
		"| **no**: 0 of 1 cases pass |  | 0 s | no |":                {decided("shm/tag_lat/8", result.Inconclusive, 0.2, why)},
		"| only by added cases: 1 case; `shm/add_rate/8`, 2.5 times": {added},
		"| yes: 2 cases; `shm/add_rate/8`":                           {decided("shm/tag_lat/8", result.Regression, 0.2, ""), added},
		"| `__pthread_mutex_unlock_usercnt` |":                       {added},
		"20% longer | 0 s | 0 s | no |":                              {decided("shm/tag_lat/8", result.Regression, 0.2, "memcpy (libc.so)")},
	} {
		if got := (outcome{regression: mutex[0], run: result.Run{Cases: cases}}).row(); !strings.Contains(got, want) {
			t.Errorf("got %q, want it to hold %q", got, want)
		}
	}
}
