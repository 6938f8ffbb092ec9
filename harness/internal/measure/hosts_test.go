package measure_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// site is a folder on a cluster's head, in which the real program is run.
type site struct {
	*testing.T
	*cluster.Cluster
	dir string
}

func newSite(t *testing.T, o cluster.Options) site {
	t.Parallel()
	o.SSH, o.Path = true, []string{filepath.Dir(testenv.Bin(t, "wiregauge"))}
	return site{t, cluster.Start(t, o), t.TempDir()}
}

func (s site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

// on runs a script on a host.
func (s site) on(h *cluster.Host, script string, args ...string) {
	s.Helper()
	if out := h.Run(s, s.dir, nil, append([]string{"sh", "-ec", script, "sh"}, args...)...); out.Code != 0 {
		s.Fatal(out)
	}
}

// checking gives the command that checks a suite. Each host has a /run of its own.
func (s site) checking(suite string, args ...string) []string {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, "suite.yaml"), []byte(suite), 0o644); err != nil {
		s.Fatal(err)
	}
	return append(strings.Fields("env WIREGAUGE_LOCK_DIR=/run/lock TMPDIR=/run wiregauge check --suite suite.yaml"), args...)
}

func (s site) check(suite string, args ...string) (testenv.Outcome, result.Run) {
	s.Helper()
	out := s.Head.Run(s, s.dir, nil, s.checking(suite, args...)...)
	if out.Code == 2 {
		s.Fatal(out)
	}
	s.wantIdle()
	return out, s.results()
}

func (s site) results() (run result.Run) {
	s.Helper()
	if err := json.Unmarshal([]byte(s.read("wiregauge-out/results.json")), &run); err != nil {
		s.Fatal(err)
	}
	return run
}

func (s site) awaitSleeper(h *cluster.Host, seconds string) {
	s.Helper()
	sleeps := func(p cluster.Process) bool { return slices.Equal(p.Args, []string{"sleep", seconds}) }
	for deadline := time.Now().Add(time.Minute); !slices.ContainsFunc(h.Processes(), sleeps); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("the client did not start")
		}
	}
}

func (s site) wantIdle() {
	s.Helper()
	if left := s.Leftovers(); left != nil {
		s.Errorf("still running: %q", left)
	}
}

// removeWiregauge leaves a host with only the engine.
func (s site) removeWiregauge(h *cluster.Host) {
	s.Helper()
	s.on(h, `mount --bind /dev/null "$1"`, testenv.Bin(s, "wiregauge"))
}

// twoHosts has a command whose ends write down their CPUs and the CPUs' locks.
const twoHosts = `version: 1
tests:
  - name: engine
    hosts: [node0, node1]
    engine: {test: am_bw, transport: tcp, sizes: [4KiB], iterations: 100}
    limits: {bandwidth: {min: 1B/s}}
  - name: command
    hosts: [node0, node1]
    server: [sh, ./noting, wiregauge-engine, -p, "{port}"]
    command: [sh, ./noting, wiregauge-engine, "{server_host}", -p, "{port}", -t, am_bw, -n, "100", --json]
    limits: {bandwidth: {min: 1B/s}}
`

const noting = `cpus=$(grep Cpus_allowed_list /proc/self/status | cut -f 2)
flock -n /run/lock/wiregauge-cpu$cpus.lock true && lock=free || lock=locked
echo $cpus $lock >$(hostname).note
exec "$@"`

func TestOtherHostsArePinnedLockedProbedAndTraced(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	s := newSite(t, cluster.Options{Hosts: 2})
	s.on(s.Head, `printf %s "$1" >noting`, noting)
	out, run := s.check(twoHosts)
	if out.Code != 0 || len(run.Cases) != 2 {
		t.Fatal(out)
	}
	for i, name := range s.Names() {
		if got, want := s.read(name+".note"), fmt.Sprintf("%d locked\n", run.Machine.CPUs[i]); got != want {
			t.Errorf("%s noted %q, want %q", name, got, want)
		}
	}
	for _, c := range run.Cases {
		if sample := c.Samples[0]; c.Verdict != result.Pass || sample.Before.Memcpy == 0 || sample.After.Memcpy == 0 {
			t.Errorf("%s is %s, with the sample %+v", c.ID, c.Verdict, sample)
		}
	}
	if !slices.ContainsFunc(run.Programs, func(p result.Program) bool {
		return p.Path == testenv.Bin(t, "wiregauge-engine") && p.BuildID != "" && len(p.Libraries) > 0
	}) {
		t.Errorf("the programs are %+v", run.Programs)
	}
}

func TestAHostWithoutWiregaugeStillRunsTests(t *testing.T) {
	s := newSite(t, cluster.Options{Hosts: 2})
	s.on(s.Head, `printf %s "$1" >noting`, noting)
	s.removeWiregauge(s.Hosts[0])
	out, run := s.check(twoHosts)
	if out.Code != 0 || run.Count()[result.Pass] != 2 || !strings.Contains(strings.Join(run.Warnings, "\n"), "node0 has no wiregauge") {
		t.Error(out)
	}
}

func TestNothingOutlivesTheHarnessOnAnyHost(t *testing.T) {
	s := newSite(t, cluster.Options{Hosts: 2})
	s.removeWiregauge(s.Hosts[0])
	// The server is in a pipeline on the host without wiregauge. The client is deaf, and starts a daemon.
	argv := s.checking(`version: 1
tests:
  - name: stuck
    hosts: [node0, node1]
    server: [sh, -c, "sleep 600 | wiregauge-engine -p {port}"]
    command: [sh, -c, "trap '' TERM; setsid sleep 600 & sleep 601"]
    timeout: 5m`)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGQUIT} {
		harness := s.Head.Command(s.dir, argv...)
		if err := harness.Start(); err != nil {
			t.Fatal(err)
		}
		s.awaitSleeper(s.Hosts[1], "601")
		_ = harness.Process.Signal(signal)
		_ = harness.Wait()
		s.wantIdle()
	}
}

func TestTrafficThatTakesAnotherAdapterIsAnError(t *testing.T) {
	s := newSite(t, cluster.Options{Hosts: 2, Rails: 2})
	s.on(s.Hosts[1], "ip -6 address flush dev eth1; echo 1 >/proc/sys/net/ipv6/conf/eth1/disable_ipv6") // or it sends by itself
	out, run := s.check(`version: 1
tests:
  - name: "{address}"
    matrix: {address: [` + s.Hosts[0].Addr(0) + ", " + s.Hosts[0].Addr(1) + `]}
    hosts: [node0, node1]
    device: eth1
    env: {ADAPTER: "{device}"}
    server: [wiregauge-engine, -p, "{port}"]
    command: [wiregauge-engine, "{address}", -p, "{port}", -t, am_bw, -n, "100", --json]
    limits: {bandwidth: {min: 1B/s}}`)
	if len(run.Cases) != 2 || !strings.Contains(run.Cases[0].Reason, "did not go through eth1") || run.Cases[1].Verdict != result.Pass {
		t.Error(out)
	}
}

// When the line to one node is reset, srun ends the step that the others share.
func TestHostsOutliveTheStepThatTheyShared(t *testing.T) {
	s := newSite(t, cluster.Options{Hosts: 3, Slurm: true})
	argv := s.checking(`version: 1
tests:
  - {name: all, hosts: [node0, node1, node2], launcher: srun, engine: {test: alltoall, sizes: [8]}}
  - name: two
    hosts: [node0, node1]
    launcher: srun
    command: [sh, -c, "mkdir begun 2>/dev/null && sleep 600; flock -n /run/lock/wiregauge-cpu{client_cpu}.lock true || echo BenchmarkA 1 5 ns/op"]
    limits: {latency: {max: 1s}}`)
	harness := s.Head.Command(s.dir, append(strings.Fields("salloc -Q --no-kill -N 3"), argv...)...)
	if err := harness.Start(); err != nil {
		t.Fatal(err)
	}
	s.awaitSleeper(s.Hosts[1], "600")
	// Only Slurm's own connection is cut. If the agent lost its own first, it could
	// leave in good order, and the step would go on.
	s.on(s.Hosts[2], `own=$(ss -Htnp dst "$1" | awk '/slurmstepd/ { print $4 }'); test -n "$own"; for end in $own; do ss --kill src "$end"; done`, s.Head.Addr(0))
	_ = harness.Wait()
	if run := s.results(); !slices.ContainsFunc(run.Cases, func(c result.Case) bool { return c.Test == "two" && c.Verdict == result.Pass }) {
		t.Errorf("got %v", run.Count())
	}
}

// MPICH and srun pass the variables of the trace on to ranks on other hosts.
func TestARankOnAnotherHostIsNamedAndPrintsOnlyItsOwnOutput(t *testing.T) {
	testenv.Need(t, "mpirun.mpich", "mpich")
	s := newSite(t, cluster.Options{Hosts: 1})
	s.on(s.Head, `printf '#!/bin/sh\necho "$(env echo BenchmarkA 1 5 ns/op | head -n 1)"' >bench; chmod +x bench`)
	out, run := s.check(`version: 1
tests: [{name: b, command: [mpirun.mpich, -hosts, node0, -np, "1", ./bench], limits: {latency: {max: 1s}}}]`)
	if out.Code != 0 || len(run.Programs) != 2 || run.Programs[0].Path != "./bench" || run.Programs[0].Version != "" || run.Programs[1].Version == "" {
		t.Errorf("%v\nthe programs are %+v", out, run.Programs)
	}
}

func TestAllToAllAcrossHosts(t *testing.T) {
	testenv.Need(t, "mpirun.mpich", "mpich")
	s := newSite(t, cluster.Options{Hosts: 3, Rails: 2})
	shipped, err := os.ReadFile(filepath.Join(testenv.Root(), "ci", "suites", "rails.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	out, run := s.check(strings.ReplaceAll(string(shipped), "# hosts:", "hosts:")+`
  - name: flipped
    engine: {test: alltoall, rails: [eth0, eth1], args: [--inject, flipped-byte, -n, "2"]}
    hosts: [node0, node1, node2]
  - name: stuck
    command: [mpirun.mpich, -hosts, "node0,node1,node2", wiregauge-engine, -t, alltoall, --rails, "eth0,eth1",
              --inject, stuck-selector, -n, "2", --json]
  - name: lost
    engine: {test: alltoall}
    hosts: [node0, node1, nowhere]
`, "--budget", "5m")
	got := map[string]string{}
	for _, c := range run.Cases {
		got[c.ID] = string(c.Verdict)
	}
	want := map[string]string{"lost": "error"}
	for test, layers := range map[string][3]string{
		"rails/one":         {"pass", "skipped", "skipped"},
		"rails/round-robin": {"pass", "pass", "pass"},
		"rails/random":      {"pass", "pass", "pass"},
		"flipped":           {"corrupt", "pass", "pass"},
		"stuck":             {"pass", "corrupt", "corrupt"},
	} {
		want[test+"/data"], want[test+"/selection"], want[test+"/issue"] = layers[0], layers[1], layers[2]
	}
	if diff := cmp.Diff(want, got); diff != "" || out.Code != 1 {
		t.Errorf("%s\n%v", diff, out)
	}
	for _, says := range []string{"rank 2 to rank 0", "the rank on nowhere"} {
		if !strings.Contains(out.Stdout, says) {
			t.Errorf("want %q in %v", says, out)
		}
	}
}
