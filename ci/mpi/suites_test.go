// Package mpi_test runs the shipped MPI suites on Open MPI and MPICH, under
// mpirun and Slurm. The benchmarks are stand-ins, unless $WIREGAUGE_MPI names a
// folder with the prefixes openmpi and mpich, made as docs/stacks.md says.
package mpi_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
)

type library struct{ name, packages, slurmPlugin string }

var libraries = []library{{"openmpi", "libopenmpi-dev", "pmix"}, {"mpich", "libmpich-dev", "pmi2"}}

func (l library) prefix(t *testing.T) string {
	t.Helper()
	if dir := os.Getenv("WIREGAUGE_MPI"); dir != "" {
		return filepath.Join(dir, l.name)
	}
	const script = `mkdir bin
"$1" -Wall -Wextra -Werror -o bin/IMB-MPI1 "$3"
for name in latency bw allreduce; do cp bin/IMB-MPI1 bin/osu_$name; done
printf '#!/bin/sh\nexec %s "$@"\n' "$2" >bin/mpirun
chmod +x bin/mpirun`
	prefix := t.TempDir()
	out := testenv.Run(t, prefix, nil, "sh", "-ec", script, "sh", testenv.Need(t, "mpicc."+l.name, l.packages),
		testenv.Need(t, "mpirun."+l.name, l.packages), filepath.Join(testenv.Root(), "ci/mpi/testdata/standin.c"))
	if out.Code != 0 {
		testenv.Missing(t, "needs "+l.packages+": "+out.Stderr)
	}
	return prefix
}

func TestSuites(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	c := cluster.Start(t, cluster.Options{Hosts: 2, Slurm: true})
	// The two nodes share their CPUs, so real benchmarks would spin on the same one.
	nodes := "2"
	if os.Getenv("WIREGAUGE_MPI") != "" {
		nodes = "1"
	}
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, l := range libraries {
		t.Run(l.name+"/mpi-slurm", func(t *testing.T) { l.spreadsOverNodes(t, c) })
		prefix := l.prefix(t)
		for _, test := range []string{
			"imb", "osu/latency", "osu/bw", "osu/allreduce",
			"imb-srun", "osu-srun/latency", "osu-srun/bw", "osu-srun/allreduce",
		} {
			t.Run(l.name+"/"+test, func(t *testing.T) {
				suite, _, _ := strings.Cut(test, "/")
				// However short the budget, a run launches its first test.
				argv := []string{
					testenv.Bin(t, "wiregauge"), "check", "--candidate", prefix, "--budget", "100ms", "--filter", "^" + test,
					"--suite", filepath.Join(testenv.Root(), "ci/suites", suite+".yaml"),
				}
				if strings.HasSuffix(suite, "-srun") {
					// The variable is what sbatch --export=NONE leaves for srun.
					argv = append([]string{"salloc", "-N", nodes, "-n", "2", "env", "SLURM_EXPORT_ENV=NONE"}, argv...)
				}
				dir := t.TempDir()
				env := []string{"SLURM_MPI_TYPE=" + l.slurmPlugin, "WIREGAUGE_LOCK_DIR=" + dir, "STANDIN_FIFO=" + fifo}
				everyCaseIsMeasured(t, dir, c.Head.Run(t, dir, env, argv...))
			})
		}
	}
}

func everyCaseIsMeasured(t *testing.T, dir string, out testenv.Outcome) {
	t.Helper()
	var run struct {
		Cases []struct {
			ID, Verdict string
			Value       float64
		}
	}
	text, err := os.ReadFile(filepath.Join(dir, "wiregauge-out/results.json"))
	if err != nil || json.Unmarshal(text, &run) != nil || len(run.Cases) == 0 {
		t.Fatal(err, out)
	}
	for _, c := range run.Cases {
		if c.Verdict != "no-baseline" || c.Value <= 0 {
			t.Fatalf("%+v: %s", c, out)
		}
	}
}
