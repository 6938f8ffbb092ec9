package perf

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wiregauge/wiregauge/engine/internal/group"
	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// account is what an end that started operations says when they are complete.
// Its arrival ends the peer's serving.
type account struct {
	Sent []uint64 // ever, for each lane
	effort
}

func (t *trial) drives() bool { return t.peer.Leader || t.test.Bidirectional }
func (t *trial) serves() bool { return !t.peer.Leader || t.test.Bidirectional }

// round is this end's part in one round.
func (t *trial) round(o order) (f flow, err error) {
	if o.Checked {
		t.fill(o)
	}
	if err := t.withEach((*group.Peer).Barrier); err != nil {
		return f, err
	}
	run := func() error {
		defer t.watchdog.limit(t.patience() + o.Warmup.Time + o.Time)()
		return t.runLanes(o)
	}
	if o.Untimed {
		err = run()
	} else {
		err = t.tally.Usage.during(run)
	}
	if err != nil {
		return f, t.explain(err)
	}
	for _, l := range t.lanes {
		if o.Untimed {
			l.Reset()
		} else {
			l.timed += l.drove.Operations
			t.tally.ContextSwitches += l.drove.ContextSwitches + l.served.ContextSwitches
		}
		if o.Checked {
			t.fault(l.CheckSent(native.Span{First: l.Sent() - l.drove.Operations, Count: l.drove.Operations}))
		}
	}
	f[0] = t.effort()
	if t.serves() {
		f[1], err = t.settle(o)
	}
	return f, err
}

// fill prepares the messages that will leave this end, whichever end starts them.
func (t *trial) fill(o order) {
	asked := (t.kind.pingPong || t.kind.op.Shared()) && t.serves() || t.kind.op == native.Get
	for i, l := range t.lanes {
		span := native.Span{First: l.Sent()}
		if asked {
			span.First = l.peerSent
		}
		if asked && t.serves() || !asked && t.drives() {
			span.Count = o.Counts[i]
		}
		l.Fill(span)
	}
}

// runLanes runs every lane at once, each on its thread. A lane that is done with
// its own operations serves at once, since the peer's lane may need it to finish.
func (t *trial) runLanes(o order) error {
	var driven atomic.Int32
	run := func(i int) (err error) {
		l := t.lanes[i]
		l.drove, l.served = native.Work{}, native.Work{}
		if t.drives() && o.Counts[i] > 0 {
			l.drove, err = l.Drive(o.Warmup, native.Limit{Count: o.Counts[i], Time: o.Time}, t.patience())
		}
		l.sent = l.Sent()
		if err == nil && t.drives() && int(driven.Add(1)) == len(t.lanes) {
			err = t.sendAccount()
		}
		if err == nil && t.serves() {
			// A passive target sees nothing move for the whole round.
			l.served, err = l.Serve(t.patience() + o.Warmup.Time + o.Time)
		}
		return err
	}
	errs := make([]error, len(t.lanes))
	var others sync.WaitGroup
	for i := 1; i < len(t.lanes); i++ {
		others.Go(func() { onCPU(t.seat.cpu(i), func() { errs[i] = run(i) }) })
	}
	errs[0] = run(0)
	others.Wait()
	return cmp.Or(errs...)
}

func (t *trial) effort() effort {
	var sum native.Work
	for _, l := range t.lanes {
		sum = sum.Plus(l.drove)
	}
	return effort{sum.Operations, sum.Seconds()}
}

func (t *trial) sendAccount() error {
	own := account{effort: t.effort()}
	for _, l := range t.lanes {
		own.Sent = append(own.Sent, l.sent)
	}
	return t.tell(own)
}

// settle reads the peer's account, and holds what has arrived against it.
func (t *trial) settle(o order) (effort, error) {
	var theirs account
	if err := t.peer.Recv(&theirs); err != nil {
		return effort{}, err
	}
	if len(theirs.Sent) != len(t.lanes) {
		return effort{}, fmt.Errorf("the peer accounted for %d threads of %d", len(theirs.Sent), len(t.lanes))
	}
	for i, l := range t.lanes {
		span := native.Span{First: l.peerSent, Count: theirs.Sent[i] - l.peerSent}
		if o.Checked && span.Count > o.Counts[i] {
			return effort{}, fmt.Errorf("the peer sent %d messages in a round of %d", span.Count, o.Counts[i])
		}
		l.peerSent = theirs.Sent[i]
		surplus, err := l.Drain(l.peerSent, t.patience())
		if err != nil {
			return effort{}, fmt.Errorf("waiting for the last of %d messages: %w", l.peerSent, t.explain(err))
		}
		if surplus > 0 {
			t.fault(fmt.Sprintf("%d more messages arrived than the %d that were sent", surplus, l.peerSent))
		}
		if o.Checked {
			t.fault(l.CheckReceived(span))
		}
	}
	return theirs.effort, nil
}

func (t *trial) fault(what string) { t.tally.Fault = cmp.Or(t.tally.Fault, what) }
