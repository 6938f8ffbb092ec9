package mpi_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
)

func shipped(name string) string { return filepath.Join(testenv.Root(), "ci/suites", name) }

// spreadsOverNodes has the library's own launcher find the allocation's nodes.
func (l library) spreadsOverNodes(t *testing.T, c *cluster.Cluster) {
	dir := t.TempDir()
	suite := filepath.Join(dir, "suite.yaml")
	if err := os.WriteFile(suite, []byte("version: 1\ntests: [{name: sum, engine: {test: mpi_allreduce, nodes: 2, iterations: 1}}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"WIREGAUGE_MPIRUN=mpirun." + l.name, "WIREGAUGE_LOCK_DIR=" + dir}
	everyCaseIsMeasured(t, dir, c.Head.Run(t, dir, env, "salloc", "-N", "2", "-n", "4",
		testenv.Bin(t, "wiregauge"), "check", "--candidate", "/usr", "--budget", "100ms", "--suite", suite))
}

func TestOpenMPIAgainstMPICH(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	for _, l := range libraries {
		testenv.Need(t, "mpirun."+l.name, l.packages)
	}
	dir := t.TempDir()
	// However short the budget, a run makes one pair.
	out := testenv.Run(t, dir, []string{"WIREGAUGE_LOCK_DIR=" + dir}, testenv.Bin(t, "wiregauge"), "check", "--suite", shipped("mpi.yaml"),
		"--base", "/usr", "--base-env", "WIREGAUGE_MPIRUN=mpirun.openmpi", "--candidate", "/usr", "--candidate-env", "WIREGAUGE_MPIRUN=mpirun.mpich",
		"--filter", "^(latency/8|barrier|vector/pack/32)$", "--budget", "100ms", "--no-explain")
	var run struct {
		Cases []struct {
			ID               string
			Value, Reference float64
		}
	}
	text, err := os.ReadFile(filepath.Join(dir, "wiregauge-out/results.json"))
	if err != nil || json.Unmarshal(text, &run) != nil || len(run.Cases) != 3 {
		t.Fatal(err, out)
	}
	for _, c := range run.Cases {
		if c.Value <= 0 || c.Reference <= 0 {
			t.Errorf("%+v: %s", c, out)
		}
	}
	if !strings.Contains(out.Stdout, " Open MPI ") || !strings.Contains(out.Stdout, " MPICH ") {
		t.Error("the log does not name both libraries:", out)
	}
}
