//go:build lab

package lab

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

const loopback = "wiregauge-engine -l -x verbs -c 2,3 "

func recordsIn(t *testing.T, stdout string) []record.Record {
	t.Helper()
	var records []record.Record
	for line := range strings.Lines(stdout) {
		records = append(records, decode[record.Record](t, line))
	}
	return records
}

// batch saves tests as a batch file, in which each is named after its flags.
// One launch then runs them all, which is much quicker under emulation.
func batch(t *testing.T, tests []string) string {
	t.Helper()
	var text strings.Builder
	for _, flags := range tests {
		fmt.Fprintln(&text, rowName(flags), flags)
	}
	return write(t, filepath.Join(t.TempDir(), "batch"), text.String())
}

func rowName(flags string) string { return strings.NewReplacer(" ", "", "-", "_").Replace(flags) }

// wantVerified checks that a row was measured by a driver, with every message checked.
func wantVerified(t *testing.T, records []record.Record, driver, row string) {
	t.Helper()
	measured := slices.ContainsFunc(records, func(r record.Record) bool {
		return r.Row == row && r.Primary && r.Status == record.Measured && record.Usable(r.Value) && r.Launch.Driver == driver
	})
	verified := slices.ContainsFunc(records, func(r record.Record) bool { return r.Row == row && r.Status == record.Verified })
	if !measured || !verified {
		t.Errorf("%s: measured %t, verified %t", row, measured, verified)
	}
}

func TestDriverOperations(t *testing.T) {
	tests := []string{
		"-t put_lat", "-t am_lat", "-t add_lat", "-t get", "-t fadd", "-t cswap", "-t add_mr",
		"-t put_bw -s 3000", "-t get_bw -s 3000", "-t am_bw -s 3000", "-t put_bw --bidirectional", "-t am_bw --bidirectional",
	}
	iterations := 40
	if !testing.Short() {
		iterations = 600 // more than twice round the buffers
		tests = append(tests,
			"-t put_lat -s 1", "-t put_lat -s 5000", "-t am_lat -s 5000", "-t get -s 5000", "-t cswap -O 8",
			"-t get_bw --bidirectional", "-t add_mr --bidirectional", "-t am_bw -W 1", "-t put_bw -O 1", "-t put_bw -T 2",
			"-t am_lat -D short", "-t am_lat -D zcopy", "-t put_lat --signal-every 100",
			"-t put_bw -D zcopy -s 100,7,2000 -i 4096", "-t get_bw -D zcopy -s 100,7,2000 -i 4096",
			"-t am_lat -D shortiov -s 8,16 -i 64", "-t am_lat --gid-index 1 --ib-port 1")
	}
	before, idle := packets(t, "rxe0"), packets(t, "rxe1")
	out := expect(t, 0, nil, loopback+"-d rxe0 --json --verify -n", fmt.Sprint(iterations), "-b", batch(t, tests))
	records := recordsIn(t, out.Stdout)
	for _, flags := range tests {
		wantVerified(t, records, "verbs", rowName(flags))
	}
	if sent := packets(t, "rxe0") - before; sent < iterations*len(tests) || packets(t, "rxe1") != idle {
		t.Errorf("for %d operations on rxe0 the kernel counted %d packets there, and %d on rxe1",
			iterations*len(tests), sent, packets(t, "rxe1")-idle)
	}
}

func TestDriverFindsWrongData(t *testing.T) {
	buildTap(t)
	tests := []string{"-t put_bw -s 100", "-t get -s 100", "-t am_bw -s 100", "-t fadd", "-t cswap"}
	for _, flags := range tests {
		out := expect(t, 1, []string{"TAP_SPOIL=7"}, loopback+"--json --verify -n 20 -w 0 --prefix "+tapPrefix+" "+flags)
		if r := recordsIn(t, out.Stdout)[0]; r.Status != record.Corrupt || r.Launch.Libraries[0].Path != tapLibrary {
			t.Errorf("%s with a spoilt request: %s", flags, out)
		}
		if testing.Short() {
			break
		}
	}
}

func TestDriverInlinesAndSignals(t *testing.T) {
	buildTap(t)
	for flags, want := range map[string]string{
		"-s 64 --inline 64 --signal-every 10": "tap: 105 posted, 10 signalled, 105 inline",
		"-s 65 --inline 64 --signal-every 1":  "tap: 105 posted, 105 signalled, 0 inline",
	} {
		out := expect(t, 0, nil, loopback+"-t put_bw -n 105 -w 0 --verify --prefix "+tapPrefix+" "+flags)
		if !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want %q, got %s", flags, want, out)
		}
	}
}

func TestDriverAsksForItsPathAndOrdering(t *testing.T) {
	buildTap(t)
	cases := [][2]string{
		{"-t put_bw", "key 2, level 0, class 106, 2 relaxed"},
		{"-t put_lat", "key 2, level 0, class 106, 0 relaxed"},
		{"-t am_lat --pkey 0x13 --sl 5 --tclass 32", "key 3, level 5, class 32, 2 relaxed"},
		{"-t get_bw --pkey-index 3 --tclass 0 --ordering strict", "key 3, level 0, class 0, 0 relaxed"},
	}
	var tests []string
	for _, c := range cases {
		tests = append(tests, c[0])
	}
	// The first key is a limited one, and the second entry is empty.
	partitioned := []string{"TAP_PKEYS=0x7fff,0x8000,0x8012,0x8013"}
	command := loopback + "--verify -n 10 --prefix " + tapPrefix
	out := expect(t, 0, partitioned, command, "-b", batch(t, tests))
	for _, c := range cases {
		if !strings.Contains(out.Stderr, c[1]) {
			t.Errorf("%s: want %q, got %s", c[0], c[1], out)
		}
	}
	if testing.Short() {
		return
	}
	for flags, want := range map[string]string{"--pkey 0x14": "has no partition key 0x0014", "--pkey-index 0": "both ends are limited members"} {
		if out := expect(t, 3, partitioned, command+" -t put_bw "+flags); !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want %q, got %s", flags, want, out)
		}
	}
}

func TestDriverOverLibfabric(t *testing.T) {
	tests := []string{"-t tag_lat", "-t put_bw -s 3000", "-t am_lat --endpoint msg"}
	prefixes := []string{"/usr"}
	if !testing.Short() {
		prefixes = append(prefixes, testenv.NewLibfabricPrefix())
		tests = append(tests, "-t am_lat", "-t am_bw -s 3000", "-t tag_bw -s 200000", "-t put_lat", "-t put_lat --cq-data", "-t get",
			"-t fadd", "-t cswap", "-t add_mr", "-t put_bw --cq-data --endpoint msg", "-t get_bw -s 3000 --endpoint msg")
	}
	// ofi_rxm sizes its completion queue for this many peers, and its default is more than Soft-RoCE holds.
	few := []string{"FI_UNIVERSE_SIZE=4"}
	for _, prefix := range prefixes {
		const iterations = 20
		before, idle := packets(t, "rxe0"), packets(t, "rxe1")
		out := expect(t, 0, few, "wiregauge-engine -l -c 2,3 --driver ofi -x verbs -d rxe0 --timeout 1m --json --verify --prefix", prefix,
			"-n", fmt.Sprint(iterations), "-b", batch(t, tests))
		for _, flags := range tests {
			wantVerified(t, recordsIn(t, out.Stdout), "ofi", rowName(flags))
		}
		if sent := packets(t, "rxe0") - before; sent < iterations*len(tests) || packets(t, "rxe1") != idle {
			t.Errorf("%s: the kernel counted %d packets on rxe0, and %d on rxe1", prefix, sent, packets(t, "rxe1")-idle)
		}
	}
}

// serve starts an engine server on the second adapter, and gives its end.
func serve(t *testing.T, port string) *exec.Cmd {
	t.Helper()
	server := exec.CommandContext(t.Context(), "wiregauge-engine", "-p", port, "-c", "0", "-d", "rxe1")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	return server
}

const client = "wiregauge-engine 127.0.0.1 --connect-timeout 60s -x verbs -d 1 -c 1 --json "

func TestDriverClientAndServer(t *testing.T) {
	server, before := serve(t, "13401"), packets(t, "rxe1")
	wantVerified(t, recordsIn(t, expect(t, 0, nil, client+"-p 13401 -t am_lat -n 50 --verify").Stdout), "verbs", "")
	if err := server.Wait(); err != nil {
		t.Errorf("the server: %v", err)
	}
	if sent := packets(t, "rxe1") - before; sent < 100 {
		t.Errorf("the kernel counted %d packets on rxe1 for 50 round trips", sent)
	}
}

func TestDriverOutlivesItsPeer(t *testing.T) {
	fullPassOnly(t)
	server, before := serve(t, "13402"), packets(t, "rxe1")
	killer := fmt.Sprintf("until [ $(cat /sys/class/infiniband/rxe1/ports/1/hw_counters/sent_pkts) -gt %d ]; do sleep 1; done; kill -9 %d",
		before+100, server.Process.Pid)
	if err := exec.CommandContext(t.Context(), "sh", "-c", killer).Start(); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	out := expect(t, 3, nil, client+"-p 13402 -t put_lat --duration 5m")
	if server.Wait() == nil || time.Since(began) > time.Minute || !strings.Contains(out.Stderr, "peer") {
		t.Errorf("after %v: %s", time.Since(began), out)
	}
}

func TestDriverLists(t *testing.T) {
	out := expect(t, 0, nil, "wiregauge-engine --list --driver verbs")
	for _, want := range []string{"rxe0:1", "rxe1:1", "RoCE, GID index 1"} {
		if !strings.Contains(out.Stdout, want) {
			t.Errorf("no %q in %s", want, out)
		}
	}
}

func TestDriverRefuses(t *testing.T) {
	fullPassOnly(t)
	expect(t, 0, nil, "ip link set net1 down")
	defer expect(t, 0, nil, "ip link set net1 up")
	for _, c := range []struct {
		flags string
		code  int
		want  string
	}{
		{"-t put_lat -d mlx5_0", 3, "this machine has rxe0 rxe1"},
		{"-t put_lat -d 2", 3, "no RDMA adapter 2"},
		{"-t put_lat -d rxe0:2", 3, "has no port 2"},
		{"-t put_lat -d rxe1", 3, "rxe1 has no active port"},
		{"-t put_lat --gid-index 9", 3, "no GID at index 9"},
		{"-t put_bw -s 16MiB", 3, "at most 8388608 bytes"},
		{"-t put_bw -s 60000 -D short", 3, "cannot send 60000 bytes inline"},
		{"-t put_bw -O 4 --signal-every 5", 2, "raise -O"},
		{"-t fadd -s 4", 2, "8 bytes"},
		{"-t swap", 2, "these can"},
	} {
		if out := expect(t, c.code, nil, loopback+"-n 10 "+c.flags); !strings.Contains(out.Stdout+out.Stderr, c.want) {
			t.Errorf("%s: want %q, got %s", c.flags, c.want, out)
		}
	}
}
