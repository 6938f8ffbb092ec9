package measure

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

const (
	// serverLinger is how long a server has to end by itself after the figure is in.
	// One that serves for ever is then stopped.
	serverLinger = 100 * time.Millisecond
	// clientLinger is how long a client has to notice that its server failed.
	clientLinger = time.Second
)

// Part is the client or a server of a launch: a program, and the host that runs it.
type Part struct {
	Host *host.Host
	Job  host.Job
}

// Spec is a launch.
type Spec struct {
	Servers []Part
	Client  Part
	// Timeout is for the servers to listen, and then again for the client to end.
	Timeout time.Duration
	// Read says how to read the client's output or, if that has no figure, the server's.
	Read format.Options
	// Habit, if set, is shared by the launches of one test.
	Habit *Habit
	// Barrier, if set, is called once, when the servers listen or have failed. The
	// client starts when it returns, so that many launches can start together.
	Barrier func()
}

// EngineOutput says how to read the engine.
var EngineOutput = format.Options{Format: "wiregauge"}

// ServerPort stands, in the client's job, for the port that a server was given.
func ServerPort(server int) string { return "\x00server " + strconv.Itoa(server) + "\x00" }

// Output is what a launch gave. After a failure it holds what there is.
type Output struct {
	format.Output
	Client  host.Exit
	Servers []host.Exit
	// ServerSaid is what an only server on this machine printed before it was stopped.
	ServerSaid []byte
}

// Run makes one launch: it starts the servers and then the client, and reads the
// figures. Every benchmark goes through it, and all its programs have
// ended when it returns.
func Run(ctx context.Context, spec Spec) (Output, *proc.Failure) {
	spec.Habit = cmp.Or(spec.Habit, new(Habit))
	l := &inFlight{Spec: spec, ended: make(chan *running, len(spec.Servers)+1)}
	ready := l.startServers(ctx)
	if spec.Barrier != nil {
		spec.Barrier()
	}
	if ready {
		l.runClient(ctx)
	}
	var r Output
	for _, p := range l.servers {
		if p.live != nil {
			r.ServerSaid = p.live.soFar()
		}
		p.stop()
	}
	for _, p := range l.servers {
		<-p.done
		r.Servers = append(r.Servers, p.exit)
	}
	if l.client != nil {
		r.Client = l.client.exit
	}
	failure := l.conclude(ctx, &r)
	return r, failure
}

// inFlight is a launch in progress.
type inFlight struct {
	Spec
	servers []*running
	client  *running
	ended   chan *running
	// late is the process that the time-out was for, and first the server that
	// failed before anything else ended.
	late, first *running
	// figuresSoFar is how many a server had printed when its time ran out.
	figuresSoFar int
}

// running is a Part that has been started.
type running struct {
	Part
	stop        context.CancelFunc
	ready, done chan struct{}
	port        int
	exit        host.Exit
	live        *liveOutput // of a launch's only server
	printed     printed     // of the client, and of a server that had to give the figure
}

func (l *inFlight) start(ctx context.Context, end Part) *running {
	p := &running{Part: end, ready: make(chan struct{}), done: make(chan struct{})}
	if end.Job.Serves && len(l.Servers) == 1 {
		p.live = &liveOutput{grew: make(chan struct{}, 1)}
		end.Job.Copy = p.live
	}
	ctx, p.stop = context.WithCancel(ctx)
	go func() {
		defer p.stop()
		p.exit = end.Host.Run(ctx, end.Job, func(port int) {
			p.port = port
			close(p.ready)
		})
		close(p.done)
		l.ended <- p
	}()
	return p
}

// startServers reports whether all of them listen.
func (l *inFlight) startServers(ctx context.Context) bool {
	for _, end := range l.Servers {
		end.Job.Serves, end.Job.Timeout = true, 2*l.Timeout
		l.servers = append(l.servers, l.start(ctx, end))
	}
	timeout := time.After(l.Timeout)
	for _, p := range l.servers {
		for waiting := true; waiting; {
			select {
			case <-p.ready:
				waiting = false
			case other := <-l.ended:
				if other.exit.Failure != nil {
					l.first = other
					return false
				}
			case <-timeout:
				l.late = p
				return false
			case <-ctx.Done():
				return false
			}
		}
	}
	return true
}

func (l *inFlight) runClient(ctx context.Context) {
	end := l.Client
	end.Job.Timeout = l.Timeout
	for i, p := range l.servers {
		end.Job = end.Job.Fill(ServerPort(i), strconv.Itoa(p.port))
	}
	l.client = l.start(ctx, end)
	for limit := time.After(l.Timeout); ; {
		select {
		case p := <-l.ended:
			if p == l.client {
				if p.printed = l.read(p, p.exit); l.needsServersFigure() {
					l.awaitFigure(ctx)
				} else {
					l.letServersEnd()
				}
				return
			}
			if p.exit.Failure != nil && l.first == nil {
				l.first, limit = p, time.After(clientLinger)
			}
		case <-limit:
			if l.first == nil {
				l.late = l.client
			}
			l.client.stop()
		}
	}
}

func (l *inFlight) letServersEnd() {
	var lingering sync.WaitGroup
	for _, p := range l.servers {
		lingering.Go(func() {
			select {
			case <-p.done:
			case <-time.After(serverLinger):
			}
		})
	}
	lingering.Wait()
}

// name words a process for a message.
func (l *inFlight) name(p *running) string {
	switch program := p.Job.Name(); {
	case p == l.client:
		return program
	case len(l.servers) > 1:
		return "the rank on " + p.Host.Name
	case p.Host.Name != "":
		return fmt.Sprintf("the server %s on %s", program, p.Host.Name)
	default:
		return "the server " + program
	}
}
