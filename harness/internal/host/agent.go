package host

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

const (
	// firstPatience holds until the harness has named its own.
	firstPatience = 2 * time.Minute
	// lastWait is how long an agent that is leaving waits for its jobs. One that
	// is stuck in a write to the harness, or in the kernel, must not keep it.
	lastWait = 2 * time.Second
)

type agent struct {
	sending sync.Mutex
	out     io.Writer
	stops   sync.Map // a context.CancelFunc for each request in progress
}

// Serve is the agent. It returns when in ends or falls silent, or ctx ends,
// and leaves nothing running.
func Serve(ctx context.Context, in io.Reader, out io.Writer) {
	// A write to a lost harness must not end the agent before its jobs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &agent{out: out}
	ctx, quit := context.WithCancel(ctx)
	defer proc.Sweep()
	go a.listen(ctx, in, quit)
	<-ctx.Done()
	for deadline := time.Now().Add(lastWait); a.busy() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (a *agent) listen(ctx context.Context, in io.Reader, quit func()) {
	defer quit()
	patience := firstPatience
	silence := time.AfterFunc(patience, quit)
	for line := range lines(in) {
		r, ok := read[request](line)
		patience = cmp.Or(r.Patience, patience)
		silence.Reset(patience)
		switch {
		case !ok:
		case r.CallBack != nil:
			silence.Stop()
			if socket, err := r.CallBack.dial(); err == nil {
				a.out = socket
				a.listen(ctx, socket, quit)
			}
			return
		case r.Query != nil, r.Start != nil, r.Lock != nil:
			a.begin(ctx, r)
		case r.Stop:
			if stop, ok := a.stops.Load(r.ID); ok {
				stop.(context.CancelFunc)()
			}
		default:
			a.send(reply{})
		}
	}
}

func (a *agent) begin(ctx context.Context, r request) {
	ctx, stop := context.WithCancel(ctx)
	a.stops.Store(r.ID, stop)
	go func() {
		defer stop()
		last := here{}.do(ctx, r, func(e event) { a.send(reply{ID: r.ID, Event: &e}) })
		last.ID = r.ID
		a.stops.Delete(r.ID)
		a.send(last)
	}()
}

// send drops its error: if the harness is gone, the input ends too.
func (a *agent) send(r reply) {
	a.sending.Lock()
	defer a.sending.Unlock()
	_ = write(a.out, r)
}

func (a *agent) busy() bool {
	for range a.stops.Range {
		return true
	}
	return false
}
