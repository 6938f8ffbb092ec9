package agent

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

const (
	// firstPatience holds until the harness has named its own.
	firstPatience = 2 * time.Minute
	// unseenListener is how long a live server may take to listen before it is
	// taken to wait in some way that cannot be seen, such as RDMA CM.
	unseenListener = 3 * time.Second
	// maxStream bounds what is passed on of each of a job's streams.
	maxStream = 64 << 10
)

type server struct {
	sending sync.Mutex
	out     io.Writer

	mu    sync.Mutex
	stops map[int]context.CancelFunc // by job
	ports map[int]bool               // given to servers that are still running
}

// Serve is the agent. It returns when in ends or falls silent, or ctx ends,
// and leaves nothing running.
func Serve(ctx context.Context, in io.Reader, out io.Writer) {
	// Dying of a write to a lost harness would leave the children behind.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	s := &server{out: out, stops: make(map[int]context.CancelFunc), ports: make(map[int]bool)}
	ctx, quit := context.WithCancel(ctx)
	defer launch.Sweep()
	go s.listen(ctx, in, quit)
	<-ctx.Done()
	// Jobs end with ctx. One that is stuck in a write to the harness, or in the
	// kernel, must not keep the agent.
	for deadline := time.Now().Add(2 * time.Second); s.busy() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *server) listen(ctx context.Context, in io.Reader, quit func()) {
	defer quit()
	patience := firstPatience
	silence := time.AfterFunc(patience, quit)
	for lines := bufio.NewScanner(in); lines.Scan(); silence.Reset(patience) {
		r, ok := read[request](lines.Bytes())
		if r.Patience > 0 {
			patience = r.Patience
		}
		switch {
		case !ok:
		case r.Query != nil:
			go func() { s.send(reply{ID: r.ID, Description: describe(ctx, *r.Query)}) }()
		case r.Start != nil:
			s.start(ctx, r.ID, *r.Start)
		case r.Stop:
			s.stop(r.ID)
		default:
			s.send(reply{})
		}
	}
}

// send drops its error: if the harness is gone, the input ends too.
func (s *server) send(r reply) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = write(s.out, r)
}

func (s *server) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.stops) > 0
}

func (s *server) start(ctx context.Context, id int, job Job) {
	ctx, stop := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops[id] = stop
	go func() {
		outcome := s.run(ctx, id, job)
		s.stop(id)
		exit := &Exit{Stdout: ends(outcome.Stdout), Stderr: ends(outcome.Stderr)}
		if outcome.Err != nil {
			exit.Error = outcome.Err.Error()
		}
		s.mu.Lock()
		delete(s.stops, id)
		s.mu.Unlock()
		s.send(reply{ID: id, Exit: exit})
	}()
}

func (s *server) stop(id int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop, ok := s.stops[id]; ok {
		stop()
	}
}

func (s *server) run(ctx context.Context, id int, job Job) launch.Outcome {
	spec := launch.Spec{Argv: job.Argv, Env: job.Env, CPUs: job.CPUs}
	if !job.Serves {
		return launch.Run(ctx, spec)
	}
	port, err := s.takePort(job.FirstPort)
	if err != nil {
		return launch.Outcome{Err: err}
	}
	defer s.returnPort(port)
	for i, arg := range spec.Argv {
		spec.Argv[i] = strings.ReplaceAll(arg, Placeholder, strconv.Itoa(port))
	}
	p, err := launch.Start(ctx, spec)
	if err != nil {
		return launch.Outcome{Err: err}
	}
	waiting, cancel := context.WithTimeout(ctx, unseenListener)
	defer cancel()
	go func() {
		<-p.Done()
		cancel()
	}()
	_ = p.WaitReady(waiting, port) // a server that failed says why in its outcome
	select {
	case <-p.Done():
		if p.Wait().Err != nil {
			return p.Wait()
		}
	default:
	}
	s.send(reply{ID: id, Port: port})
	return p.Wait()
}

// takePort finds a port that is free, and that no other job is about to open.
func (s *server) takePort(first int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for try := 0; try < 1000 && first+try <= math.MaxUint16; try++ {
		address := new(net.TCPAddr)
		if first > 0 {
			address.Port = first + try
		}
		var l *net.TCPListener
		if l, err = net.ListenTCP("tcp", address); err != nil {
			continue
		}
		port := int(l.Addr().(*net.TCPAddr).AddrPort().Port())
		l.Close()
		if !s.ports[port] {
			s.ports[port] = true
			return port, nil
		}
	}
	return 0, fmt.Errorf("no free port from %d: %w", first, cmp.Or(err, error(syscall.EADDRINUSE)))
}

func (s *server) returnPort(port int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ports, port)
}

// ends keeps the start and the end of a long stream.
func ends(stream []byte) string {
	if len(stream) <= maxStream {
		return string(stream)
	}
	return string(stream[:maxStream/2]) + "\n...\n" + string(stream[len(stream)-maxStream/2:])
}
