package native

// A layout with gaps takes four of the eight doubles in each 64 bytes, so a message
// spans twice its size. mpi.c makes a datatype of each.
var gappedDoubles = map[string][4]int{
	"vector":  {0, 2, 4, 6}, // one long MPI_Type_vector
	"indexed": {0, 1, 3, 6}, // many of a small type, as in an array of structures
}

// GapUnit is what the size of a message with gaps is a multiple of.
const GapUnit = 32

// HasGaps reports whether a layout is one of the mpi driver's datatypes.
func HasGaps(layout string) bool {
	_, ok := gappedDoubles[layout]
	return ok
}

// gappedPieces gives the doubles of a slot that hold a message, in order.
func gappedPieces(slot []byte, layout string, size int64) [][]byte {
	pieces, doubles := make([][]byte, 0, size/8), gappedDoubles[layout]
	for at := 0; at < 2*int(size); at += 2 * GapUnit {
		for _, n := range doubles {
			pieces = append(pieces, slot[at+8*n:][:8])
		}
	}
	return pieces
}
