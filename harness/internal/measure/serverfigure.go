package measure

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Where the client prints no figure, the server's counts. Data may still be on its way
// when the client ends, and the slower the build, the more of it. So the launch waits for
// the server's end. A server that serves for ever has none, and is known by its silence.

// firstSilence is how long a server that has printed a figure must go on in silence
// before it is taken to serve for ever.
const firstSilence = 2 * time.Second

// Habit is what a test's launches have shown of where its figure comes from. It keeps unlike
// figures apart, and spares later launches a long wait. Only one launch at a time may use it.
type Habit struct {
	client bool // the client has given a figure, so the server's no longer counts
	ends   bool // the server has ended by itself, so it is always waited for
	mute   bool // a whole time-out has passed without a figure
	// most is the most figures that any build's server has given at a size.
	most map[record.Size]int
	// silent holds the builds whose server has been seen to fall silent.
	silent map[buildAtSize]bool
}

// buildAtSize has a build's variables too, since two settings may share a prefix.
type buildAtSize struct {
	prefix, env string
	size        record.Size
}

// silence gives how long the server may print nothing after so many figures, before
// the launch is over. Zero means that only its end or the time-out will do.
func (h *Habit) silence(at buildAtSize, figures int) time.Duration {
	switch {
	case h.ends, figures < h.most[at.size], figures == 0 && (!h.mute || h.most != nil):
		return 0
	case h.silent[at]:
		return serverLinger
	}
	return firstSilence
}

// serverGave takes note of the figures that a server has printed.
func (h *Habit) serverGave(at buildAtSize, figures int, ended bool) {
	if h.most == nil {
		h.most, h.silent = make(map[record.Size]int), make(map[buildAtSize]bool)
	}
	h.most[at.size] = max(h.most[at.size], figures)
	h.ends, h.silent[at] = h.ends || ended, !ended
}

// liveOutput is what a server on this machine has printed so far.
type liveOutput struct {
	lock sync.Mutex
	text []byte
	grew chan struct{}
}

func (o *liveOutput) Write(b []byte) (int, error) {
	o.lock.Lock()
	defer o.lock.Unlock()
	if len(o.text) <= format.MaxBytes {
		o.text = append(o.text, b...)
	}
	select {
	case o.grew <- struct{}{}:
	default:
	}
	return len(b), nil
}

func (o *liveOutput) soFar() []byte {
	o.lock.Lock()
	defer o.lock.Unlock()
	return slices.Clip(o.text)
}

// awaitFigure waits until the only server has printed all that it will, and reads that.
func (l *inFlight) awaitFigure(ctx context.Context) {
	p, habit := l.servers[0], l.Habit
	at := buildAtSize{p.Job.Prefix, strings.Join(p.Job.Env, "\x00"), l.Read.Size}
	timeout := time.After(l.Timeout)
	for {
		// What it prints on being stopped may be of half a run, so that is not read.
		sofar := l.read(p, host.Exit{Exit: proc.Exit{Stdout: p.live.soFar()}, Argv: p.Job.Argv})
		figures := len(sofar.Records)
		var silent <-chan time.Time
		if wait := habit.silence(at, figures); wait > 0 {
			silent = time.After(wait)
		}
		select {
		case <-p.live.grew:
			continue
		case <-p.done:
			if p.printed = l.read(p, p.exit); p.printed.ok {
				habit.serverGave(at, len(p.printed.Records), true)
			}
		case <-silent:
			p.printed = sofar
			if figures > 0 {
				habit.serverGave(at, figures, false)
			}
		case <-timeout:
			l.late, l.figuresSoFar, habit.mute = p, figures, figures == 0
		case <-ctx.Done():
		}
		return
	}
}

// needsServersFigure reports whether the server's output is to be read in the client's place.
func (l *inFlight) needsServersFigure() bool {
	return l.client.printed.noFigure && len(l.servers) == 1 && !l.Habit.client
}
