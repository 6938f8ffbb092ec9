package perf

import (
	"errors"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// reference is this end's part in the reference probe.
type reference struct {
	*native.Probe
	end *end
}

// newReference leaves out the ping-pong where the ends have no two CPUs with
// memory in common.
func (e *end) newReference() (*reference, error) {
	r := &reference{new(native.Probe), e}
	if !e.peer.SameHost || e.seat.shared {
		return r, nil
	}
	var address []byte
	var outcome error
	if e.peer.Leader {
		address, outcome = r.Share(e.peer.Key)
	}
	theirs, err := agree(e.peer, outcome, address)
	if err == nil {
		if !e.peer.Leader && len(theirs) == 1 {
			outcome = r.Join(e.peer.Key, theirs[0])
		}
		_, err = agree(e.peer, outcome)
	}
	if err != nil {
		r.Close()
	}
	if errors.As(err, new(skip)) {
		err = nil
	}
	return r, err
}

// take gives an empty reading for a nil reference.
func (r *reference) take() (record.Probe, error) {
	if r == nil {
		return record.Probe{}, nil
	}
	peer := r.end.peer
	reading, err := r.Take(peer.Leader, peer.FD(), peer.Timeout)
	return reading, r.end.explain(err)
}

func (e *end) probeOnly() ([]record.Record, error) {
	r, err := e.newReference()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	reading, err := r.take()
	if err == nil {
		err = e.peer.Barrier()
	}
	if err != nil {
		return nil, broken(err)
	}
	launch := newLaunch("", catalog.OneStretchMethod)
	launch.ProbeVersion, launch.Before = native.ProbeVersion, reading
	value := reading.PingPong
	if value == 0 {
		value = reading.Socket
	}
	return []record.Record{{
		Format: record.Format, Test: "probe", Metric: record.Latency, Unit: record.Seconds,
		Value: value, Primary: true, Launch: launch,
	}}, nil
}
