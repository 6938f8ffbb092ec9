package rails

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
)

// healthy is two ranks on two hosts, after 48 writes of 1,000 bytes each.
func healthy() (Test, []report) {
	var reports []report
	for _, host := range []string{"a", "b"} {
		r := report{Host: host, Checked: 48, Advanced: 48}
		for _, device := range []string{"eth0", "eth1"} {
			r.Rails = append(r.Rails, railReport{
				Device: device, Exits: []string{device}, Selected: 24, Issued: 24,
				Written: writes(24, 1000, true), moved: count{Known: true, N: 25_000},
			})
		}
		reports = append(reports, r)
	}
	return Test{Sizes: []int64{1000}, Iterations: 48}, reports
}

func spread(r *report, first, second int64) {
	r.Rails[0].Selected, r.Rails[0].Issued = first, first
	r.Rails[1].Selected, r.Rails[1].Issued = second, second
}

func TestJudge(t *testing.T) {
	const ok, bad, skip = record.Verified, record.Corrupt, record.Skipped
	for _, tc := range []struct {
		name   string
		policy string
		hosts  []int
		change func(last *report)
		want   [3]record.Status
		says   string
	}{
		{"healthy", RoundRobin, []int{0, 1}, func(*report) {}, [3]record.Status{ok, ok, ok}, "on both hosts"},
		{"a message unchecked", RoundRobin, []int{0, 1}, func(r *report) { r.Checked-- }, [3]record.Status{bad, ok, ok}, "checked 47"},
		{"a counter that jumps", Random, []int{0, 1}, func(r *report) { r.Advanced++ }, [3]record.Status{ok, bad, ok}, "advanced by 49"},
		{"rails two apart", RoundRobin, []int{0, 1}, func(r *report) { spread(r, 25, 23) }, [3]record.Status{ok, bad, bad}, "got 25, 23"},
		{"chance", Random, []int{0, 1}, func(r *report) { spread(r, 33, 15) }, [3]record.Status{ok, ok, ok}, "allows 7 to 41"},
		{"beyond chance", Random, []int{0, 1}, func(r *report) { spread(r, 42, 6) }, [3]record.Status{ok, bad, ok}, "got 42, 6"},
		{"a write not issued", Random, []int{0, 1}, func(r *report) { r.Rails[1].Issued-- }, [3]record.Status{ok, ok, bad}, "issued 23"},
		{"a byte short", RoundRobin, []int{0, 1}, func(r *report) { r.Rails[1].moved.N = 23_999 }, [3]record.Status{ok, ok, bad}, "on b, what was written to eth1"},
		{"ranks that share a counter", RoundRobin, []int{0, 0}, func(*report) {}, [3]record.Status{ok, ok, bad}, "25000 bytes for 48000"},
		{"no counter", RoundRobin, []int{0, 1}, func(r *report) { r.Rails[0].moved = count{} }, [3]record.Status{ok, ok, skip}, "eth0 on b cannot be read"},
		{"one port", RoundRobin, []int{0, 1}, func(r *report) { r.Rails[1].Exits = []string{"eth2", "eth0"} }, [3]record.Status{ok, ok, bad}, "one interface, eth0"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			test, reports := healthy()
			test.Policy = tc.policy
			tc.change(&reports[1])
			chargeHosts(reports, tc.hosts)
			l := judge(test, reports)
			got := [3]record.Status{l[0].Status, l[1].Status, l[2].Status}
			if got != tc.want || !strings.Contains(l[0].Reason+l[1].Reason+l[2].Reason, tc.says) {
				t.Errorf("want %v with %q, got %+v", tc.want, tc.says, l)
			}
		})
	}
}

func TestFairRangeIsTheBinomialsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, rails := rapid.Int64Range(1, 20_000).Draw(t, "n"), rapid.IntRange(2, 16).Draw(t, "rails")
		const alpha, slack = 1e-7, 1e-12
		fewest, most := fairRange(n, rails, alpha)
		cdf := func(k int64) float64 { return distuv.Binomial{N: float64(n), P: 1 / float64(rails)}.CDF(float64(k)) }
		if cdf(fewest-1) > alpha/2+slack || 1-cdf(most) > alpha/2+slack {
			t.Fatalf("%d to %d is too narrow", fewest, most)
		}
		if cdf(fewest) < alpha/2-slack || 1-cdf(most-1) < alpha/2-slack {
			t.Fatalf("%d to %d could be narrower", fewest, most)
		}
	})
}

func TestPayloadBelongsToOneMessage(t *testing.T) {
	const size = 4099
	sent, scratch := make([]byte, size), make([]byte, size)
	m := message{from: 1, to: 2, iteration: 3, size: size}
	m.fill(sent)
	if wrong, what := m.check(sent, scratch); wrong != 0 {
		t.Fatal(what)
	}
	for _, other := range []message{{0, 2, 3, size}, {1, 0, 3, size}, {2, 1, 3, size}, {1, 2, 4, size}} {
		if wrong, _ := other.check(sent[:8], scratch[:8]); wrong == 0 {
			t.Errorf("%+v starts like %+v", other, m)
		}
	}
	for at := range size {
		bit := byte(1) << rand.IntN(8)
		sent[at] ^= bit
		if wrong, _ := m.check(sent, scratch); wrong != 1 {
			t.Fatalf("a flip at %d counts as %d", at, wrong)
		}
		sent[at] ^= bit
	}
}
