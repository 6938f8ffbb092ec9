//go:build lab

package lab

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// Both hosts are this machine, so the traffic loops back through the adapters.
func TestFabricRunsPerftestAndTheEngineOnEachAdapter(t *testing.T) {
	fullPassOnly(t)
	dir := t.TempDir()
	run := "wiregauge fabric run --launcher local --device all --max-pairs 1 --size 4KiB --budget 1ns --timeout 2m --out " + dir +
		" --hostfile " + write(t, filepath.Join(dir, "hosts"), "a\nb\n")
	for _, flags := range [][]string{
		{"--test", "ib_write_bw,ib_read_bw,ib_send_lat", "--test-args", "-x 1", "--one-way"},
		{"--test", "ib_send_bw", "--test-args", "-x 1", "--bidirectional"},
		{"--test", "put_bw,get_bw", "--duration", "200ms"},
	} {
		before := [2]int{packets(t, "rxe0"), packets(t, "rxe1")}
		// The emulator's figures vary twofold, and there is no budget to settle that.
		out := testenv.Run(t, "", nil, append(strings.Fields(run), flags...)...)
		if onlyDoubt := strings.Contains(out.Stdout, "in serious doubt") && !strings.Contains(out.Stdout, "\nERROR"); out.Code != 0 && (out.Code != 3 || !onlyDoubt) {
			t.Errorf("%q: %v", flags, out)
		}
		if packets(t, "rxe0") == before[0] || packets(t, "rxe1") == before[1] {
			t.Errorf("%q left an adapter idle", flags)
		}
	}
}
