package native

import (
	"fmt"
	"iter"
	"slices"
)

// A layout with gaps takes four of the eight doubles in each 64 bytes, so a message
// spans twice its size. mpi.c makes a datatype of each.
var gappedDoubles = map[string][]int{
	"vector":  {0, 2, 4, 6}, // one long MPI_Type_vector
	"indexed": {0, 1, 3, 6}, // many of a small type, as in an array of structures
}

// GapUnit is what the size of a message with gaps is a multiple of.
const GapUnit = 32

// gapMark fills the receive area's gaps. The send area's are zeros.
const gapMark = 0x5a

// HasGaps reports whether a layout is one of the mpi driver's datatypes.
func HasGaps(layout string) bool {
	_, ok := gappedDoubles[layout]
	return ok
}

// doubles gives, in order, those of a slot that hold a message, or else those between them.
func (e *Endpoint) doubles(slot []byte, ofMessage bool) iter.Seq[[]byte] {
	places := slices.DeleteFunc([]int{0, 1, 2, 3, 4, 5, 6, 7}, func(n int) bool {
		return slices.Contains(gappedDoubles[e.params.SendLayout], n) != ofMessage
	})
	return func(yield func([]byte) bool) {
		for record := range slices.Chunk(slot[:2*e.params.Size()], 2*GapUnit) {
			for _, n := range places {
				if !yield(record[8*n:][:8]) {
					return
				}
			}
		}
	}
}

func (e *Endpoint) markGaps() {
	for seq := uint64(0); HasGaps(e.params.SendLayout) && seq <= uint64(e.c.params.recv.mask); seq++ {
		for gap := range e.doubles(slot(e.c.recv, &e.c.params.recv, seq), false) {
			copy(gap, markedGap)
		}
	}
}

var markedGap = slices.Repeat([]byte{gapMark}, 8)

// checkGaps describes a gap that a message was written over, or gives "".
func (e *Endpoint) checkGaps(seq uint64) string {
	if !HasGaps(e.params.SendLayout) {
		return ""
	}
	for gap := range e.doubles(slot(e.c.recv, &e.c.params.recv, seq), false) {
		if firstDifference(gap, markedGap) >= 0 {
			return fmt.Sprintf("message %d was written over a gap of its datatype", seq)
		}
	}
	return ""
}
