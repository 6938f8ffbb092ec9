package perf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// A test is run in rounds of at most roundTime. Between two, with the clock
// stopped, the ends hear from each other, progress is reported, and under Verify
// the buffers are checked and filled again.
const (
	roundTime   = time.Second
	warmupTime  = 100 * time.Millisecond
	warmupCount = 10_000
)

// order is the leader's plan for a round. One with no Counts ends the timed part.
type order struct {
	Counts  []uint64 // the most operations, for each lane
	Time    time.Duration
	Warmup  native.Limit
	Checked bool
	Untimed bool
}

// effort is operations and the time that they took.
type effort struct {
	Operations uint64
	Seconds    float64
}

// account is what an end that started operations says at the end of a round.
type account struct {
	Sent []uint64 // ever, for each lane
	effort
}

// flow is the effort of this end, and in both directions at once, the peer's.
type flow [2]effort

func (f flow) plus(g flow) flow {
	for i := range f {
		f[i] = effort{f[i].Operations + g[i].Operations, f[i].Seconds + g[i].Seconds}
	}
	return f
}

// totals is the flow of the whole timed part, and of the time since the last report.
type totals struct {
	overall, recent flow
}

func (t *trial) each(n uint64) []uint64 { return slices.Repeat([]uint64{n}, len(t.lanes)) }

func (t *trial) timedPart() (totals, error) {
	if t.peer.Leader {
		total, err := t.leadRounds()
		if err == nil {
			err = t.peer.Send(order{})
		}
		return total, err
	}
	for {
		var o order
		// The leader may be blocked in writing its report.
		if err := t.peer.Await(&o); err != nil || len(o.Counts) == 0 {
			return totals{}, err
		}
		if len(o.Counts) != len(t.lanes) || o.Time > roundTime || o.Warmup.Time > roundTime ||
			o.Time < 0 || o.Warmup.Time < 0 || o.Checked && slices.Max(o.Counts) > t.lanes[0].Checkable() {
			return totals{}, errors.New("the peer asked for an impossible round")
		}
		if _, err := t.round(o); err != nil {
			return totals{}, err
		}
	}
}

func (t *Test) limits() (warmup, timed native.Limit) {
	timed = native.Limit{Count: uint64(t.Iterations), Time: cmp.Or(t.Duration, math.MaxInt64)}
	warmup = native.Limit{Count: math.MaxUint64, Time: min(timed.Time/4, warmupTime)}
	switch {
	case t.Iterations == 0 && t.Duration > 0:
		timed.Count = math.MaxUint64
	case t.Iterations == 0:
		timed.Count = 1_000_000
		fallthrough
	default:
		warmup.Count = min(max(timed.Count/10, 1), warmupCount)
	}
	if t.Warmup != 0 {
		warmup = native.Limit{Count: uint64(max(t.Warmup, 0)), Time: warmupTime}
	}
	return warmup, timed
}

func (t *trial) leadRounds() (total totals, err error) {
	warmup, limit := t.test.limits()
	next := order{Warmup: warmup, Checked: t.test.Verify}
	most := uint64(math.MaxUint64)
	if t.test.Verify {
		most, next.Warmup = t.lanes[0].Checkable(), native.Limit{}
		if warmup.Count > 0 {
			_, err = t.order(order{Counts: t.each(min(most, warmup.Count)), Time: warmup.Time, Checked: true, Untimed: true})
		}
	}
	began := time.Now()
	reported := began
	for left := limit.Time; err == nil && left > 0; next.Warmup.Count = 0 {
		next.Counts, next.Time = nil, min(left, roundTime)
		for _, l := range t.lanes {
			next.Counts = append(next.Counts, min(limit.Count-l.timed, most))
		}
		if slices.Max(next.Counts) == 0 {
			break
		}
		if time.Since(reported) >= roundTime {
			t.report(total, t.figures().percentile, false)
			total.recent, reported = flow{}, time.Now()
		}
		var f flow
		f, err = t.order(next)
		total = totals{total.overall.plus(f), total.recent.plus(f)}
		switch {
		case t.test.Verify:
			left = limit.Time - time.Since(began)
		case limit.Count == math.MaxUint64:
			left -= max(next.Time, seconds(f[0].Seconds))
		default:
			left -= seconds(f[0].Seconds)
		}
	}
	return total, err
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (t *trial) order(o order) (flow, error) {
	if err := t.peer.Send(o); err != nil {
		return flow{}, err
	}
	return t.round(o)
}

// round is this end's part in one round.
func (t *trial) round(o order) (f flow, err error) {
	drives := t.peer.Leader || t.test.Bidirectional
	serves := !t.peer.Leader || t.test.Bidirectional
	if o.Checked {
		t.fill(o, drives, serves)
	}
	if err := t.peer.Barrier(); err != nil {
		return f, err
	}
	if drives {
		if f[0], err = t.drive(o); err != nil {
			return f, err
		}
	}
	if serves {
		f[1], err = t.serve(o)
	}
	return f, err
}

// fill prepares the messages that will leave this end, whichever end starts them.
func (t *trial) fill(o order, drives, serves bool) {
	asked := t.kind.pingPong && serves || t.kind.op == native.Get
	for i, l := range t.lanes {
		span := native.Span{First: l.Sent()}
		if asked {
			span.First = l.peerSent
		}
		if asked && serves || !asked && drives {
			span.Count = o.Counts[i]
		}
		l.Fill(span)
	}
}

func (t *trial) drive(o order) (effort, error) {
	own := account{Sent: make([]uint64, len(t.lanes))}
	spans := make([]native.Span, len(t.lanes))
	work, err := t.inLanes(o, func(i int, l *lane) (w native.Work, err error) {
		spans[i].First = l.Sent()
		if o.Counts[i] > 0 {
			w, err = l.Drive(o.Warmup, native.Limit{Count: o.Counts[i], Time: o.Time}, t.patience())
		}
		own.Sent[i], spans[i].Count = l.Sent(), w.Operations
		if o.Untimed {
			l.Reset()
		} else {
			l.timed += w.Operations
		}
		return w, err
	})
	if err != nil {
		return effort{}, err
	}
	own.effort = effort{work.Operations, work.Seconds()}
	if err := t.peer.Send(own); err != nil {
		return effort{}, err
	}
	for i, l := range t.lanes {
		if o.Checked {
			t.fault(l.CheckSent(spans[i]))
		}
	}
	return own.effort, nil
}

func (t *trial) serve(o order) (effort, error) {
	// A passive target sees nothing move for the whole round.
	patience := t.patience() + o.Warmup.Time + o.Time
	if _, err := t.inLanes(o, func(_ int, l *lane) (native.Work, error) { return l.Serve(patience) }); err != nil {
		return effort{}, err
	}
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
		surplus, err := l.Drain(l.peerSent, patience)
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

// inLanes runs f for every lane at once, each on its thread, and adds up the work.
func (t *trial) inLanes(o order, f func(int, *lane) (native.Work, error)) (sum native.Work, err error) {
	works, errs := make([]native.Work, len(t.lanes)), make([]error, len(t.lanes))
	var others sync.WaitGroup
	for i := 1; i < len(t.lanes); i++ {
		others.Go(func() {
			onCPU(t.seat.cpu(i), func() { works[i], errs[i] = f(i, t.lanes[i]) })
		})
	}
	works[0], errs[0] = f(0, t.lanes[0])
	others.Wait()
	for _, w := range works {
		sum = sum.Plus(w)
	}
	if !o.Untimed {
		t.tally.ContextSwitches += sum.ContextSwitches
	}
	return sum, t.explain(cmp.Or(errs...))
}
