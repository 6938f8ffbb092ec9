package measure

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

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

// Habit is what a test's launches have shown of a server that has to give the figure. It
// spares the later ones a long wait. Only one launch at a time may use it.
type Habit struct {
	ends bool // it has ended by itself, so it is always waited for
	// figures is how many it prints before it falls silent, by the build's prefix.
	figures map[string]int
	mute    bool // a whole time-out has passed without a figure
}

// silence gives how long the server may print nothing after so many figures, before
// the launch is over. Zero means that only its end or the time-out will do.
func (h *Habit) silence(prefix string, figures int) time.Duration {
	usual, known := h.figures[prefix]
	switch {
	case h.ends, figures == 0 && (!h.mute || h.figures != nil):
		return 0
	case known && figures >= usual:
		return serverLinger
	}
	return firstSilence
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
	p, habit := l.servers[0], cmp.Or(l.Habit, new(Habit))
	timeout := time.After(l.Timeout)
	for {
		// What it prints on being stopped may be of half a run, so that is not read.
		sofar := l.read(p, host.Exit{Exit: proc.Exit{Stdout: p.live.soFar()}, Argv: p.Job.Argv})
		figures := len(sofar.Records)
		var silent <-chan time.Time
		if wait := habit.silence(p.Job.Prefix, figures); wait > 0 {
			silent = time.After(wait)
		}
		select {
		case <-p.live.grew:
			continue
		case <-p.done:
			p.printed = l.read(p, p.exit)
			habit.ends = habit.ends || p.printed.ok
		case <-silent:
			p.printed = sofar
			if figures > 0 {
				habit.fellSilent(p.Job.Prefix, figures)
			}
		case <-timeout:
			l.late, habit.mute = p, figures == 0
		case <-ctx.Done():
		}
		return
	}
}

func (h *Habit) fellSilent(prefix string, figures int) {
	if h.figures == nil {
		h.figures = make(map[string]int)
	}
	h.figures[prefix] = max(h.figures[prefix], figures)
}
