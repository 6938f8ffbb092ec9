package ranks

import (
	"bytes"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// OfMPI gives the job of a process that has started MPI. The library has taken the
// launcher's store for itself, so the ranks learn of rank 0 through the library.
func OfMPI(mpi native.MPI) *Job { return &Job{Rank: mpi.Rank, Size: mpi.Size, store: broadcast{mpi}} }

// broadcast is a store of one value. It does its work in Put and Get, which run on
// the caller's thread.
type broadcast struct{ mpi native.MPI }

const broadcastBytes = 1024

func (b broadcast) Put(_, value string) error {
	text := make([]byte, broadcastBytes)
	copy(text, value)
	b.mpi.Share(text)
	return nil
}

func (b broadcast) Get(string) (string, error) {
	text := make([]byte, broadcastBytes)
	b.mpi.Share(text)
	return string(bytes.TrimRight(text, "\x00")), nil
}

func (broadcast) Fence() error { return nil }
func (broadcast) Close() error { return nil }
