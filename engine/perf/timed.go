package perf

import (
	"cmp"
	"errors"
	"math"
	"slices"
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

// timedPart gives the leader its measurement.
func (t *trial) timedPart() (m measurement, err error) {
	switch {
	case !t.peer.Leader:
		return m, t.followRounds()
	case t.test.sliced():
		m, err = t.leadSlices()
	default:
		var total totals
		total, err = t.leadRounds(t.test.limits())
		m = t.measurement(total)
	}
	if err != nil {
		return m, err
	}
	t.takeLastTurn()
	return m, t.tell(order{})
}

func (t *trial) followRounds() error {
	for {
		var o order
		// The leader may be blocked in writing its report.
		if err := t.peer.Await(&o); err != nil || len(o.Counts) == 0 {
			return err
		}
		if len(o.Counts) != len(t.lanes) || o.Time > roundTime || o.Warmup.Time > roundTime ||
			o.Time < 0 || o.Warmup.Time < 0 || o.Checked && slices.Max(o.Counts) > t.lanes[0].Checkable() {
			return errors.New("the peer asked for an impossible round")
		}
		if _, err := t.round(o); err != nil {
			return err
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

func (t *trial) leadRounds(warmup, limit native.Limit) (total totals, err error) {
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
			t.report(t.measurement(total), false)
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
	if err := t.tell(o); err != nil {
		return flow{}, err
	}
	return t.round(o)
}
