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

// wantVerified checks that a row was measured by the verbs driver, with every message checked.
func wantVerified(t *testing.T, records []record.Record, row string) {
	t.Helper()
	measured := slices.ContainsFunc(records, func(r record.Record) bool {
		return r.Row == row && r.Primary && r.Status == record.Measured && record.Usable(r.Value) && r.Launch.Driver == "verbs"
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
		wantVerified(t, records, rowName(flags))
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
	wantVerified(t, recordsIn(t, expect(t, 0, nil, client+"-p 13401 -t am_lat -n 50 --verify").Stdout), "")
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
