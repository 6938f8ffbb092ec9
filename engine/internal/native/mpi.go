package native

// #include <stdlib.h>
// #include "mpi_calls.h"
import "C"

import "unsafe"

// MPI is this process's part in a job of the MPI library that the mpi driver measures.
type MPI struct {
	Rank, Size int
}

// StartMPI loads a library, and joins the job that started this process. It works
// once. The caller must stay on its thread for as long as it uses MPI or the driver.
func StartMPI(library string) (MPI, error) {
	path := C.CString(library)
	defer C.free(unsafe.Pointer(path))
	var failure C.struct_wg_error
	err := statusError(C.wg_mpi_start(path, &failure), &failure)
	return CurrentMPI(), err
}

// CurrentMPI gives the job that has been started, or one of no ranks.
func CurrentMPI() MPI { return MPI{int(C.wg_mpi.rank), int(C.wg_mpi.ranks)} }

// Share gives every rank the bytes of rank 0. All must call it, with the same length.
func (MPI) Share(bytes []byte) {
	C.wg_mpi_share((*C.char)(unsafe.Pointer(&bytes[0])), C.int(len(bytes)))
}

// Exit leaves the job, with the other ranks, and ends the process.
func (MPI) Exit(status int) { C.wg_mpi_exit(C.int(status)) }
