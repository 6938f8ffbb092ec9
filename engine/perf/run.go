package perf

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/group"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// trial is one test under way, at one end.
type trial struct {
	*end
	test   Test
	kind   Kind
	driver native.Driver
	rails  native.RailParams
	lanes  []*lane
	tally  tally
	step   uint64 // of taking turns
}

// lane is one thread's endpoint.
type lane struct {
	*native.Endpoint
	drove, served native.Work // in the last round
	timed         uint64      // operations started here that count
	sent          uint64      // Sent, for other threads to read while this one serves
	peerSent      uint64      // operations that the peer has ever started
}

// tally is what each end has to say when the test is over.
type tally struct {
	Fault           string `json:",omitempty"` // the first thing that was wrong
	ContextSwitches int64
	Steal           float64
	Usage           usage
	PeakMemory      int64

	busy float64 // CPUs, in a sum of tallies
}

// run is both ends' part in a test. Only the leader gets records.
func (e *end) run(test Test) ([]record.Record, error) {
	t := &trial{end: e, test: test}
	defer test.restMonitor()()
	defer t.close()
	t.kind, _ = findKind(test.Name)
	e.runs++
	t.shareTurn(0)
	reused, err := t.reuse()
	if e.runs > 1 {
		resetPeakMemory()
	}
	if err == nil && !reused {
		err = t.connect()
	}
	var records []record.Record
	if err == nil && test.Count {
		records, err = t.count()
	}
	if reason := skip(""); errors.As(err, &reason) {
		return t.verdict(record.Skipped, string(reason)), nil
	} else if err != nil || test.Count {
		return records, err
	}
	if test.sliced() && !reused {
		copyCode(t.driver.Libraries())
	}
	records, err = t.measure()
	if err == nil {
		t.keep()
	}
	return records, broken(err)
}

func (t *trial) close() {
	for _, l := range t.lanes {
		l.Close()
	}
}

// measure takes the timed part between the two probes, and then checks the data.
func (t *trial) measure() ([]record.Record, error) {
	var probe *reference
	var conditions record.Conditions
	var err error
	if t.test.Probe {
		if probe, err = t.newReference(); err != nil {
			return nil, err
		}
		defer probe.Close()
	}
	if err := t.holding(t.takeTurn); err != nil {
		return nil, err
	}
	stolen := t.seat.stolen(len(t.lanes))
	if conditions.Before, err = probe.take(); err != nil {
		return nil, err
	}
	m, err := t.timedPart()
	if err != nil {
		return nil, err
	}
	if conditions.After, err = probe.take(); err != nil {
		return nil, err
	}
	t.tally.Steal = t.seat.stolen(len(t.lanes)) - stolen
	t.tally.PeakMemory = peakMemory()

	if !t.test.Verify && !t.driver.NoData {
		if _, err := t.round(order{Counts: t.each(1), Time: roundTime, Checked: true, Untimed: true}); err != nil {
			return nil, err
		}
	}
	// The turn lasts through the check, whose ends spin.
	if err := t.holding(func() { t.shareTurn(closingStep) }); err != nil {
		return nil, err
	}
	theirs, err := t.tallies()
	if err != nil || !t.peer.Leader {
		return nil, err
	}
	if fault := cmp.Or(t.tally.Fault, group.Printable(theirs.Fault)); fault != "" {
		return t.verdict(record.Corrupt, fault), nil
	}
	conditions.ContextSwitches = t.tally.ContextSwitches + theirs.ContextSwitches
	conditions.Steal = t.tally.Steal
	if !t.seat.shared {
		conditions.Steal += theirs.Steal
	}
	t.report(m, true)
	m.busy, m.peakMemory = t.tally.Usage.busy()+theirs.busy, t.tally.PeakMemory+theirs.PeakMemory
	return t.records(m, conditions), nil
}

// tallies gives what the other ends have to say, added up.
func (t *trial) tallies() (sum tally, err error) {
	err = t.withEach(func(peer *group.Peer) error {
		var theirs tally
		err := peer.Exchange(t.tally, &theirs)
		sum.Fault = cmp.Or(sum.Fault, theirs.Fault)
		sum.ContextSwitches += theirs.ContextSwitches
		sum.PeakMemory += max(theirs.PeakMemory, 0)
		sum.Steal, sum.busy = sum.Steal+theirs.Steal, sum.busy+theirs.Usage.busy()
		return err
	})
	return sum, err
}

// patience is how long a loop waits while nothing moves. A driver may show no
// sign of a message until all of it is there, so a large one gets longer.
func (t *trial) patience() time.Duration {
	const slowestLink = 10 << 20 // bytes a second
	return t.peer.Timeout + time.Duration(t.test.Bytes()/slowestLink)*time.Second
}

// explain turns a loop's status into what the user should hear.
func (e *end) explain(err error) error {
	switch {
	case errors.Is(err, native.ErrHangup):
		return e.peer.Lost()
	case errors.Is(err, native.ErrStalled):
		return fmt.Errorf("nothing came from the peer for %v; if it is only slow, raise --timeout", e.peer.Timeout)
	}
	return err
}
