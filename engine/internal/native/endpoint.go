package native

// #include <stdlib.h>
// #include "round.h"
import "C"

import (
	"math"
	"time"
	"unsafe"
)

// Endpoint is one end of a test, for one thread. Its methods are called one at
// a time.
type Endpoint struct {
	driver Driver
	params Params
	c      *C.struct_wg_endpoint
	meter  *C.struct_wg_meter
}

// Open makes an endpoint. Its loops watch control, the connection to the peer,
// for the end of a round and for the peer's death.
func (d Driver) Open(p Params, control int) (*Endpoint, error) {
	e := &Endpoint{
		driver: d,
		params: p,
		c:      (*C.struct_wg_endpoint)(C.calloc(1, d.table.endpoint_size)),
		meter:  (*C.struct_wg_meter)(C.calloc(1, C.sizeof_struct_wg_meter)),
	}
	if e.c == nil || e.meter == nil {
		e.free()
		return nil, driverError{ErrUnavailable, "out of memory"}
	}
	p.toC(&e.c.params)
	e.c.control_fd = C.int(control)
	if err := d.setOptions(&e.c.params, p.Options); err != nil {
		e.free()
		return nil, driverError{ErrUnsupported, err.Error()}
	}
	if err := e.err(C.wg_open(d.table, e.c)); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Resizable reports whether the driver has Resize, which may still refuse.
func (e *Endpoint) Resizable() bool { return e.driver.table.resize != nil }

// Resize changes the size of the messages of an endpoint that is Resizable.
// Nothing else in p may differ. After an error, the endpoint can only be closed.
func (e *Endpoint) Resize(p Params) error {
	e.params, e.c.deliver = p, false
	p.toC(&e.c.params)
	err := e.err(C.wg_resize(e.driver.table, e.c))
	if err == nil {
		e.prefill()
	}
	return err
}

// prefill replaces zeros, which might be served from one shared page, or be
// compressed on the way.
func (e *Endpoint) prefill() {
	e.markGaps()
	if !e.params.Verify {
		e.fill(Span{First: math.MaxInt32, Count: 1})
	}
}

func (e *Endpoint) err(status C.int) error { return statusError(status, &e.c.error) }

// Address gives what the peer needs for Connect.
func (e *Endpoint) Address() []byte { return C.GoBytes(e.c.address, C.int(e.c.address_len)) }

// Connect joins the endpoint to the one with the given address.
func (e *Endpoint) Connect(address []byte) error {
	// The driver's copy is aligned, and may be kept until it returns.
	copied := C.CBytes(address)
	defer C.free(copied)
	err := e.err(C.wg_connect(e.driver.table, e.c, copied, C.size_t(len(address))))
	if err == nil {
		e.prefill()
	}
	return err
}

// Close releases the endpoint.
func (e *Endpoint) Close() {
	C.wg_close(e.driver.table, e.c)
	e.free()
}

func (e *Endpoint) free() {
	C.free(unsafe.Pointer(e.c))
	C.free(unsafe.Pointer(e.meter))
	e.c, e.meter = nil, nil
}

// Detail says what the driver chose, where it had a choice.
func (e *Endpoint) Detail() string { return C.GoString(&e.c.detail[0]) }

// Revised reports whether the loop's figures from one stretch have a version of
// their own, under which baselines are stored.
func (e *Endpoint) Revised() bool { return bool(e.c.revised || e.c.polls_kernel) }

// Sent gives the number of operations ever started here.
func (e *Endpoint) Sent() uint64 { return uint64(e.c.sent) }

// Limit ends a phase after Count operations or after Time, whichever comes
// first. A phase has at least one operation, unless Count is 0.
type Limit struct {
	Count uint64
	Time  time.Duration
}

// Work is what one round did at one end.
type Work struct {
	Operations      uint64
	ContextSwitches int64
	start, end      uint64
}

// Plus gives the work of two threads together, from the first start to the last end.
func (w Work) Plus(o Work) Work {
	if w.Operations == 0 {
		w, o = o, w
	}
	if o.Operations > 0 {
		w.start, w.end = min(w.start, o.start), max(w.end, o.end)
	}
	w.Operations += o.Operations
	w.ContextSwitches += o.ContextSwitches
	return w
}

// Seconds gives the time that the timed operations took.
func (w Work) Seconds() float64 { return float64(w.end-w.start) / ticksPerSecond() }

// Drive starts operations: first the warm-up, then the timed ones. A warm-up
// also empties the distribution. timeout bounds a wait in which nothing moves.
func (e *Endpoint) Drive(warmup, timed Limit, timeout time.Duration) (Work, error) {
	return e.run(C.struct_wg_order{
		role:         C.WG_DRIVE,
		warmup_count: C.uint64_t(warmup.Count), warmup_seconds: C.double(warmup.Time.Seconds()),
		count: C.uint64_t(timed.Count), seconds: C.double(timed.Time.Seconds()),
	}, timeout)
}

// Serve responds to the peer until the control connection can be read.
func (e *Endpoint) Serve(timeout time.Duration) (Work, error) {
	return e.run(C.struct_wg_order{role: C.WG_SERVE, count: math.MaxUint64}, timeout)
}

// Drain receives what is still under way of the messages that the peer has ever
// sent, and gives the number of any that came beyond those.
func (e *Endpoint) Drain(sent uint64, timeout time.Duration) (surplus uint64, err error) {
	received := uint64(e.c.received)
	switch {
	case bool(e.c.passive):
		return 0, nil
	case received >= sent:
		return received - sent, nil
	}
	_, err = e.run(C.struct_wg_order{role: C.WG_DRAIN, count: C.uint64_t(sent)}, timeout)
	return 0, err
}

func (e *Endpoint) run(order C.struct_wg_order, timeout time.Duration) (Work, error) {
	order.timeout, order.slice = C.double(timeout.Seconds()), C.bool(e.params.Sliced)
	err := e.err(C.wg_run(e.c, &order, e.meter))
	return Work{uint64(order.done), int64(order.context_switches), uint64(order.start), uint64(order.end)}, err
}

func ticksPerSecond() float64 { return float64(C.wg_ticks_per_second()) }
