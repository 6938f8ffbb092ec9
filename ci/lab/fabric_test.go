//go:build lab

package lab

import (
	"path/filepath"
	"testing"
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
		expect(t, 0, nil, run, flags...)
		if packets(t, "rxe0") == before[0] || packets(t, "rxe1") == before[1] {
			t.Errorf("%q left an adapter idle", flags)
		}
	}
}
