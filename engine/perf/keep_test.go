package perf

import (
	"os"
	"regexp"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

func TestOnlyATestOfAnotherSizeTakesOverTheLastLane(t *testing.T) {
	testenv.Need(t, "ucx_perftest", "ucx-utils")
	testenv.NeedTwoCPUs(t)
	s, err := Loopback(Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var last *lane
	onCPU(-1, func() {
		for _, c := range []struct {
			name   string
			size   int64
			method int
			reuses bool
		}{
			{"tag_lat", 8, catalog.SlicedMethod, false},
			{"tag_lat", 1 << 20, catalog.SlicedMethod, true},
			{"tag_lat", 100, catalog.SlicedMethod, true},
			{"tag_lat", 8, catalog.OneStretchMethod, false},
			{"tag_bw", 8, catalog.SlicedMethod, false},
			{"tag_bw", 4096, catalog.SlicedMethod, true},
			{"stream_lat", 8, catalog.SlicedMethod, false},
			{"stream_lat", 64, catalog.SlicedMethod, false},
		} {
			test := Test{Name: c.name, Transport: "posix", Size: c.size, Method: c.method, Iterations: 3, Duration: brief, Verify: true}
			records, err := s.Run(t.Context(), test)
			if err != nil || records[0].Size != record.Bytes(c.size) || records[len(records)-1].Status != record.Verified {
				t.Fatalf("%+v: %v, %v", c, records, err)
			}
			var used *lane
			if s.kept != nil {
				used = s.kept.lanes[0]
			}
			if reused := used != nil && used == last; reused != c.reuses {
				t.Errorf("%+v: reused is %v", c, reused)
			}
			last = used
		}
	})
	smaps, err := os.ReadFile("/proc/self/smaps")
	code := regexp.MustCompile(`(?s)r-xp [^\n]*/libucp\.so[^\n]*\nSize: +(\d+) .*?\nAnonymous: +(\d+) `).FindStringSubmatch(string(smaps))
	if code == nil || code[1] != code[2] {
		t.Errorf("the sliced method did not copy all of libucp's code: %q, %v", code, err)
	}
}
