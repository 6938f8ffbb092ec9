package perf

import (
	"errors"
	"reflect"

	"golang.org/x/sys/unix"
)

// Starting a library such as UCP takes many times as long as a sliced test. So
// such a test leaves its lane open, and the next takes it over if only the size
// differs.

// kept is a test that is over, and whose lane is still open.
type kept struct {
	*trial
	thread int // a library may insist on the one that opened the lane
}

var errNothingKept = errors.New("no lane was kept for this test")

// keep takes over the lane of a test that went well, where it could serve again.
func (t *trial) keep() {
	if t.test.sliced() && len(t.lanes) == 1 && t.lanes[0].Resizable() && t.tally.Fault == "" {
		last := *t
		t.kept, t.lanes = &kept{&last, unix.Gettid()}, nil
	}
}

// reuse reports whether both ends could go on with the last test's lane.
// Otherwise neither has it any longer.
func (t *trial) reuse() (bool, error) {
	defer t.dropKept()
	if !t.test.sliced() {
		return false, nil
	}
	if _, err := t.agree(t.resizeKept()); errors.Is(err, ErrBroken) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	t.lanes, t.kept = t.kept.lanes, nil
	return true, nil
}

func (t *trial) resizeKept() error {
	if t.kept == nil || t.kept.thread != unix.Gettid() {
		return errNothingKept
	}
	last := t.kept.test
	last.Size, last.Pieces = t.test.Size, t.test.Pieces
	if !reflect.DeepEqual(last, t.test) || t.test.Check() != nil {
		return errNothingKept
	}
	t.driver = t.kept.driver
	p := t.params()
	if err := t.obstacle(p); err != nil {
		return err
	}
	return t.kept.lanes[0].Resize(p)
}

func (e *end) dropKept() {
	if e.kept != nil {
		e.kept.close()
		e.kept = nil
	}
}
