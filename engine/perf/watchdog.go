package perf

import (
	"errors"
	"sync/atomic"
	"time"
)

// watchdog notices a call into MPI that does not return. It looks once a second,
// since a timer for each call would wake a thread on a CPU that is being timed.
// A nil one watches nothing.
type watchdog struct {
	deadline atomic.Pointer[time.Time]
	done     chan struct{}
}

func startWatchdog(stuck func(error)) *watchdog {
	if stuck == nil {
		return nil
	}
	w := &watchdog{done: make(chan struct{})}
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-w.done:
				return
			case now := <-tick:
				if deadline := w.deadline.Load(); deadline != nil && now.After(*deadline) {
					stuck(errors.New("a call into MPI did not return; if it is only slow, raise --timeout"))
				}
			}
		}
	}()
	return w
}

// limit gives what follows so much time, until lift is called.
func (w *watchdog) limit(d time.Duration) (lift func()) {
	if w == nil {
		return func() {}
	}
	deadline := time.Now().Add(d)
	outer := w.deadline.Swap(&deadline)
	return func() { w.deadline.Store(outer) }
}

func (w *watchdog) stop() {
	if w != nil {
		close(w.done)
	}
}
