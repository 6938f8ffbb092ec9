package rails

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// link is a rank's endpoint to one partner, for one size. A rank that rests
// this round has a nil one, and takes the same steps.
type link struct {
	*native.Endpoint
	partner int
	size    int64
	// bell stands in for the endpoint's control connection: a byte written to
	// its second end brings the endpoint out of Serve.
	bell [2]int
}

// exchange has every pair of a round put all the iterations of one size, both
// ways at once, and check what they got.
func (r *rank) exchange(partners []int, size int64) error {
	var l *link
	var own []byte
	var err error
	if partner := partners[r.Rank]; partner != r.Rank {
		if l, err = r.open(partner, size); err == nil {
			defer r.close(l)
			own = l.Address()
		}
	}
	theirs, err := relay(&r.star, own, err, func(all [][]byte) ([][]byte, error) {
		swapped := make([][]byte, len(all))
		for i, partner := range partners {
			swapped[i] = all[partner]
		}
		return swapped, nil
	})
	if err != nil {
		return err
	}
	if l != nil {
		err = r.explain(l, l.Connect(theirs))
	}
	// Each batch fills the endpoint's slots once. The barrier before it keeps
	// a partner from overwriting what is still being checked.
	for done := int64(0); ; {
		var batch int64
		if l != nil {
			batch = min(r.test.Iterations-done, int64(l.Checkable()))
		}
		var more bool
		if more, err = anyRank(&r.star, batch > 0, err); err != nil || !more {
			return err
		}
		if err = r.transfer(l, done, batch); err != nil {
			return err
		}
		done += batch
	}
}

func (r *rank) open(partner int, size int64) (l *link, err error) {
	l = &link{partner: partner, size: size}
	if l.bell, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	l.Endpoint, err = r.driver.Open(native.Params{
		API: native.UCT, Op: native.Put, Pieces: []int64{size},
		Initiator: r.Rank < partner, Bidirectional: true, Verify: true,
		Sleep:  true, // ranks may outnumber CPUs
		Prefix: r.prefix, Key: r.Key, Rails: r.params,
		Options: r.test.Options,
	}, l.bell[0])
	if err != nil {
		l.dropBell()
		return nil, err
	}
	return l, nil
}

// close adds what the endpoint counted to the rank's report.
func (r *rank) close(l *link) {
	counts := l.RailCounts()
	r.params.Counter += counts.Advanced
	r.report.Advanced += int64(counts.Advanced)
	for i := range r.report.Rails {
		rail := &r.report.Rails[i]
		rail.Selected += counts.Selected[i]
		rail.Issued += counts.Issued[i]
		rail.Written = rail.Written.plus(writes(counts.Issued[i], l.size, r.hosts[l.partner] != r.hosts[r.Rank]))
	}
	l.Close()
	l.dropBell()
}

func (l *link) dropBell() {
	for _, fd := range l.bell {
		_ = unix.Close(fd) // nothing is buffered
	}
}

// transfer moves and checks the iterations from first on.
func (r *rank) transfer(l *link, first, count int64) error {
	if count == 0 {
		_, err := anyRank(&r.star, false, nil)
		return err
	}
	for i := first; i < first+count; i++ {
		send, _ := l.Slots(uint64(i))
		message{r.Rank, l.partner, i, l.size}.fill(send)
		if r.injects(FlippedByte) && l.partner == 0 && l.size == slices.Max(r.test.Sizes) && i == r.test.Iterations/2 {
			send[l.size/2] ^= 0xff
		}
	}
	_, err := l.Drive(native.Limit{}, native.Limit{Count: uint64(count), Time: math.MaxInt64}, r.timeout)
	if err = l.servingUntil(func() error {
		_, err := anyRank(&r.star, false, r.explain(l, err))
		return err
	}); err != nil {
		return err
	}
	scratch := make([]byte, l.size)
	for i := first; i < first+count; i++ {
		_, got := l.Slots(uint64(i))
		wrong, what := message{l.partner, r.Rank, i, l.size}.check(got, scratch)
		r.report.Checked++
		r.report.WrongBytes += wrong
		r.report.FirstWrong = cmp.Or(r.report.FirstWrong, what)
	}
	return nil
}

// servingUntil goes on taking the partner's messages while wait runs.
func (l *link) servingUntil(wait func() error) error {
	var serving sync.WaitGroup
	// If this fails too early, so do the partner's puts, and it reports that.
	serving.Go(func() { _, _ = l.Serve(math.MaxInt64) })
	err := wait()
	ring := []byte{0}
	_, _ = unix.Write(l.bell[1], ring) // an empty socket has room
	serving.Wait()
	_, _ = unix.Read(l.bell[0], ring)
	return err
}

func (r *rank) explain(l *link, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, native.ErrStalled):
		return fmt.Errorf("nothing moved to rank %d for %v; if a rail is only slow, raise --timeout", l.partner, r.timeout)
	}
	return fmt.Errorf("with rank %d: %w", l.partner, err)
}
