package ranks

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	openMPI = "mpirun.openmpi -q --oversubscribe "
	mpich   = "mpirun.mpich "
	putLat  = " wiregauge-engine -t put_lat --duration 5ms --json"
)

func startCluster(t *testing.T) *cluster.Cluster {
	t.Helper()
	testenv.Need(t, "mpirun.openmpi", "openmpi-bin")
	testenv.Need(t, "mpirun.mpich", "mpich")
	testenv.NeedTwoCPUs(t)
	bin := filepath.Dir(testenv.Bin(t, "wiregauge-engine"))
	return cluster.Start(t, cluster.Options{Hosts: 2, SSH: true, Slurm: true, Path: []string{bin}})
}

func primaries(t *testing.T, out testenv.Outcome) (found []record.Record) {
	t.Helper()
	for line := range strings.Lines(out.Stdout) {
		var r record.Record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%v: %v", err, out)
		}
		if r.Primary {
			found = append(found, r)
		}
	}
	return found
}

func TestLaunchers(t *testing.T) {
	c := startCluster(t)
	for _, tc := range []struct{ launcher, driver string }{
		{openMPI + "-np 2", "shm"},
		{openMPI + "-np 2 --host node0,node1", "tcp"},
		{openMPI + "-np 2 -x WIREGAUGE_PMIX=/no/libpmix.so", "shm"},
		{mpich + "-np 2", "shm"},
		{mpich + "-np 2 -hosts node0,node1", "tcp"},
		{"srun --mpi=pmi2 -N 1 -n 2", "shm"},
		{"srun --mpi=pmi2 -N 2", "tcp"},
		{"srun --mpi=pmix -N 1 -n 2", "shm"},
		{"srun --mpi=pmix -N 2", "tcp"},
		{"srun --mpi=none -N 1 -n 2", "shm"},
		{"srun --mpi=none -N 2", "tcp"},
		{"salloc -Q -N 2 " + openMPI + "-np 2 --map-by node", "tcp"},
		{"salloc -Q -N 2 " + mpich + "-np 2", "tcp"},
	} {
		t.Run(tc.launcher, func(t *testing.T) {
			out := c.Head.Run(t, "", nil, strings.Fields(tc.launcher+putLat)...)
			got := primaries(t, out)
			if out.Code != 0 || len(got) != 1 || got[0].Value <= 0 || got[0].Launch.Driver != tc.driver {
				t.Errorf("want one result over %s, got %v", tc.driver, out)
			}
		})
	}
	for _, tc := range []struct {
		command string
		code    int
		says    string
	}{
		{openMPI + "-np 1" + putLat, 2, "the job has one rank"},
		{mpich + "-np 1" + putLat, 2, "the job has one rank"},
		{"srun --mpi=none -n 1" + putLat, 2, "the job has one rank"},
		{"srun --mpi=pmi2 -N 2 -n 3" + putLat, 2, "the job has 3 ranks"},
		{"srun --mpi=none -N 2 wiregauge-engine -t put_lag", 2, "did you mean put_lat"},
		{mpich + "-np 2 wiregauge-engine", 2, "no test is named"},
		{mpich + "-np 1" + putLat + " --connect-timeout 200ms : -np 1 sleep 2", 3, "not all 2 ranks of the job started"},
	} {
		t.Run(tc.command, func(t *testing.T) {
			out := c.Head.Run(t, "", nil, strings.Fields(tc.command)...)
			// A launcher mixes in the status of the ranks that it kills.
			wrongCode := out.Code == 0 || tc.code == 2 && out.Code != 2
			if wrongCode || !strings.Contains(out.Stderr, tc.says) || strings.Count(out.Stderr, "wiregauge-engine:") != 1 {
				t.Errorf("want exit %d and one message with %q, got %v", tc.code, tc.says, out)
			}
		})
	}
	t.Run("without PMIx on two hosts", func(t *testing.T) {
		out := c.Head.Run(t, "", nil, strings.Fields(openMPI+"--host node0,node1 -x WIREGAUGE_PMIX=/no/libpmix.so"+putLat)...)
		if out.Code != 3 || !strings.Contains(out.Stderr, "install libpmix2") {
			t.Error(out)
		}
	})
	t.Run("binding", func(t *testing.T) { testBinding(t, c) })
	if left := c.Leftovers(); left != nil {
		t.Errorf("still running: %q", left)
	}
}

// testBinding binds the ranks against the order that the engine would choose.
func testBinding(t *testing.T, c *cluster.Cluster) {
	var own unix.CPUSet
	if err := unix.SchedGetaffinity(0, &own); err != nil || !own.IsSet(0) || !own.IsSet(1) {
		t.Skip("needs CPUs 0 and 1")
	}
	job := c.Head.Command("", strings.Fields(mpich+"-np 2 -bind-to user:1,0 wiregauge-engine -t put_lat --duration 1m -v")...)
	rows, _ := job.StdoutPipe()
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = job.Process.Signal(syscall.SIGTERM); _ = job.Wait() }()
	defer time.AfterFunc(time.Minute, func() { rows.Close() }).Stop()
	if _, err := rows.Read(make([]byte, 1)); err != nil {
		t.Fatalf("the test did not start: %v", err)
	}
	var seen []string
	for _, p := range c.Head.Processes() {
		if p.Args[0] == "wiregauge-engine" {
			seen = append(seen, placesOf(t, p.PID)...)
		}
	}
	slices.Sort(seen)
	if got, want := slices.Compact(seen), []string{"rank 0 on 1", "rank 1 on 0"}; !slices.Equal(got, want) {
		t.Errorf("threads are placed as %q, want %q", got, want)
	}
}

func placesOf(t *testing.T, pid int) (places []string) {
	t.Helper()
	field := func(path, label, end string) string {
		text, _ := os.ReadFile(path)
		_, rest, _ := strings.Cut(string(text), label)
		value, _, _ := strings.Cut(rest, end)
		return value
	}
	rank := field(fmt.Sprintf("/proc/%d/environ", pid), "PMI_RANK=", "\x00")
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, status := range threads {
		places = append(places, "rank "+rank+" on "+field(status, "Cpus_allowed_list:\t", "\n"))
	}
	return places
}

func TestEngineLinksNoMPI(t *testing.T) {
	program, err := elf.Open(testenv.Bin(t, "wiregauge-engine"))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	libraries, err := program.ImportedLibraries()
	if all := strings.Join(libraries, " "); err != nil || strings.Contains(all, "mpi") || strings.Contains(all, "pmi") {
		t.Errorf("it links %s, %v", all, err)
	}
}
