package native

import (
	"encoding/binary"
	"fmt"
	"math"
)

// MaxRanks is the most whose terms add up exactly in a float, in any order.
const MaxRanks = 4096

// term is rank 0's part in one element of a sum. Each rank adds its own number to it.
func term(seq uint64, element int) int { return int((seq + uint64(element)) % 1021) }

func blockPattern(seq uint64, from, to int) pattern {
	return newPattern(false, (seq*MaxRanks+uint64(from))*MaxRanks+uint64(to))
}

// neverRoot reports whether this rank receives both of an iteration's broadcasts.
func (e *Endpoint) neverRoot() bool {
	job := CurrentMPI()
	return e.params.Op == Bcast && job.Rank > 0 && job.Rank < job.Size-1
}

// fillShare writes what this rank gives to an operation in which all both give and take.
func (e *Endpoint) fillShare(seq uint64) {
	job, size := CurrentMPI(), int(e.params.Size())
	send := slot(e.c.send, &e.c.params.send, seq)
	switch e.params.Op {
	case Allreduce:
		for i := range size / 4 {
			binary.NativeEndian.PutUint32(send[4*i:], math.Float32bits(float32(term(seq, i)+job.Rank)))
		}
	case Alltoall:
		for to := range job.Size {
			p := blockPattern(seq, job.Rank, to)
			p.read(send[to*size:][:size])
		}
	}
}

// checkShare describes the first thing that is wrong with what this rank took, or gives "".
func (e *Endpoint) checkShare(seq uint64) string {
	job, size := CurrentMPI(), int(e.params.Size())
	recv := slot(e.c.recv, &e.c.params.recv, seq)
	switch e.params.Op {
	case Allreduce:
		for i := range size / 4 {
			got, want := math.Float32frombits(binary.NativeEndian.Uint32(recv[4*i:])), float32(job.Size*term(seq, i)+job.Size*(job.Size-1)/2)
			if got != want {
				return fmt.Sprintf("element %d of sum %d is %v at rank %d, not %v", i, seq, got, job.Rank, want)
			}
		}
	case Alltoall:
		want := make([]byte, size)
		for from := range job.Size {
			p, got := blockPattern(seq, from, job.Rank), recv[from*size:][:size]
			p.read(want)
			if i := firstDifference(got, want); i >= 0 {
				return fmt.Sprintf("byte %d of message %d from rank %d to rank %d is %#02x, not %#02x", i, seq, from, job.Rank, got[i], want[i])
			}
		}
	}
	return ""
}
