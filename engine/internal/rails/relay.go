package rails

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/group"
)

// star carries what ranks say to each other: rank 0 has a connection to each
// of the others, and passes everything on.
type star struct {
	leader    *group.Peer   // at the other ranks
	followers []*group.Peer // at rank 0, where rank r is at r-1
	patience  time.Duration // for the slowest rank's part in a step
}

// errStopped ends a follower's part when some rank is in trouble, which rank 0 reports.
var errStopped = errors.New("the test was stopped")

type note[T any] struct {
	Value   T
	Trouble *trouble `json:",omitempty"`
}

// relay is one step that all ranks take together. Each gives a value, or the
// error that it met instead. At rank 0, route turns all the values into an
// answer for each rank. If any rank had an error, all get one.
func relay[In, Out any](s *star, mine In, failure error, route func([]In) ([]Out, error)) (Out, error) {
	var answer note[Out]
	if s.leader != nil {
		if err := s.leader.Send(note[In]{mine, troubleOf(failure)}); err != nil {
			return answer.Value, err
		}
		err := receive(s.leader, &answer, 2*s.patience)
		if err == nil && answer.Trouble != nil {
			err = errStopped
		}
		return answer.Value, err
	}
	var answers []Out
	values, err := collect(s, mine, failure)
	if err == nil {
		answers, err = route(values)
	}
	for i, follower := range s.followers {
		if answer.Trouble = troubleOf(err); err == nil {
			answer.Value = answers[i+1]
		}
		_ = follower.Send(answer) // the next step finds a rank that has gone
	}
	if err != nil {
		return answer.Value, err
	}
	return answers[0], nil
}

// collect hears every rank out. One that is lost is named first, since the
// complaints of its partner are only symptoms.
func collect[T any](s *star, mine T, failure error) ([]T, error) {
	values := []T{mine}
	var lost, complaint error
	if failure != nil {
		complaint = fmt.Errorf("rank 0: %w", failure)
	}
	deadline := time.Now().Add(s.patience)
	for i, follower := range s.followers {
		var n note[T]
		if err := receive(follower, &n, max(time.Until(deadline).Round(time.Second), time.Second)); err != nil {
			lost = cmp.Or(lost, fmt.Errorf("rank %d at %s: %w", i+1, follower.PeerHost, err))
		} else if n.Trouble != nil {
			n.Trouble.Text = group.Printable(n.Trouble.Text)
			complaint = cmp.Or(complaint, fmt.Errorf("rank %d at %s: %w", i+1, follower.PeerHost, n.Trouble))
		}
		values = append(values, n.Value)
	}
	return values, cmp.Or(lost, complaint)
}

func receive[T any](peer *group.Peer, n *note[T], limit time.Duration) error {
	usual := peer.Timeout
	defer func() { peer.Timeout = usual }()
	peer.Timeout = limit
	return peer.Recv(n)
}

// anyRank is a barrier that also tells whether any rank gave true.
func anyRank(s *star, mine bool, failure error) (bool, error) {
	return relay(s, mine, failure, func(all []bool) ([]bool, error) {
		return slices.Repeat([]bool{slices.Contains(all, true)}, len(all)), nil
	})
}
