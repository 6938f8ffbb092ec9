package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/internal/mpirun"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/internal/ranks"
	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

// overMPI reports whether some case needs an MPI job. Cases that cannot be read are refused later.
func (c *command) overMPI() bool {
	if c.probeOnly || c.allToAll() {
		return false
	}
	cases, _ := c.cases()
	return slices.ContainsFunc(cases, func(tc testCase) bool { return tc.test.OverMPI() })
}

// startMPI has the build's launcher start this command line again, once for each rank.
// A process that a launcher has started is such a rank.
func (c *command) startMPI(ctx context.Context) (int, error) {
	cases, err := c.cases()
	if err != nil {
		return exitUsage, err
	}
	if c.mpiLibrary != "" {
		return c.runMPIRank(ctx, c.mpiLibrary)
	}
	if err := c.checkMPIJob(); err != nil {
		return exitUsage, err
	}
	build, err := mpirun.Find(c.options.Prefix)
	switch {
	case errors.Is(err, mpirun.ErrNone):
		return c.skipAll(cases, err.Error())
	case err != nil:
		return exitUnmeasured, err
	case !c.loopback && c.nodes == 0:
		return c.runMPIRank(ctx, build.Library)
	}
	if have, _ := strconv.Atoi(os.Getenv("SLURM_JOB_NUM_NODES")); have < c.nodes {
		return c.skipAll(cases, fmt.Sprintf("needs a Slurm allocation of %d nodes, as from salloc -N %[1]d, and has %d", c.nodes, have))
	}
	self, err := os.Executable()
	if err != nil {
		return exitUnmeasured, err
	}
	job := mpirun.Job{
		Argv:  slices.Concat([]string{self, "--mpi-library", build.Library}, c.args),
		Ranks: c.mpiRanks(), Nodes: c.nodes, Patience: cmp.Or(c.options.Timeout, perf.DefaultTimeout),
	}
	if c.loopback {
		cpus, err := perf.LoopbackCPUs(c.options)
		if err != nil {
			return exitUsage, err
		}
		job.Crowded = crowded(job.Ranks, cpus)
	}
	return build.Run(ctx, job, c.stdout, c.stderr)
}

// crowded is false for two ranks on one CPU, which are skipped as any two ends are.
func crowded(ranks int, cpus []int) bool { return ranks > max(len(cpus), 2) }

func (c *command) mpiRanks() int {
	if c.ranks != nil {
		return *c.ranks
	}
	return max(2, c.nodes)
}

func (c *command) checkMPIJob() error {
	switch n, starts := c.mpiRanks(), c.loopback || c.nodes != 0; {
	case c.host != "" || c.portGiven:
		return usagef("the mpi driver has no server and no client; give -l, or --nodes in a Slurm allocation")
	case c.loopback && c.nodes != 0:
		return usagef("-l keeps the ranks on this host, and --nodes spreads them; choose one")
	case c.nodes < 0:
		return usagef("--nodes is at least 1, not %d", c.nodes)
	case n < 2 || n > native.MaxRanks:
		return usagef("an MPI job has from 2 to %d ranks, not %d", native.MaxRanks, n)
	case c.nodes > 0 && n%c.nodes != 0:
		return usagef("%d ranks cannot be shared equally among %d nodes", n, c.nodes)
	case !starts && !ranks.Launched():
		return usagef("give -l to start the MPI job on this host, or --nodes in a Slurm allocation; or start the engine with mpirun or srun")
	case !starts && c.ranks != nil:
		return usagef("the launcher has set the number of ranks; leave out --ranks")
	}
	return nil
}

// skipAll reports every case as skipped, for want of a job to run it in.
func (c *command) skipAll(cases []testCase, reason string) (int, error) {
	out := c.newOutput(cases)
	for _, tc := range cases {
		records := tc.without(record.Skipped, reason)
		out.begin(tc)
		c.note(tc, records)
		if err := out.end(records); err != nil {
			return exitUnmeasured, err
		}
	}
	return exitUnmeasured, nil
}

// runMPIRank takes this process's part in the job. Rank 0 leads, and its peer is the last.
// It returns only with an error.
func (c *command) runMPIRank(ctx context.Context, library string) (int, error) {
	runtime.LockOSThread() // for good: MPI is promised one thread
	if c.mpiLibrary != "" {
		var err error
		if c.options.CPUs, err = perf.LoopbackCPUs(c.options); err != nil {
			return exitUsage, err
		}
		c.pinEarly()
	}
	all, limit := c.options.CPUs, cmp.Or(c.options.ConnectTimeout, meetTimeout)
	late := time.AfterFunc(limit, func() {
		c.giveUp(fmt.Errorf("MPI did not start in %v; if it is only slow, raise --connect-timeout", limit))
	})
	mpi, err := native.StartMPI(library)
	if err != nil {
		return exitUnmeasured, err
	}
	if err := c.checkMPISize(mpi, library); err != nil {
		mpi.Exit(c.tellStarter(exitUsage, err))
	}
	if len(all) > 0 {
		c.options.CPUs, c.options.Crowded = []int{c.cpuOf(mpi.Rank, mpi.Size, all)}, crowded(mpi.Size/max(c.nodes, 1), all)
	}
	job := ranks.OfMPI(mpi)
	job.Local = c.loopback
	conns, err := job.Meet(ctx, c.options.Token)
	if late.Stop(); err != nil {
		return exitUnmeasured, err
	}
	// A rank that fails leaves MPI unfinished, and the launcher then ends the others.
	if mpi.Rank > 0 {
		_ = unix.Dup2(unix.Stderr, unix.Stdout) // what a library prints must not mix with the results
		c.options.Log = nil
		if err := perf.Follow(ctx, conns[0], c.options); err != nil {
			return exitUnmeasured, fmt.Errorf("rank %d: %w", mpi.Rank, err)
		}
		mpi.Exit(exitOK)
	}
	if c.options.Stuck = c.giveUp; c.options.Crowded {
		c.warn(fmt.Sprintf("the ranks take turns on %d CPUs, so the collectives' figures show the scheduler too", len(all)))
	}
	last := len(conns) - 1
	status, err := c.lead(ctx, func(o perf.Options) (*perf.Session, error) { return perf.Lead(conns[last], o, conns[:last]...) })
	if errors.Is(err, perf.ErrBroken) {
		c.giveUp(err)
	}
	mpi.Exit(c.tellStarter(status, err))
	return exitOK, nil // not reached
}

// tellStarter gives the job's result to the engine that started it, if one did, and gives
// this rank's own exit status.
func (c *command) tellStarter(status int, err error) int {
	if status = c.conclude(status, err); c.mpiLibrary == "" {
		return status
	}
	mpirun.ReportStatus(c.stderr, status)
	return exitOK
}

// cpuOf deals the CPUs to the ranks, so that the two ends of a test get the first two.
// Neighbouring nodes start from different CPUs, in case they are one machine.
func (c *command) cpuOf(rank, size int, cpus []int) int {
	switch each := max(size/max(c.nodes, 1), 1); {
	case c.nodes > 1:
		return cpus[(rank%each+rank/each%2)%len(cpus)]
	case rank == 0:
		return cpus[0]
	case rank == size-1:
		return cpus[1%len(cpus)]
	}
	return cpus[(rank+1)%len(cpus)]
}

// pinEarly pins a rank before MPI starts, so that the library's queues are in its CPU's memory.
func (c *command) pinEarly() {
	if rank, err := strconv.Atoi(cmp.Or(os.Getenv("OMPI_COMM_WORLD_RANK"), os.Getenv("PMI_RANK"))); err == nil && rank >= 0 && len(c.options.CPUs) > 0 {
		var only unix.CPUSet
		only.Set(c.cpuOf(rank, c.mpiRanks(), c.options.CPUs))
		_ = unix.SchedSetaffinity(0, &only) // each test pins it again
	}
}

func (c *command) checkMPISize(mpi native.MPI, library string) error {
	switch {
	case mpi.Size == 1:
		return usagef("%s sees a job of one rank, and a test needs two; if more were started, the launcher is not this library's: "+
			"check --prefix, $%s and srun's --mpi", library, mpirun.LauncherVariable)
	case mpi.Size > native.MaxRanks:
		return usagef("an MPI job has from 2 to %d ranks, not %d", native.MaxRanks, mpi.Size)
	}
	return nil
}

// giveUp ends a process that cannot leave MPI in good order, so that the launcher ends the others.
func (c *command) giveUp(err error) {
	os.Exit(cmp.Or(c.tellStarter(c.seen.status(), err), exitUnmeasured))
}
