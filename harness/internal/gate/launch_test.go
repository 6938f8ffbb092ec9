package gate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestBadLaunchesAreErrors(t *testing.T) {
	p := newProject(t, `tests:
  - {name: crash, command: [sh, -c, 'echo BenchmarkA 1 5 ns/op; printf "\001\377]]>"; kill -SEGV $$']}
  - {name: status, command: [sh, -c, 'echo BenchmarkA 1 5 ns/op; echo out of luck >&2; exit 4']}
  - {name: hang, command: [sleep, 300], timeout: 300ms}
  - {name: silent, command: ["true"]}
  - {name: absent, command: [./sleep]}
  - {name: later, command: [sh, -c, 'echo BenchmarkA 1 5 ns/op; mkdir once'], limits: {latency: {max: 1s}}}
  - {name: metric, command: [echo, BenchmarkA 1 5 ns/op], metric: bandwidth}
  - {name: server, server: [sh, -c, 'echo no port {port}; exit 1'], command: ["true"]}
  - {name: "<&\x01>", command: [echo, BenchmarkA 1 5 ns/op], limits: {latency: {max: 1s}}}`)
	run := p.check(3)
	for name, says := range map[string]string{
		"crash": "SIGSEGV", "status": "status 4: out of luck", "hang": "timed out after 300ms", "silent": "true: ",
		"absent": "cannot run ./sleep", "later/A": "(launch 2)", "metric": "has only latency", "server": "no port",
	} {
		p.want(run, name, result.Error, says)
	}
	p.wantValidJUnit()
}

func (p *project) await(what string, happened func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("still waiting for " + what)
		}
	}
}

func (p *project) start(log string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", `exec "$0" check --suite suite.yaml --out "$1" >"$1.log" 2>&1`, p.program[0], log)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env()...)
	if err := cmd.Start(); err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd
}

func TestAReportOutlivesTheHarness(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 3, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newProject(t, `tests:
  - {name: done, command: [sh, -c, 'sleep 3; echo BenchmarkA 1 5 ns/op'], limits: {latency: {max: 1s}}}
  - {name: stuck, command: [sh, -c, 'echo $$ >pid; exec sleep 300'], timeout: 5m}`)
			cmd := p.start("wiregauge-out")
			p.await("the second test", func() bool { return p.read("pid") != "" })
			_ = cmd.Process.Signal(signal)
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != code {
				t.Errorf("got %v", cmd.ProcessState)
			}
			run := p.results()
			p.want(run, "done/A", result.Pass, "")
			p.want(run, "stuck", result.Skipped, "ended before")
			p.contains("junit.xml", p.read("wiregauge-out/junit.xml"), "<error")
			p.await("the child to end", func() bool {
				stat, err := os.ReadFile("/proc/" + strings.TrimSpace(p.read("pid")) + "/stat")
				return err != nil || strings.Contains(string(stat), ") Z ")
			})
			p.wantValidJUnit()
		})
	}
}

func TestTwoBuildsTakeTurns(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench], limits: {latency: {max: 1s}}}]")
	p.write("bench", "#!/bin/sh\nmkdir inside || exit\nuntil grep -qs 'waiting for CPU' ./*.log; do sleep 0.05; done\nrmdir inside\necho BenchmarkA 1 5 ns/op\n")
	for _, cmd := range []*exec.Cmd{p.start("one"), p.start("two")} {
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v\n%s%s", err, p.read("one.log"), p.read("two.log"))
		}
	}
}

func TestAServerGetsAPortAndTimeToStart(t *testing.T) {
	testenv.Need(t, "iperf3", "iperf3")
	p := newProject(t, `tests:
  - name: iperf
    server: [sh, -c, 'sleep 0.3; exec iperf3 -s -B 127.0.0.1 -p {port}']
    command: [iperf3, -c, "{server_host}", -p, "{port}", -n, 20M, -J]
    limits: {bandwidth: {min: 1kB/s}}`)
	if run := p.check(0, "--budget", "100ms"); run.Cases[0].Verdict != result.Pass || len(run.Programs) != 2 {
		t.Errorf("got %+v", run)
	}
}

func TestTheEngine(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	p := newProject(t, `tests:
  - {name: lat, engine: {test: put_lat, transport: shm, sizes: [8]}, limits: {latency: {max: 10s}}}
  - {name: rate, engine: {test: am_bw, transport: tcp, sizes: [8]}, metric: rate, limits: {rate: {min: 1000G/s}}}`)
	run := p.check(1)
	p.want(run, "rate/8", result.Regression, "below the limit")
	if c := p.want(run, "lat/8", result.Pass, ""); c.Method == 0 || c.Samples[0].Before.PingPong == 0 || c.Others["latency_p99"] == 0 {
		t.Errorf("got %+v", c)
	}
	p.want(p.check(3, "--filter", "lat", "--cpus", strconv.Itoa(run.Machine.CPUs[0])), "lat/8", result.Error, "CPU")
}

func TestRelaxation(t *testing.T) {
	p := newProject(t, `tests:
  - {name: b, command: [./bench, "{device}", "{server_cpu}"], device: 0, limits: {latency: {max: 100ns}}}`)
	p.write("bench", "#!/bin/sh\necho $* >args\necho BenchmarkNear 1 150 ns/op\necho BenchmarkFar 1 900 ns/op\n")
	dump := testenv.Data(t, "topology", "sandybridge-2-sockets-mlx4.tar.bz2")
	if out := testenv.Run(t, p.dir, nil, "sh", "-c", `mkdir root && tar -xjf "$0" -C root --strip-components=1`, dump); out.Code != 0 {
		t.Fatal(out)
	}
	if runtime.GOARCH != "amd64" {
		t.Skip("the emulated CPUs are x86-64")
	}
	qemu, harness := testenv.Need(t, "qemu-x86_64", "qemu-user"), p.program[0]
	for _, c := range []struct {
		cpu, cpus string
		code      int
		near, far result.Verdict
		relaxed   []string
	}{
		{"Haswell", "0-15", 1, result.Regression, result.Regression, nil},
		{"IvyBridge", "0,1", 1, result.Pass, result.Regression, []string{"far-socket"}},
		{"SandyBridge", "0-15", 1, result.Pass, result.Regression, []string{"sandybridge"}},
		{"SandyBridge", "0,1", 0, result.Pass, result.Advisory, []string{"sandybridge", "far-socket"}},
	} {
		p.program = []string{qemu, "-cpu", c.cpu, harness}
		run := p.check(c.code, "--sysroot", "root", "--cpus", c.cpus)
		p.want(run, "b/Near mlx4_0", c.near, "")
		if got := p.want(run, "b/Far mlx4_0", c.far, "").Relaxed; !slices.Equal(got, c.relaxed) || len(run.Machine.Rules) != len(got) {
			t.Errorf("%s on CPUs %s: relaxed by %q, with evidence %v", c.cpu, c.cpus, got, run.Machine.Rules)
		}
		if nearCPU := !slices.Contains([]string{"0", "1"}, strings.Fields(p.read("args"))[1]); nearCPU != (c.cpus == "0-15") {
			t.Errorf("on CPUs %s it ran with %s", c.cpus, p.read("args"))
		}
	}
}

func TestBetweenTwoHosts(t *testing.T) {
	testenv.Need(t, "iperf3", "iperf3")
	p := newProject(t, `tests:
  - {name: engine, engine: {test: am_bw, transport: tcp, sizes: [4KiB]}, hosts: [node0, node1], limits: {bandwidth: {min: 1B/s}}}
  - name: iperf
    hosts: [node0, node1]
    launcher: ssh
    server: [iperf3, -s, -p, "{port}"]
    command: [iperf3, -c, "{server_host}", -p, "{port}", -n, 20M, -J]
    limits: {bandwidth: {min: 1B/s}}`)
	c := cluster.Start(t, cluster.Options{Hosts: 2, Rails: 1, SSH: true, Path: []string{filepath.Dir(p.program[0])}})
	for _, filter := range []string{"engine", "iperf"} {
		before, _ := c.Hosts[1].Sent(0)
		out := c.Head.Run(t, p.dir, p.env(), p.program[0], "check", "--suite", "suite.yaml", "--budget", "1ms", "--filter", filter)
		run := p.results()
		after, _ := c.Hosts[1].Sent(0)
		if out.Code != 0 || run.Cases[0].Verdict != result.Pass || run.Cases[0].Instance != "node0,node1" || after-before < 30000 {
			t.Errorf("%s: %v", filter, out)
		}
	}
	p.await("the servers to end", func() bool { return len(c.Leftovers()) == 0 })
}

func TestAClosedLogDoesNotCostTheReport(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench], limits: {latency: {max: 1s}}}]")
	p.bench("bench", "A", 5)
	testenv.Run(t, p.dir, p.env(), "sh", "-c", `"$0" check --suite suite.yaml 2>&1 | true`, p.program[0])
	p.want(p.results(), "b/A", result.Pass, "")
}
