package perf

import "github.com/wiregauge/wiregauge/engine/internal/turns"

// A test's steps, for a session that takes turns with another. Both set up at
// once, then each has the CPUs to itself for a probe or a slice at a time, and
// both close at once. One may have fewer slices than the other, so the steps
// after the slices have fixed numbers.
const (
	lastProbeStep = 1 << 16
	closingStep   = lastProbeStep + 1
	stepsPerTest  = 1 << 17
)

func (e *end) meetPartner() {
	if e.Turns == "" {
		return
	}
	// The partner's own ends give up on each other before this is over.
	if e.partner = turns.Meet(e.Turns, e.FirstTurn, e.peer.Timeout, 4*e.peer.Timeout); e.partner == nil {
		e.log("no other launch came to take turns as %q, so this one measures alone", e.Turns)
	}
}

func (t *trial) shareTurn(step uint64) {
	t.step = step
	t.partner.Share(t.runs*stepsPerTest + t.step)
}

func (t *trial) takeTurn() {
	t.step++
	t.partner.Take(t.runs*stepsPerTest + t.step)
}

// holding waits for the partner, and holds the followers back meanwhile. They would
// spin, or take a leader that waits for a partner which hangs to be dead.
func (t *trial) holding(wait func()) error {
	wait()
	switch {
	case !t.test.sliced():
		return nil
	case t.peer.Leader:
		return t.tell(true)
	}
	return t.peer.Await(new(bool))
}

func (t *trial) takeLastTurn() {
	t.step = lastProbeStep - 1
	t.takeTurn()
}
