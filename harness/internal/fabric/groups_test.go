package fabric_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestACollectiveNamesTheOneThrottledHostOfFour(t *testing.T) {
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	s := newCluster(t, cluster.Options{Hosts: 4})
	program := filepath.Join(s.dir, "allreduce")
	if out := testenv.Run(t, ".", nil, "mpicc.openmpi", "-Wall", "-Wextra", "-Werror", "-o", program, "testdata/allreduce.c"); out.Code != 0 {
		testenv.Missing(t, "needs libopenmpi-dev: "+out.Stderr)
	}
	s.must(s.Hosts[2].Throttle(throttled / 10))
	// The ranks share this machine's few CPUs, so they must not spin, and a healthy group's time varies much.
	run := s.launch("--threshold", "90%", "--", "mpirun.openmpi", "-np", "{count}", "--host", "{hosts}", "--bind-to", "none",
		"--mca", "pml", "ob1", "--mca", "osc", "pt2pt", "--mca", "coll", "basic,tuned,libnbc", "--mca", "btl", "tcp,self", "--mca", "mpi_yield_when_idle", "1", program,
	).expect(1, map[string]string{"node2": "a group with node2 takes "})
	if c := caseOf(run, "node2"); c.ID != "fabric/groups/allreduce/262144" || !strings.Contains(c.Again, "node2") {
		t.Errorf("%+v", c)
	}
	if list := s.read("wiregauge-out/drain.txt"); !strings.HasPrefix(list, "node2 wiregauge: a group with node2") || strings.Count(list, "\n") != 1 {
		t.Error(list)
	}
	s.expectIdle()
}

// collective prints a sweep as OSU does. Its largest size is slow with n3, and it fails with n6.
const collective = `#!/bin/sh
[ "$(wc -l <"$1")" = "$2" ] || exit 9
! grep -qx n6 "$1" || { echo "ssh: connect to host n6 port 22: No route to host" >&2; exit 255; }
grep -qx n3 "$1" && time=400.00 || time=100.00
printf '# OSU MPI Allreduce Latency Test v7.4\n# Size       Avg Latency(us)\n4 2.00\n1048576 %s\n' $time
`

func TestGroupsTellSlowHostsFromDeadOnes(t *testing.T) {
	s := newLocal(t, "n[0-2]\nadmin@n3\nn[4-15]\n")
	command := []string{"--", s.write("collective", collective), "{hostfile}", "{count}"}
	run := s.launch(append([]string{"--group-size", "3"}, command...)...).
		expect(1, map[string]string{"admin@n3": "takes 4.00 times as long", "n6": "every group with n6 fails"})
	if run.Count()[result.Pass] != 14 || len(run.Fabric.Drain) != 2 || run.Fabric.Drain[0].Host != "n3" {
		t.Errorf("%v, %v", run.Count(), run.Fabric.Drain)
	}
	if out := testenv.Run(t, s.dir, nil, "sh", "-c", caseOf(run, "admin@n3").Again); !strings.Contains(out.Stdout, "400.00") {
		t.Errorf("the command to run it again: %v", out)
	}
	s.launch(append([]string{"--group-size", "3", "--size", "4"}, command...)...).expect(3, map[string]string{"n6": "fails"})
	s.launch("--", "echo", "{hosts}").expect(3, map[string]string{"fleet": "every group fails"})
	if list := s.read("wiregauge-out/drain.txt"); list != "" {
		t.Errorf("a command that never works would drain %s", list)
	}
}
