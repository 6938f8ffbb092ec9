package native

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"
)

// noControl is ignored by poll, so a loop has no peer to watch.
const noControl = -1

func open(t *testing.T, name string, p Params) *Endpoint {
	t.Helper()
	p.Outstanding, p.Window, p.Threads = 1, 127, 1
	driver, _ := Find(name)
	e, err := driver.Open(p, noControl)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

// shmPair gives two connected ends, which the test steps in turn.
func shmPair(t *testing.T, op Op, size int64) (initiator, target *Endpoint) {
	t.Helper()
	p := Params{Op: op, Pieces: []int64{size}, Verify: true}
	target = open(t, "shm", p)
	p.Initiator = true
	initiator = open(t, "shm", p)
	if err := errors.Join(initiator.Connect(target.Address()), target.Connect(initiator.Address())); err != nil {
		t.Fatal(err)
	}
	return initiator, target
}

func drive(t *testing.T, e *Endpoint, count uint64) {
	t.Helper()
	if _, err := e.Drive(Limit{}, Limit{count, time.Hour}, time.Minute); err != nil {
		t.Fatal(err)
	}
}

func TestEveryWrongByteIsFound(t *testing.T) {
	initiator, target := shmPair(t, Put, 21)
	round := Span{0, 5}
	initiator.Fill(round)
	drive(t, initiator, round.Count)
	if fault := target.CheckReceived(round); fault != "" {
		t.Fatal(fault)
	}
	for i := range 21 {
		message := slot(target.c.recv, &target.c.params.recv, 3)
		message[i] ^= 0x10
		if fault := target.CheckReceived(round); !strings.Contains(fault, "of message 3") {
			t.Errorf("byte %d: %q", i, fault)
		}
		message[i] ^= 0x10
	}
	if target.CheckReceived(Span{target.Checkable(), 1}) == "" {
		t.Error("what an earlier message left in the slot passed for a later one")
	}
}

func TestLostAndRepeatedAtomicsAreFound(t *testing.T) {
	for _, op := range []Op{Fadd, Swap, Cswap} {
		initiator, target := shmPair(t, op, 4)
		slot(target.c.recv, &target.c.params.recv, 2)[0] = 1 // as if it had been done already
		drive(t, initiator, 3)
		if fault := initiator.CheckSent(Span{0, 3}); fault != "atomic operation 2 fetched 1, not 0" {
			t.Errorf("operation %d: %q", op, fault)
		}
		if fault := target.CheckReceived(Span{3, 1}); fault != "atomic operation 3 left 0, not 1" {
			t.Errorf("operation %d: %q", op, fault)
		}
	}
}

func TestSenderStopsAtTheWindow(t *testing.T) {
	initiator, target := shmPair(t, AM, 8)
	if _, err := initiator.Drive(Limit{}, Limit{1000, time.Hour}, time.Millisecond); !errors.Is(err, ErrStalled) {
		t.Fatalf("with nobody receiving: %v", err)
	}
	if _, err := target.Drain(127, time.Millisecond); err != nil {
		t.Errorf("a window of messages: %v", err)
	}
	if _, err := target.Drain(128, time.Millisecond); !errors.Is(err, ErrStalled) {
		t.Errorf("one more than the window: %v", err)
	}
	if surplus, _ := target.Drain(120, time.Millisecond); surplus != 7 {
		t.Errorf("%d messages too many, want 7", surplus)
	}
}

func TestOnlyThisTestsMemoryIsUsed(t *testing.T) {
	p := Params{Op: Put, Pieces: []int64{8}, Key: Key{1: 7}}
	otherKey, otherSize := p, p
	otherKey.Key[0], otherSize.Pieces = 1, []int64{1 << 16}
	for _, name := range []string{"shm", "cma"} {
		e := open(t, name, p)
		for what, address := range map[string][]byte{
			"no address":   nil,
			"zeros":        make([]byte, len(e.Address())),
			"another key":  open(t, name, otherKey).Address(),
			"another size": open(t, name, otherSize).Address(),
		} {
			if e.Connect(address) == nil {
				t.Errorf("%s took %s", name, what)
			}
		}
	}
}

func TestPingPongVisitsManyPagesAndLines(t *testing.T) {
	_, recv := (&Params{Op: Put, PingPong: true, Pieces: []int64{8}}).areas()
	pages, lines := map[int64]bool{}, map[int64]bool{}
	for i := range recv.slots {
		pages[i*recv.pitch/page], lines[i*recv.pitch%page/line] = true, true
	}
	if len(pages) != 128 || len(lines) != page/line {
		t.Errorf("%d pages, at %d offsets", len(pages), len(lines))
	}
}

func TestAPutPingPongOverSharedMemoryShufflesItsSlots(t *testing.T) {
	e := open(t, "shm", Params{Op: Put, PingPong: true, Pieces: []int64{8}})
	at := func(seq uint64) uintptr { return uintptr(unsafe.Pointer(&slot(e.c.recv, &e.c.params.recv, seq)[0])) }
	places, steps := map[uintptr]bool{at(0): true}, map[uintptr]bool{}
	for seq := uint64(1); seq < maxSlots; seq++ {
		places[at(seq)], steps[at(seq)-at(seq-1)] = true, true
	}
	if len(places) != maxSlots || len(steps) == 1 {
		t.Errorf("a lap visits %d slots, with %d different steps", len(places), len(steps))
	}
}

func TestPatternIsTheSameInAnyPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var joined []byte
		p, whole := newPattern(true, 7), newPattern(true, 7)
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "pieces") {
			piece := make([]byte, n)
			p.read(piece)
			joined = append(joined, piece...)
		}
		want := make([]byte, len(joined))
		if whole.read(want); !slices.Equal(joined, want) {
			t.Fatalf("%x, not %x", joined, want)
		}
	})
}
