// Package native is the engine's C: the drivers, the timed loops and the
// reference probe. driver.h says what a driver is, and loops.h how its
// operations are compiled into a loop. Go opens endpoints, carries their
// addresses, and fills and checks their buffers; none of it runs while the
// clock does.
package native

/*
#cgo CFLAGS: -O2 -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -ldl -lrt
#include <stdlib.h>
#include "library.h"
#include "round.h"
*/
import "C"

import (
	"errors"
	"unsafe"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Drivers lists the drivers of drivers.c.
var Drivers = func() (all []Driver) {
	for n := C.int(0); C.wg_nth_driver(n) != nil; n++ {
		all = append(all, newDriver(C.wg_nth_driver(n)))
	}
	return all
}()

// Driver is one way of moving messages.
type Driver struct {
	Name, Summary string
	// CanSleep says that it can block instead of spinning.
	CanSleep bool
	// NoData says that nothing arrives, so nothing can be checked.
	NoData bool
	// Yields says that it should give way wherever it has no CPU of its own.
	Yields bool
	// Depth, unless it is 0, is its default for the operations that a bandwidth
	// or rate test keeps outstanding.
	Depth int
	table *C.struct_wg_driver
}

func newDriver(table *C.struct_wg_driver) Driver {
	name := C.GoString(table.name)
	if table.abi != C.WG_DRIVER_ABI {
		panic("driver " + name + " was written for another version of driver.h")
	}
	return Driver{
		Name: name, Summary: C.GoString(table.summary), Depth: int(table.depth), table: table,
		CanSleep: bool(table.can_sleep), NoData: bool(table.no_data), Yields: bool(table.yields),
	}
}

// Find looks a driver up by name.
func Find(name string) (Driver, bool) {
	for _, d := range Drivers {
		if d.Name == name {
			return d, true
		}
	}
	return Driver{}, false
}

// Can reports whether the driver has the operation on any of its transports.
func (d Driver) Can(api API, op Op) bool {
	return d.table.ops[api]&(1<<op) != 0
}

// Device is a transport and device that a driver found on this machine.
type Device struct {
	Transport, Name, Note string
	ops                   C.uint
}

// Limited reports whether the device says which operations it has.
func (d Device) Limited() bool { return d.ops != 0 }

// Can reports whether the device has an operation that its driver has.
func (d Device) Can(op Op) bool { return d.ops == 0 || d.ops&(1<<op) != 0 }

// Devices lists what the driver finds here, with the libraries in prefix.
func (d Driver) Devices(prefix string) ([]Device, error) {
	cPrefix := C.CString(prefix)
	defer C.free(unsafe.Pointer(cPrefix))
	var failure C.struct_wg_error
	found := make([]C.struct_wg_device, 512)
	n := C.wg_list(d.table, cPrefix, &found[0], C.int(len(found)), &failure)
	if n < 0 {
		return nil, statusError(n, &failure)
	}
	devices := make([]Device, n)
	for i := range devices {
		f := &found[i]
		devices[i] = Device{C.GoString(&f.transport[0]), C.GoString(&f.device[0]), C.GoString(&f.note[0]), f.ops}
	}
	return devices, nil
}

// Libraries lists the driver's libraries that this process has loaded.
func (d Driver) Libraries() []record.Library {
	if d.table.libraries[0] == nil {
		return nil
	}
	found := make([]C.struct_wg_library, 32)
	var libraries []record.Library
	for i := range C.wg_libraries(d.table, &found[0], C.int(len(found))) {
		libraries = append(libraries, record.Library{
			Path:    C.GoString(&found[i].path[0]),
			BuildID: C.GoString(&found[i].build_id[0]),
			Version: C.GoString(C.wg_version(d.table)),
		})
	}
	return libraries
}

// The kinds of failure that callers tell apart, with errors.Is.
var (
	ErrUnavailable = errors.New("this machine lacks what the test needs")
	ErrUnsupported = errors.New("the transport cannot do the test")
	ErrHangup      = errors.New("the peer went away")
	ErrStalled     = errors.New("nothing moved")
)

// driverError has a driver's own words, and one of the kinds above or none.
type driverError struct {
	kind error
	text string
}

func (e driverError) Error() string { return e.text }
func (e driverError) Unwrap() error { return e.kind }

func statusError(status C.int, failure *C.struct_wg_error) error {
	var kind error
	switch status {
	case C.WG_OK:
		return nil
	case C.WG_HANGUP:
		return ErrHangup
	case C.WG_STALLED:
		return ErrStalled
	case C.WG_UNAVAILABLE:
		kind = ErrUnavailable
	case C.WG_UNSUPPORTED:
		kind = ErrUnsupported
	}
	return driverError{kind, C.GoString(&failure.text[0])}
}
