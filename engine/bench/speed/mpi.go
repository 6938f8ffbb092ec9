package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/mpirun"
	"github.com/wiregauge/wiregauge/engine/record"
)

// mpi is an installed MPI, and an osu_latency that loads it.
type mpi struct {
	prefix, launcher, osu string
}

func (b *bench) findMPIs(pairs []string) error {
	if len(pairs) == 0 {
		fmt.Println("No --mpi names an osu_latency, so MPI is left out.")
	}
	for _, pair := range pairs {
		prefix, osu, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("--mpi %s: write PREFIX=OSU_LATENCY", pair)
		}
		build, err := mpirun.Find(prefix)
		if err != nil {
			return err
		}
		b.mpis = append(b.mpis, mpi{prefix, build.Launcher, osu})
	}
	return nil
}

// mpiLatency compares the two programs' means over the same number of round trips.
func (b *bench) mpiLatency(d time.Duration) row {
	const iterations, warmup = "100000", "10000"
	r := row{name: "mpi driver, latency", unit: record.Seconds, target: 1.03, time: d}
	for _, m := range b.mpis {
		ours := b.ours("-t tag_lat --driver mpi", "-n", iterations, "-w", warmup, "--prefix", m.prefix)
		theirs := func() (float64, error) {
			rank := func(cpu string) []string {
				return []string{"-np", "1", "taskset", "-c", cpu, m.osu, "-m", "8:8", "-i", iterations, "-x", warmup}
			}
			out, err := launch(slices.Concat(
				[]string{"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", m.launcher, "--bind-to", "none"},
				rank(b.cpu(0)), []string{":"}, rank(b.cpu(1)))...)
			if err != nil {
				return 0, err
			}
			return readOSU(out)
		}
		r.matches = append(r.matches, match{m.prefix, latency.from(ours), theirs})
	}
	return r
}

// readOSU gives the last row's latency, in seconds. OSU rounds it to 10 ns unless it
// was compiled with a FLOAT_PRECISION above 2.
func readOSU(out string) (float64, error) {
	var size, microseconds float64
	fields := strings.Fields(out)
	if _, err := fmt.Sscan(strings.Join(fields[max(len(fields)-2, 0):], " "), &size, &microseconds); err != nil {
		return 0, fmt.Errorf("no result in %q", out)
	}
	return microseconds / 1e6, nil
}
