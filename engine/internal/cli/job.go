package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/ranks"
	"github.com/wiregauge/wiregauge/engine/perf"
)

// meetTimeout allows for a launcher that starts some ranks long after others.
const meetTimeout = time.Minute

// runRank takes this process's part in an MPI or Slurm job. Rank 0 leads, and
// alone prints and sets the exit status: a launcher may kill every rank as soon
// as one fails, before the reason is out.
func (c *command) runRank(ctx context.Context, job *ranks.Job) (int, error) {
	if err := c.checkRanks(job.Size); err != nil {
		if left := job.Leave(); job.Rank > 0 {
			return exitOK, left
		}
		return exitUsage, err
	}
	limit := cmp.Or(c.options.ConnectTimeout, meetTimeout)
	meeting, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %v (--connect-timeout)", limit))
	defer cancel()
	conns, err := job.Meet(meeting, c.options.Token)
	if err != nil {
		return exitUnmeasured, errors.Join(err, job.Leave())
	}
	if job.Rank == 0 {
		return c.leadJob(ctx, conns)
	}
	c.options.Log = nil
	if c.batched() {
		c.options.Device, c.options.DriverOptions = "", nil // a line may name its own
	}
	if err := perf.Follow(ctx, conns[0], c.options); err != nil {
		return exitUnmeasured, fmt.Errorf("rank %d: %w", job.Rank, err)
	}
	return exitOK, nil
}

func (c *command) checkRanks(size int) error {
	switch {
	case size == 1:
		return usagef("the job has one rank, and a test needs two: start it with mpirun -np 2 or srun -n 2; " +
			"or give -l to run both ends in this rank, or -p PORT to make it a server")
	case size > 2 && !c.allToAll():
		return usagef("the job has %d ranks, and every test but %s takes two", size, perf.AllToAllName)
	}
	return nil
}

func (c *command) leadJob(ctx context.Context, conns []net.Conn) (int, error) {
	opened := 0
	open := func(o perf.Options) (*perf.Session, error) {
		opened++
		return perf.Lead(conns[opened-1], o)
	}
	// Where a mistake ends this rank early, the others are dismissed in good order.
	defer func() {
		for opened < len(conns) {
			if session, err := open(c.options); err == nil {
				session.Close()
			}
		}
	}()
	if c.allToAll() {
		return c.leadAllToAll(ctx, len(conns)+1, open)
	}
	return c.lead(ctx, open)
}
