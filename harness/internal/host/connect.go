package host

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

const (
	// A job's time-out may be short; reaching a host, or giving one up for
	// dead, must not be.
	leastDial     = 20 * time.Second
	leastPatience = 5 * time.Second
	// farewell is how long an agent has to end its jobs and exit by itself.
	farewell = 2500 * time.Millisecond
)

// bootstrap runs the harness's own path if the host has it, and else the one on
// PATH. The agent gets a session of its own, so that a launcher cannot kill it
// before it has ended its children.
const (
	bootstrap = `[ -x "$1" ] || set -- wiregauge; command -v "$1" >/dev/null || { echo ` + absent + `; exit; }; ` +
		`exec 3<&0; setsid "$1" fabric agent <&3 3<&- & wait $!`
	absent = "wiregauge-is-absent"
)

// Dialer says how to reach hosts.
type Dialer struct {
	Launcher *Remote
	Query    Query
	// Timeout is how long a host may be silent before it is given up.
	Timeout time.Duration
}

// Connect starts an agent on each host, and asks it the query. A host that
// cannot be reached is no error: it is Lost. Each must be closed.
func (d Dialer) Connect(ctx context.Context, names []string) []*Host {
	hosts, gpuDoubt := make([]*Host, len(names)), d.Launcher.gpuDoubt()
	for i, name := range names {
		hosts[i] = &Host{Name: name, Address: d.Launcher.Address(name), line: here{}, gpuDoubt: gpuDoubt}
	}
	if d.Launcher.Local() {
		about := describe(ctx, d.Query)
		for _, h := range hosts {
			h.About = about
		}
		return hosts
	}
	together := 1
	// Two hosts save little by sharing a step, and the death of one would end it.
	if d.Launcher.HasSteps() && len(hosts) > 2 {
		together = maxStep
	}
	d.dialInGroups(ctx, hosts, together)
	return hosts
}

func (d Dialer) dialInGroups(ctx context.Context, hosts []*Host, size int) {
	var dials sync.WaitGroup
	for group := range slices.Chunk(hosts, size) {
		dials.Go(func() {
			if len(group) > 1 && ctx.Err() == nil {
				d.dialStep(ctx, group)
				return
			}
			for _, h := range group {
				d.greet(ctx, h, d.dial(ctx, h.Name))
			}
		})
	}
	dials.Wait()
}

// CloseAll closes hosts at once. Some may be nil.
func CloseAll(hosts []*Host) {
	var closing sync.WaitGroup
	for _, h := range hosts {
		if h != nil {
			closing.Go(h.Close)
		}
	}
	closing.Wait()
}

func (d Dialer) dialLimit() time.Duration { return max(d.Timeout, leastDial) }
func (d Dialer) patience() time.Duration  { return max(d.Timeout, leastPatience) }

// greet puts h behind c, and asks it the query.
func (d Dialer) greet(ctx context.Context, h *Host, c *conn) {
	ctx, cancel := context.WithTimeoutCause(ctx, d.dialLimit(), fmt.Errorf("no answer in %v", d.dialLimit()))
	defer cancel()
	h.line = c
	about, err := h.Describe(ctx, d.Query)
	switch {
	case err != nil:
		c.lose(unreachable(err.Error(), ""))
	case about.Protocol != protocol:
		c.lose(&Loss{OtherRelease: true, Cause: fmt.Sprintf("has another build of wiregauge (version %s); install this one there", about.Version)})
	default:
		h.About = about
		return
	}
	c.close()
}

func agentCommand() []string {
	self, _ := os.Executable() // without it, the one on PATH runs
	return []string{"sh", "-c", bootstrap, "sh", self}
}

// dial starts one agent, and talks to it through the launcher.
func (d Dialer) dial(ctx context.Context, name string) *conn {
	stdin, input, err := os.Pipe()
	c := newConn(input, d.patience())
	if err != nil {
		c.lose(unreachable(err.Error(), ""))
		return c
	}
	defer stdin.Close()
	// The reader comes first: a launcher that is stopped just as it arrives
	// cannot end while its output is unread.
	output, stdout := io.Pipe()
	chatter := make(chan []byte, 1)
	go func() {
		chatter <- c.receive(output)
		output.Close()
	}()
	process, loss := d.Launcher.Start(ctx, name, proc.Spec{Argv: agentCommand(), Stdin: stdin, Watch: stdout}, d.dialLimit())
	if loss != nil {
		stdout.Close()
		c.lose(loss)
		return c
	}
	c.hangUp = func(answering bool) { dismiss(process, answering) }
	go func() {
		exit := process.Wait()
		stdout.Close()
		said := string(<-chatter) + string(exit.Stderr)
		loss := &Loss{Cause: "was lost: " + gist(said, exit), Output: said, NoAgent: c.heard.Load() == nil}
		if strings.Contains(said, absent) {
			loss.Cause = "has no wiregauge, neither at this one's path nor on PATH"
		} else if loss.NoAgent {
			loss.Cause = "cannot run wiregauge: " + gist(said, exit)
		}
		c.lose(loss)
	}()
	return c
}

// dismiss ends a launcher whose agents have been told to go.
func dismiss(launcher *proc.Process, answering bool) {
	if answering {
		select {
		case <-launcher.Done():
		case <-time.After(farewell):
		}
	}
	launcher.Stop()
}
