package perf

import (
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// mpiWindowBytes bounds a stream's default window, since a slice holds at least one.
const mpiWindowBytes = 4 << 20

// OverMPI reports whether the test needs an MPI job, which wiregauge-engine can start or join.
func (t *Test) OverMPI() bool { return t.driverName(true) == catalog.MPIDriver }

// RecordSize gives the size that the test's records have. A barrier has none.
func (t *Test) RecordSize() record.Size {
	if kind, _ := findKind(t.Name); kind.op == native.Barrier {
		return record.Size{}
	}
	return record.Bytes(t.Bytes())
}

// checkMPI refuses what the mpi driver cannot do, and what only it can.
func (t *Test) checkMPI(kind Kind) error {
	gaps := native.HasGaps(t.Layout)
	if !t.OverMPI() {
		if gaps {
			return refusef("the %s layout is an MPI datatype; give --driver mpi", t.Layout)
		}
		return nil
	}
	switch {
	case t.Transport != "" && t.Transport != catalog.MPIDriver, t.Device != "", len(t.Rails) > 0:
		return refusal("MPI chooses its own transport and adapter; leave out -x, -d and --rails, and set the library's variables, such as OMPI_MCA_btl")
	case t.Threads > 1, t.Bidirectional:
		return refusal("the mpi driver has neither -T nor --bidirectional; use --ranks, or mpi_alltoall")
	case t.Layout != "" && t.Layout != "contig" && !gaps:
		return refusef("over MPI the layout is vector, indexed or contig, not %s", t.Layout)
	case gaps && (kind.op.Shared() || kind.op.Atomic() || kind.op == native.Put && kind.pingPong):
		return refusef("%s takes no layout with gaps; tag_lat, tag_bw, put_bw, get, mpi_bcast and mpi_pack do", t.Name)
	case gaps && t.Bytes()%native.GapUnit != 0:
		return refusef("the %s layout takes a multiple of %d bytes, not %d", t.Layout, native.GapUnit, t.Bytes())
	case kind.op == native.Allreduce && t.Bytes()%4 != 0:
		return refusef("%s adds floats, so it takes a multiple of 4 bytes, not %d", t.Name, t.Bytes())
	}
	return nil
}
