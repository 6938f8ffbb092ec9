//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
)

// allToAll runs the test among small messages, and gives each layer's status and evidence.
func allToAll(t *testing.T, code int, env []string, flags string) (statuses, evidence string) {
	t.Helper()
	out := expect(t, code, env, "wiregauge-engine -l -t alltoall --sizes 8,16KiB --timeout 2m --json "+flags)
	for line := range strings.Lines(out.Stdout) {
		r := decode[record.Record](t, line)
		statuses, evidence = statuses+" "+string(r.Status), evidence+r.Reason+"\n"
	}
	return strings.TrimSpace(statuses), evidence
}

func TestRailsOverTwoAdapters(t *testing.T) {
	got, evidence := allToAll(t, 0, nil, "--rails rxe0,rxe1 --ranks 3")
	if got != "verified verified verified" || !strings.Contains(evidence, "rxe1:1 sent") {
		t.Errorf("%s:\n%s", got, evidence)
	}
}

func TestRailLayersFail(t *testing.T) {
	fullPassOnly(t)
	buildTap(t)
	for _, tc := range []struct{ env, flags, want string }{
		{"TAP_SPOIL=3", "--rails rxe0,rxe1 --prefix " + tapPrefix, "corrupt verified verified"},
		{"", "--rails rxe0,rxe1 --policy random --inject stuck-selector", "verified corrupt verified"},
		{"", "--rails rxe0,rxe0:1", "verified verified corrupt"},
	} {
		if got, evidence := allToAll(t, 1, strings.Fields(tc.env), tc.flags); got != tc.want {
			t.Errorf("%s: %s, want %s:\n%s", tc.flags, got, tc.want, evidence)
		}
	}
}

func TestBandwidthOverTwoAdapters(t *testing.T) {
	fullPassOnly(t)
	before := map[string]int{"rxe0": packets(t, "rxe0"), "rxe1": packets(t, "rxe1")}
	expect(t, 0, nil, "wiregauge-engine -l -t put_bw --rails rxe0,rxe1 -s 16KiB -n 100 --verify --timeout 2m")
	for adapter, n := range before {
		// Each has 50 writes, of four packets at the largest MTU.
		if sent := packets(t, adapter) - n; sent < 200 {
			t.Errorf("%s sent %d packets", adapter, sent)
		}
	}
}
