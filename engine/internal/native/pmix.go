package native

// #cgo LDFLAGS: -ldl
// #include <stdlib.h>
// #include "pmix.h"
import "C"

import (
	"errors"
	"unsafe"
)

// PMIx is this process's one connection to its launcher's PMIx server.
type PMIx struct{}

// LoadPMIx loads the client library, given its path or file name.
func LoadPMIx(library string) (PMIx, error) {
	name := C.CString(library)
	defer C.free(unsafe.Pointer(name))
	return PMIx{}, pmixError(C.wg_pmix_load(name))
}

// Init connects to the server, and gives this rank and the number of ranks.
func (PMIx) Init() (rank, size int, err error) {
	var r, s C.uint32_t
	err = pmixError(C.wg_pmix_init(&r, &s))
	return int(r), int(s), err
}

// Put publishes a value, which the other ranks see after the next Fence.
func (PMIx) Put(key, value string) error {
	k, v := C.CString(key), C.CString(value)
	defer C.free(unsafe.Pointer(k))
	defer C.free(unsafe.Pointer(v))
	return pmixError(C.wg_pmix_put(k, v))
}

// Fence waits for every rank.
func (PMIx) Fence() error { return pmixError(C.wg_pmix_fence()) }

// Get gives a value that rank 0 has published.
func (PMIx) Get(key string) (string, error) {
	k := C.CString(key)
	defer C.free(unsafe.Pointer(k))
	var value *C.char
	if err := pmixError(C.wg_pmix_get(0, k, &value)); err != nil { //nolint:gocritic // it objects to the pointer check that cgo writes
		return "", err
	}
	defer C.free(unsafe.Pointer(value))
	return C.GoString(value), nil
}

// Close disconnects, which also ends the library's progress thread.
func (PMIx) Close() error { return pmixError(C.wg_pmix_finalize()) }

func pmixError(message *C.char) error {
	if message == nil {
		return nil
	}
	return errors.New(C.GoString(message))
}
