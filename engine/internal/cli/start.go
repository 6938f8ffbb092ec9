package cli

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/internal/ranks"
	"github.com/wiregauge/wiregauge/engine/perf"
)

// start takes this process's part: both ends, the client, a rank or the server.
func (c *command) start(ctx context.Context) (int, error) {
	switch {
	case c.loopback && c.host != "":
		return exitUsage, usagef("-l runs both ends here, so it takes no server address, but got %q", c.host)
	case c.overMPI():
		return c.startMPI(ctx)
	case c.nodes != 0:
		return exitUsage, usagef("--nodes is for --driver mpi")
	case c.ranks != nil && !c.allToAll():
		return exitUsage, usagef("--ranks is for -t alltoall, and for --driver mpi")
	case c.allToAll() && (c.loopback || c.host != ""):
		return c.startAllToAll(ctx)
	case c.loopback || c.probeOnly && c.host == "":
		return c.lead(ctx, perf.Loopback)
	case c.host != "":
		address := net.JoinHostPort(strings.Trim(c.host, "[]"), strconv.Itoa(c.port))
		return c.lead(ctx, func(o perf.Options) (*perf.Session, error) { return perf.Dial(ctx, address, o) })
	case !c.portGiven: // with -p it is a server, though a launcher may have started it
		if job, err := ranks.Detect(); err != nil {
			return exitUnmeasured, err
		} else if job != nil {
			return c.runRank(ctx, job)
		}
	}
	return exitOK, c.serve(ctx)
}

func (c *command) serve(ctx context.Context) error {
	if c.test.Name != "" && !c.allToAll() && !c.batched() {
		// The client's test is the one that runs, but it would be refused too.
		if _, err := c.cases(); err != nil {
			return err
		}
	}
	network := "tcp"
	if c.options.IPv6 {
		network = "tcp6"
	}
	l, err := net.Listen(network, net.JoinHostPort(strings.Trim(c.listen, "[]"), strconv.Itoa(c.port)))
	if err != nil {
		return fmt.Errorf("%w; -p picks another port", err)
	}
	c.warn(fmt.Sprintf("waiting for a client on port %d", l.Addr().(*net.TCPAddr).Port))
	return perf.Serve(ctx, l, c.options)
}
