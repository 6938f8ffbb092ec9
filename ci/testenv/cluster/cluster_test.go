package cluster

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func TestLaunchersReachEveryHost(t *testing.T) {
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	testenv.Need(t, "mpirun.mpich", "mpich")
	c := Start(t, Options{Hosts: 2, Rails: 2, SSH: true, Slurm: true})
	for _, command := range []string{
		"ssh node0 hostname; ssh node0 ssh " + c.Hosts[1].Addr(1) + " hostname",
		"mpirun.openmpi -np 2 --host node0,node1 hostname",
		"mpirun.mpich -np 2 -f " + c.Hostfile() + " hostname",
		"srun -N 2 hostname",
	} {
		out := c.Head.Run(t, "", nil, "sh", "-ec", command)
		if got := slices.Sorted(strings.FieldsSeq(out.Stdout)); out.Code != 0 || !slices.Equal(got, c.Names()) {
			t.Errorf("%s: %v", command, out)
		}
	}
	if left := c.Leftovers(); left != nil {
		t.Errorf("still running: %q", left)
	}
}

func TestThrottleSlowsOneRail(t *testing.T) {
	c := Start(t, Options{Hosts: 2, Rails: 2, SSH: true})
	const size, rate = 1 << 20, 2 << 20
	from := c.Hosts[0]
	if err := from.ThrottleRail(1, rate); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	if err := from.script(fmt.Sprintf("head -c %d /dev/zero | ssh %s 'cat >/dev/null'", size, c.Hosts[1].Addr(1))); err != nil {
		t.Fatal(err)
	}
	if took := time.Since(start); took < 400*time.Millisecond {
		t.Errorf("1 MiB at 2 MiB/s took only %v", took)
	}
	for rail, used := range []bool{false, true} {
		if sent, err := from.Sent(rail); err != nil || (sent >= size) != used {
			t.Errorf("rail %d sent %d bytes, %v", rail, sent, err)
		}
	}
}

func TestKillEndsAHostsProcesses(t *testing.T) {
	c := Start(t, Options{Hosts: 2})
	for _, h := range c.Hosts {
		if err := h.script("sleep 600 >/dev/null 2>&1 &"); err != nil {
			t.Fatal(err)
		}
	}
	doomed := c.Hosts[0].Processes()
	child := c.Hosts[0].Command("", "sleep", "600")
	if err := child.Start(); err != nil || !await(patience, func() bool { return len(c.Hosts[0].Processes()) == 2 }) {
		t.Fatalf("node0 has %v, %v", c.Hosts[0].Processes(), err)
	}
	defer func() { _ = child.Wait() }()
	c.Hosts[0].Freeze()
	await(patience, func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child.Process.Pid))
		return strings.Contains(string(stat), ") T ")
	})
	if err := c.Hosts[0].Kill(); err != nil {
		t.Fatal(err)
	}
	if len(doomed) != 1 || alive(doomed[0].PID) || len(c.Hosts[1].Processes()) != 1 {
		t.Errorf("node0 had %v and has %v; node1 has %v", doomed, c.Hosts[0].Processes(), c.Hosts[1].Processes())
	}
}

func TestClusterEndsWithItsOwner(t *testing.T) {
	if os.Getenv("CLUSTER_OWNER") != "" {
		c := Start(t, Options{Hosts: 1, SSH: true})
		fmt.Println(c.dir, slices.Max(c.Hosts[0].residents))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	if err := Available(Options{SSH: true}); err != nil {
		testenv.Missing(t, err.Error())
	}
	owner := exec.Command(os.Args[0], "-test.run=^TestClusterEndsWithItsOwner$")
	owner.Env = append(owner.Environ(), "CLUSTER_OWNER=1")
	_, _ = owner.StdinPipe()
	stdout, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	var dir string
	var daemon int
	_, err := fmt.Fscanln(bufio.NewReader(stdout), &dir, &daemon)
	if err != nil || !alive(daemon) {
		t.Errorf("the owner has no cluster: %v", err)
	}
	_ = owner.Process.Kill()
	_ = owner.Wait()
	if !await(patience, func() bool { _, err := os.Stat(dir); return err != nil && !alive(daemon) }) {
		t.Errorf("%s or process %d outlived the owner", dir, daemon)
	}
}

func alive(pid int) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return len(line) > 0
}
