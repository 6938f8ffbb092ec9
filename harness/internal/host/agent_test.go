package host

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// behindAgent gives this machine, reached through an agent in this process.
// The channel is closed when that agent has returned.
func behindAgent(t *testing.T) (*Host, <-chan struct{}) {
	t.Helper()
	agentIn, requests, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, agentOut, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(agentOut, "Last login: yesterday\nno end of line ")
	c, left := newConn(requests, time.Minute), make(chan struct{})
	go c.receive(replies)
	go func() {
		defer close(left)
		Serve(context.Background(), agentIn, agentOut)
	}()
	h := &Host{Name: "far", line: c}
	t.Cleanup(func() {
		h.Close()
		<-left
		agentIn.Close()
		agentOut.Close()
	})
	return h, left
}

func shellJob(script string) Job { return Job{Spec: proc.Spec{Argv: []string{"sh", "-c", script}}} }

func TestAJobEndsAlikeHereAndBehindTheAgent(t *testing.T) {
	far, _ := behindAgent(t)
	pinned := shellJob(`printf '%s\377' "$WORD"; grep Cpus_allowed_list /proc/self/status`)
	pinned.Env, pinned.CPUs = []string{"WORD=it's"}, UsableCPUs()[:1]
	long := shellJob("printf 0123456789")
	long.Keep = 4
	for _, c := range []struct {
		job     Job
		ending  proc.Kind
		printed string
	}{
		{pinned, "", fmt.Sprintf("it's\377Cpus_allowed_list:\t%d\n", pinned.CPUs[0])},
		{long, "", "01\n...\n89"},
		{shellJob("printf out; echo err >&2; exit 3"), proc.Exited, "out\nerr\n"},
		{shellJob("cat; echo ended"), "", "ended\n"},
		{shellJob(": mpirun; timeout 0.1 cat || echo held"), "", "held\n"},
		{shellJob("kill -KILL $$"), proc.Signalled, ""},
		{Job{Spec: proc.Spec{Argv: []string{"/no/such/program"}}}, proc.NotStarted, ""},
	} {
		for _, h := range []*Host{Here(), far} {
			exit := h.Run(t.Context(), c.job, nil)
			ending := cmp.Or(exit.Failure, &proc.Failure{}).Kind
			if ending != c.ending || string(exit.Printed()) != c.printed {
				t.Errorf("%q on %q: got %q and %q, want %q and %q", c.job.Argv, h.Name, ending, exit.Printed(), c.ending, c.printed)
			}
		}
	}
}

func TestAnAgentEndsItsJobsWhenItsInputEnds(t *testing.T) {
	far, left := behindAgent(t)
	pidFile := filepath.Join(t.TempDir(), "pid")
	ended := make(chan Exit)
	go func() {
		ended <- far.Run(t.Context(), shellJob(`setsid sh -c 'echo $$ >"$0"; exec sleep 300' '`+pidFile+`' & wait`), nil)
	}()
	var pid []byte
	for ; len(pid) == 0; time.Sleep(10 * time.Millisecond) {
		pid, _ = os.ReadFile(pidFile)
	}
	far.Close()
	if exit := <-ended; !exit.Failure.Of(proc.HostLost) {
		t.Errorf("got %+v", exit)
	}
	<-left
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if line, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/cmdline"); len(line) == 0 {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("process %s outlived the agent", pid)
		}
	}
}

func TestALockBehindTheAgentWaitsForAnotherRun(t *testing.T) {
	t.Setenv(proc.LockDirVariable, t.TempDir())
	far, _ := behindAgent(t)
	otherRun := proc.Claim{CPUs: []int{7}}
	release, err := otherRun.Lock(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	waited := -1
	unlock, err := far.Lock(t.Context(), []int{6, 7}, func(cpu int) { waited = cpu; release() })
	if err != nil || waited != 7 {
		t.Fatalf("waited for CPU %d; error %v", waited, err)
	}
	waited = -1
	if release, err = otherRun.Lock(t.Context(), func(cpu int) { waited = cpu; unlock() }); err != nil || waited != 7 {
		t.Fatalf("the other run waited for CPU %d; error %v", waited, err)
	}
	release()
}

func TestAnAgentOfAnotherReleaseIsRefused(t *testing.T) {
	ours, agent := net.Pipe()
	go func() {
		defer agent.Close()
		for line := range lines(agent) {
			r, _ := read[request](line)
			_ = write(agent, reply{ID: r.ID, Description: &Description{Version: "0.1.0", Protocol: protocol - 1}})
		}
	}()
	c, h := newConn(ours, time.Minute), &Host{Name: "far"}
	go c.receive(ours)
	Dialer{}.greet(t.Context(), h, c)
	if loss := h.Lost(); loss == nil || !loss.OtherRelease || loss.NoAgent || !strings.Contains(loss.Cause, "0.1.0") {
		t.Errorf("got %+v", loss)
	}
}
