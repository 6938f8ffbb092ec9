package native

// #include "driver.h"
import "C"

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"unsafe"
)

// Span is a run of operations, by their numbers.
type Span struct {
	First, Count uint64
}

// Checkable gives the most operations that one checked round may hold: each
// needs a send slot of its own.
func (e *Endpoint) Checkable() uint64 { return uint64(e.c.params.send.mask) + 1 }

// Fill gives each of the operations a payload that depends on the sender and on
// its number. From then on, the driver copies every message to its receive slot.
func (e *Endpoint) Fill(s Span) {
	e.c.deliver = true
	e.fill(s)
}

func (e *Endpoint) fill(s Span) {
	if e.driver.NoData || e.params.Op.Atomic() {
		return
	}
	for seq := s.First; seq < s.First+s.Count; seq++ {
		if e.params.Op.Shared() {
			e.fillShare(seq)
			continue
		}
		// A rank that is never the root receives into its send slot too, which must first hold something else.
		p := newPattern(e.params.Initiator || e.neverRoot(), seq)
		for piece := range e.pieces(e.c.send, &e.c.params.send, seq) {
			p.read(piece)
		}
	}
}

// CheckSent looks at what operations started here brought back, and describes
// the first thing that is wrong, or gives "".
func (e *Endpoint) CheckSent(s Span) string {
	switch op := e.params.Op; {
	case e.driver.NoData:
	case op == Get || op == Pack || op.Shared() || e.params.PingPong:
		return e.checkArrived(s)
	case op == Fadd || op == Swap || op == Cswap:
		return e.checkWords("fetched", e.c.send, &e.c.params.send, s, 0)
	}
	return ""
}

// CheckReceived is CheckSent for the operations that the peer started.
func (e *Endpoint) CheckReceived(s Span) string {
	if e.driver.NoData || e.params.Op == Get || e.params.Op == Pack {
		return ""
	}
	return e.checkArrived(s)
}

func (e *Endpoint) checkArrived(s Span) string {
	if e.params.Op.Atomic() {
		return e.checkWords("left", e.c.recv, &e.c.params.recv, s, 1)
	}
	for seq := s.First; seq < s.First+s.Count; seq++ {
		if fault := e.checkOperation(seq); fault != "" {
			return fault
		}
	}
	return ""
}

func (e *Endpoint) checkOperation(seq uint64) string {
	if e.params.Op.Shared() {
		return e.checkShare(seq)
	}
	fromInitiator := !e.params.Initiator || e.params.Op == Pack
	fault := cmp.Or(e.checkMessage(e.c.recv, &e.c.params.recv, fromInitiator, seq), e.checkGaps(seq))
	if e.neverRoot() {
		return cmp.Or(fault, e.checkMessage(e.c.send, &e.c.params.send, false, seq))
	}
	return fault
}

func (e *Endpoint) checkMessage(base *C.char, a *C.struct_wg_area, fromInitiator bool, seq uint64) string {
	checked := e.params.Size()
	if e.params.Op == Put && e.params.PingPong {
		checked-- // the last byte may be the mark, which the loop has seen
	}
	want := make([]byte, min(checked, 16<<10))
	p, at := newPattern(fromInitiator, seq), int64(0)
	for piece := range e.pieces(base, a, seq) {
		for len(piece) > 0 && at < checked {
			n := min(int64(len(piece)), int64(len(want)), checked-at)
			p.read(want[:n])
			if i := firstDifference(piece[:n], want[:n]); i >= 0 {
				return fmt.Sprintf("byte %d of message %d is %#02x, not %#02x", at+int64(i), seq, piece[i], want[i])
			}
			piece, at = piece[n:], at+n
		}
	}
	return ""
}

func firstDifference(a, b []byte) int {
	if bytes.Equal(a, b) {
		return -1
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	return i
}

// checkWords expects each operation's word to be its lap, plus past.
func (e *Endpoint) checkWords(verb string, base *C.char, a *C.struct_wg_area, s Span, past uint64) string {
	for seq := s.First; seq < s.First+s.Count; seq++ {
		word := slot(base, a, seq)
		got, want := binary.NativeEndian.Uint64(word), seq>>e.c.params.recv.shift+past
		if e.params.Size() == 4 {
			got, want = uint64(binary.NativeEndian.Uint32(word)), uint64(uint32(want))
		}
		if got != want {
			return fmt.Sprintf("atomic operation %d %s %d, not %d", seq, verb, got, want)
		}
	}
	return ""
}

func slot(base *C.char, a *C.struct_wg_area, seq uint64) []byte {
	if a.shuffled {
		seq = uint64(C.wg_shuffle(a, C.uint64_t(seq)))
	}
	whole := unsafe.Slice((*byte)(unsafe.Pointer(base)), a.bytes)
	return whole[(seq&uint64(a.mask))*uint64(a.pitch):][:a.pitch]
}

// pieces gives the parts of a slot that hold a message, in order.
func (e *Endpoint) pieces(base *C.char, a *C.struct_wg_area, seq uint64) iter.Seq[[]byte] {
	s := slot(base, a, seq)
	if HasGaps(e.params.SendLayout) {
		return e.doubles(s, true)
	}
	if a.stride == 0 {
		return slices.Values([][]byte{s[:e.params.Size()]})
	}
	pieces := make([][]byte, len(e.params.Pieces))
	for i, size := range e.params.Pieces {
		pieces[i] = s[i*int(a.stride):][:size]
	}
	return slices.Values(pieces)
}

// pattern is the endless payload of one message. No two words of it are alike,
// so a piece that lands in the wrong place is seen.
type pattern struct {
	word uint64
	rest []byte // of the last word, where a read ended within it
}

const patternStep = 0x9e3779b97f4a7c15

func newPattern(initiator bool, seq uint64) pattern {
	seed := 2*seq + 1
	if initiator {
		seed++
	}
	return pattern{word: seed * 0xd6e8feb86659fd93}
}

func (p *pattern) read(to []byte) {
	n := copy(to, p.rest)
	to, p.rest = to[n:], p.rest[n:]
	word := p.word
	for ; len(to) >= 8; to = to[8:] {
		word += patternStep
		binary.LittleEndian.PutUint64(to, word)
	}
	if len(to) > 0 {
		word += patternStep
		last := binary.LittleEndian.AppendUint64(nil, word)
		p.rest = last[copy(to, last):]
	}
	p.word = word
}
