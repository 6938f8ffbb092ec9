package proc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func shell(script string) Spec { return Spec{Argv: []string{"sh", "-c", script}} }

// wantGone waits for the process whose id a child printed to end.
func wantGone(t *testing.T, printed []byte) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(string(printed)))
	if err != nil {
		t.Fatalf("the child printed %q", printed)
	}
	for range 1000 {
		if stat, err := os.ReadFile(procPath(pid, "stat")); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("process %d is still there", pid)
}

func TestOutcomes(t *testing.T) {
	for script, want := range map[string]string{
		"exit 7": "exited with status 7", "kill -SEGV $$": "killed by SIGSEGV", "yes": "more than the limit of 64 MiB",
	} {
		if out := Run(t.Context(), shell(script)); out.Failure == nil || !strings.Contains(out.Failure.Reason, want) {
			t.Errorf("%s: got %v, want %s", script, out.Failure, want)
		}
	}
}

func TestNothingOutlivesAChild(t *testing.T) {
	wantGone(t, Run(t.Context(), shell("sleep 300 & echo $!")).Stdout)

	deaf := shell(`trap '' TERM; sleep 300 & echo $!; wait`)
	deaf.Timeout = time.Second
	out := Run(t.Context(), deaf)
	if !out.Failure.Of(TimedOut) {
		t.Errorf("got %v, want a time-out", out.Failure)
	}
	wantGone(t, out.Stdout)

	daemon := Run(t.Context(), shell(`setsid sh -c 'echo $$; exec sleep 300 >&- 2>&-' | head -n 1 & sleep 1`))
	Sweep()
	wantGone(t, daemon.Stdout)
}

func TestWhatMayOutliveABuildOrGit(t *testing.T) {
	// Each prints its id once it is what it will stay.
	const (
		helper = `(sh -c 'echo $$; exec sleep 300 >&- 2>&-' 2>&- &) | head -n 1; `
		daemon = `(setsid sh -c 'echo $$; exec sleep 300 >&- 2>&-' 2>&- &) | head -n 1; `
	)
	for name, c := range map[string]struct {
		role                     Role
		stopped                  bool
		helperStays, daemonStays bool
	}{
		"build": {role: Build}, "git": {role: Git, helperStays: true, daemonStays: true},
		"stopped git": {role: Git, stopped: true, daemonStays: true},
	} {
		printed, w := io.Pipe()
		spec := shell(helper + daemon + "exec cat")
		spec.Role, spec.Watch, spec.HoldInput = c.role, w, c.stopped
		p, err := Start(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		var pids [2]int
		if _, err := fmt.Fscan(bufio.NewReader(printed), &pids[0], &pids[1]); err != nil {
			t.Fatal(err)
		}
		if c.stopped {
			p.Stop()
		}
		p.Wait()
		Sweep()
		for i, stays := range []bool{c.helperStays, c.daemonStays} {
			if !stays {
				wantGone(t, []byte(strconv.Itoa(pids[i])))
			} else if isZombie(pids[i]) || unix.Kill(pids[i], unix.SIGKILL) != nil {
				t.Errorf("%s: descendant %d was ended", name, i)
			}
		}
	}
}

// In a container, the leader of the harness's session is often outside.
func TestWhatMayOutliveThemInAContainer(t *testing.T) {
	testenv.NeedRoot(t)
	unshare := testenv.Need(t, "unshare", "util-linux")
	if out, err := exec.Command(unshare, "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("a PID namespace cannot be made: %s", out))
	}
	const test = "TestWhatMayOutliveABuildOrGit"
	out, _ := exec.Command(unshare, "--pid", "--fork", "--mount-proc", os.Args[0], "-test.v", "-test.run", test).CombinedOutput()
	if !strings.Contains(string(out), "--- PASS: "+test) {
		t.Errorf("%s", out)
	}
}

func TestASweepKeepsTheWatchdogWhileItHasADuty(t *testing.T) {
	_, remove, err := TempDir("wiregauge-test-")
	if err != nil {
		t.Fatal(err)
	}
	if Sweep(); watchdog == nil {
		t.Error("nothing would remove the folder")
	}
	remove()
	if Sweep(); watchdog != nil {
		t.Error("the watchdog would outlive the harness")
	}
}

func TestAQueryStartsNoWatchdog(t *testing.T) {
	Sweep()
	out := Run(t.Context(), Spec{Argv: []string{"true"}, Role: Query})
	if out.Failure != nil || watchdog != nil {
		t.Errorf("got %v, and the watchdog %v", out.Failure, watchdog)
	}
}

func TestLockedLitterStaysUntilTheLockIsFreed(t *testing.T) {
	l := Litter{Path: t.TempDir(), Lock: t.TempDir() + "/lock"}
	lock, err := os.Create(l.Lock)
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_SH); err != nil {
		t.Fatal(err)
	}
	l.remove()
	if _, err := os.Stat(l.Path); err != nil {
		t.Error(err)
	}
	// A killed harness may free its lock just after the watchdog has begun.
	time.AfterFunc(20*time.Millisecond, func() { lock.Close() })
	l.remove()
	if _, err := os.Stat(l.Path); err == nil {
		t.Error("the litter stayed")
	}
}

// TestMain lets this binary stand for a harness that runs one script.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "harness" {
		spec := shell(os.Args[2])
		spec.Watch = os.Stdout
		os.Exit(Run(context.Background(), spec).Code)
	}
	os.Exit(m.Run())
}

func TestNothingOutlivesAKilledHarness(t *testing.T) {
	const stay = `sh -c 'echo $$; exec sleep 300' & `
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGQUIT} {
		harness := exec.Command(os.Args[0], "harness", stay+"setsid "+stay+"env -i setsid "+stay+"wait")
		harness.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
		stdout, err := harness.StdoutPipe()
		if err = cmp.Or(err, harness.Start()); err != nil {
			t.Fatal(err)
		}
		var pids []string
		for lines := bufio.NewScanner(stdout); len(pids) < 3 && lines.Scan(); {
			pids = append(pids, lines.Text())
		}
		_ = unix.Kill(-harness.Process.Pid, signal)
		if _ = harness.Wait(); len(pids) != 3 {
			t.Fatalf("the script started %q", pids)
		}
		for _, pid := range pids {
			wantGone(t, []byte(pid))
		}
	}
}

func TestAChildIsPinnedAndKeepsTheEnvironment(t *testing.T) {
	var mask unix.CPUSet
	if err := unix.SchedGetaffinity(0, &mask); err != nil {
		t.Fatal(err)
	}
	cpu := 0
	for !mask.IsSet(cpu) {
		cpu++
	}
	t.Setenv("JENKINS_NODE_COOKIE", "kept")
	spec := shell(`echo $JENKINS_NODE_COOKIE $ADDED $(grep Cpus_allowed_list /proc/self/status)`)
	spec.CPUs, spec.Env = []int{cpu}, []string{"ADDED=too"}
	if got, want := string(Run(t.Context(), spec).Stdout), "kept too Cpus_allowed_list: "+strconv.Itoa(cpu)+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitReady(t *testing.T) {
	port, release, err := TakePort(0)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	crashed, _ := Start(t.Context(), shell("exit 1"))
	if err := crashed.WaitReady(t.Context(), port); !errors.Is(err, ErrExited) {
		t.Errorf("a crashed server: got %v", err)
	}
	server, _ := Start(t.Context(), shell("sleep 300"))
	defer server.Stop()
	early, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if server.WaitReady(early, port) == nil {
		t.Error("ready before anything listened")
	}
	l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if err := server.WaitReady(t.Context(), port); err != nil {
		t.Error(err)
	}
}

func TestRunsTakeTurnsOnACPU(t *testing.T) {
	t.Setenv("WIREGAUGE_LOCK_DIR", t.TempDir())
	unlock, err := NewClaim([]int{0, 1}).Lock(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		claim Claim
		waits int
	}{{NewClaim([]int{1}), -1}, {Claim{CPUs: []int{2, 3}}, -1}, {Claim{CPUs: []int{2, 1}}, 1}} {
		waited := -1
		release, err := c.claim.Lock(t.Context(), func(cpu int) { waited = cpu; unlock() })
		if err != nil || waited != c.waits {
			t.Fatalf("%+v: waited for %d, want %d; error %v", c.claim, waited, c.waits, err)
		}
		release()
	}
}
