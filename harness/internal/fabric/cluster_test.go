package fabric_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// throttled is far below what a busy machine gives a healthy pair.
const throttled = 20e6

func TestTheOneThrottledHostOfEightIsNamed(t *testing.T) {
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	s := newCluster(t, cluster.Options{Hosts: 8})
	s.must(s.Hosts[5].Throttle(throttled))
	run := s.start("--launcher", "mpirun.openmpi").expect(1, map[string]string{"node5": "node5 sends at "})
	if cells := len(run.HeatMaps[0].Cells); cells != 8*7 || len(run.Cases) < 9 {
		t.Errorf("%d cells in the heat map, and %d cases", cells, len(run.Cases))
	}
	if reason := caseOf(run, "node5").Reason; !strings.Contains(reason, "of the fleet median to all 7 peers") {
		t.Error(reason)
	}
	if junit := s.read("wiregauge-out/junit.xml"); strings.Count(junit, "<failure") != 1 {
		t.Error(junit)
	}
	s.expectIdle()
}

func TestASlowAdapterIsNamed(t *testing.T) {
	s := newCluster(t, cluster.Options{Hosts: 4, Rails: 2})
	s.must(s.Hosts[2].ThrottleReceiving(1, throttled))
	s.start("--device", "eth0,eth1", "--pattern", "quick").expect(1, map[string]string{"node2": "adapter eth1 of node2 receives at "})
}

// servers lists the engines that serve a pair, and so counts the pairs.
func servers(s site) (pids []int) {
	for _, host := range s.Hosts {
		for _, p := range host.Processes() {
			if strings.HasSuffix(p.Args[0], "wiregauge-engine") && slices.Index(p.Args, "-p") == len(p.Args)-2 {
				pids = append(pids, p.PID)
			}
		}
	}
	return pids
}

func TestTheCapHoldsWhileItRuns(t *testing.T) {
	s := newCluster(t, cluster.Options{Hosts: 8, Rails: 2})
	most := 0
	// On a busy machine, short launches may end before they are all seen together.
	for _, duration := range []string{"150ms", "1s", "4s"} {
		r := s.start("--device", "eth0,eth1", "--max-pairs", "5", "--pattern", "quick", "--one-way", "--duration", duration, "--budget", "1ms")
		for !r.ended() {
			// Those that are there in two looks were all there in between.
			first, second := servers(s), servers(s)
			most = max(most, len(slices.DeleteFunc(first, func(pid int) bool { return !slices.Contains(second, pid) })))
		}
		if run := r.expect(0, nil); len(run.HeatMaps) != 2 || len(run.HeatMaps[1].Cells) != 3*4 {
			t.Errorf("pairs were lost or repeated: %+v", run.HeatMaps)
		}
		if most >= 4 {
			break
		}
	}
	if most != 4 {
		t.Errorf("at most %d pairs ran at once, want 4: two pairs of hosts on two adapters", most)
	}
}

func TestDeadAndHungHostsFailTheirOwnPairs(t *testing.T) {
	s := newCluster(t, cluster.Options{Hosts: 8})
	// The last has no sshd to answer.
	s.hostfile = s.write("hosts", "node[0-7]\n"+s.Head.Addr(0)+"\n")
	r := s.start("--timeout", "5s")
	r.awaitRounds(2)
	s.must(s.Hosts[3].Kill())
	s.Hosts[6].Freeze()
	run := r.expect(3, map[string]string{"node3": "node3 is dead or hung", "node6": "node6 is dead or hung", s.Head.Addr(0): "cannot be reached: ssh: connect"})
	measured := 0
	for _, cell := range run.HeatMaps[0].Cells {
		if cell.Value > 0 && !slices.Contains([]int{3, 6}, cell.From) && !slices.Contains([]int{3, 6}, cell.To) {
			measured++
		}
	}
	if measured != 6*5 {
		t.Errorf("%d of the other hosts' 30 flows were measured", measured)
	}
	s.must(s.Hosts[6].Kill())
	s.expectIdle()
}

func TestAKilledRunLeavesNothingAndResumes(t *testing.T) {
	s := newCluster(t, cluster.Options{Hosts: 4})
	args := []string{"--duration", "200ms", "--budget", "1ms", "--resume"}
	r := s.start(args...)
	r.awaitRounds(1)
	s.must(r.cmd.Process.Signal(syscall.SIGTERM))
	if run := r.expect(3, nil); !strings.Contains(run.Stopped, "--resume") || run.Count()[result.Pass] > 0 {
		t.Errorf("stopped %q with %v", run.Stopped, run.Count())
	}
	s.expectIdle()

	r = s.start(args...)
	r.awaitRounds(s.rounds() + 1)
	s.must(r.cmd.Process.Kill())
	<-r.done
	s.expectIdle()

	run := s.start(args...).expect(0, nil)
	if s.rounds() != 6 || len(run.HeatMaps[0].Cells) != 4*3 {
		t.Errorf("%d rounds were run, want 6, for %d flows", s.rounds(), len(run.HeatMaps[0].Cells))
	}
}

func TestEachLauncherMeasuresAndLeavesNothingWhenKilled(t *testing.T) {
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	testenv.Need(t, "mpirun.mpich", "mpich")
	s := newCluster(t, cluster.Options{Hosts: 2, Slurm: true})
	for _, launcher := range []string{"ssh", "mpirun.openmpi", "mpirun.mpich", "srun"} {
		if run := s.start("--launcher", launcher, "--budget", "1ns").expect(0, nil); len(run.HeatMaps[0].Cells) != 2 {
			t.Errorf("%s: %+v", launcher, run.HeatMaps)
		}
		r := s.start("--launcher", launcher, "--device", "eth0", "--duration", "10m")
		for len(servers(s)) == 0 {
			if r.ended() {
				t.Fatalf("%s: %s", launcher, r.output)
			}
		}
		s.must(r.cmd.Process.Kill())
		s.expectIdle()
	}
}

func TestAnotherVersionOnOneHostStopsTheRunFirst(t *testing.T) {
	s := newCluster(t, cluster.Options{Hosts: 4})
	replace := func(host int, program, with string) {
		if out := s.Hosts[host].Run(t, "/", nil, "mount", "--bind", with, testenv.Bin(t, program)); out.Code != 0 {
			t.Fatal(out)
		}
	}
	replace(1, "wiregauge-engine", s.write("old", "#!/bin/sh\necho wiregauge-engine 0.9\n"))
	replace(2, "wiregauge", "/dev/null")
	s.start().expect(3, map[string]string{"node1": "in version 0.9, but", "node2": "node2 has no wiregauge"})
	if s.rounds() > 0 {
		t.Error("pairs were run")
	}
	s.expectIdle()
}
