package rails

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// message names one put of the all-to-all test.
type message struct {
	from, to        int
	iteration, size int64
}

// fill writes the message's own pseudo-random bytes, so that one that is
// stale, shifted or delivered to the wrong rank or slot never passes for it.
func (m message) fill(buffer []byte) {
	source := rand.NewPCG(uint64(m.from)<<32|uint64(m.to), uint64(m.size)<<32^uint64(m.iteration))
	for ; len(buffer) >= 8; buffer = buffer[8:] {
		binary.LittleEndian.PutUint64(buffer, source.Uint64())
	}
	copy(buffer, binary.LittleEndian.AppendUint64(nil, source.Uint64()))
}

// check compares every byte, with scratch of the same length as room to work
// in. It gives how many are wrong, and describes the first.
func (m message) check(got, scratch []byte) (wrong int64, first string) {
	m.fill(scratch)
	if bytes.Equal(got, scratch) {
		return 0, ""
	}
	for i, want := range scratch {
		if got[i] == want {
			continue
		}
		if wrong++; first == "" {
			first = fmt.Sprintf("rank %d to rank %d, size %d, iteration %d: byte %d is 0x%02x, not 0x%02x",
				m.from, m.to, m.size, m.iteration, i, got[i], want)
		}
	}
	return wrong, first
}
