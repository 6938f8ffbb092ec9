package perf

import (
	"cmp"
	"errors"
	"net"

	"github.com/wiregauge/wiregauge/engine/internal/group"
)

// A collective has more than two ends. Each further rank follows the leader just as
// the peer does, and knows of no other; only the leader's part differs.

// admit makes followers of the further ranks.
func (s *Session) admit(conns []net.Conn) error {
	for _, conn := range conns {
		rank, err := meet(conn, true, s.Options)
		if err != nil {
			return err
		}
		s.ranks = append(s.ranks, rank)
		if err := rank.Exchange(s.seat, new(seat)); err != nil {
			return err
		}
	}
	return nil
}

func (e *end) everyone() []*group.Peer { return append([]*group.Peer{e.peer}, e.ranks...) }

// announce sends a request to those who have a part in it.
func (s *Session) announce(r request) error {
	err := s.peer.Send(r)
	if r.Test == nil {
		return err
	}
	if kind, _ := findKind(r.Test.Name); kind.op.Collective() {
		test := *r.Test
		test.Probe = false // which is between two ends
		for _, rank := range s.ranks {
			err = cmp.Or(err, rank.Send(request{Test: &test}))
		}
	}
	return err
}

// withEach does something with each other end of the test, until that fails.
func (t *trial) withEach(do func(*group.Peer) error) error {
	err := do(t.peer)
	for i := 0; err == nil && t.kind.op.Collective() && i < len(t.ranks); i++ {
		err = do(t.ranks[i])
	}
	return err
}

func (t *trial) tell(v any) error {
	return t.withEach(func(peer *group.Peer) error { return peer.Send(v) })
}

// agree gives the peer's addresses, or the reason that some end cannot go on. In a
// collective, a second pass tells every rank of what the leader heard from any.
func (t *trial) agree(outcome error, addresses ...[]byte) (theirs [][]byte, err error) {
	if !t.kind.op.Collective() {
		return agree(t.peer, outcome, addresses...)
	}
	for range 2 {
		heard := outcome
		if err := t.withEach(func(peer *group.Peer) (err error) {
			if theirs, err = agree(peer, outcome, addresses...); errors.Is(err, ErrBroken) {
				return err
			}
			heard = cmp.Or(heard, err)
			return nil
		}); err != nil {
			return nil, err
		}
		outcome = heard
	}
	return theirs, stepOf(outcome).err("")
}
