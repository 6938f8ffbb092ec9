package native

// #include "rails.h"
// extern const struct wg_driver wg_tcp_rails_driver, wg_verbs_rails_driver;
import "C"

import "unsafe"

// MaxRails is the most rails that an endpoint has.
const MaxRails = C.WG_RAILS_MAX

// The drivers that spread messages over Params.Rails. They are not among
// Drivers, because the rails choose them.
var (
	TCPRails   = newDriver(&C.wg_tcp_rails_driver)
	VerbsRails = newDriver(&C.wg_verbs_rails_driver)
)

// RailParams holds what only the rail drivers read; driver.h explains each field.
type RailParams struct {
	Names         []string
	Random, Stuck bool
	Seed, Counter uint64
}

func (p RailParams) toC(c *C.struct_wg_rails_params) {
	for i, name := range p.Names {
		setText(c.names[i][:], name)
	}
	c.count, c.random, c.stuck = C.uint(len(p.Names)), C.bool(p.Random), C.bool(p.Stuck)
	c.seed, c.counter = C.uint64_t(p.Seed), C.uint64_t(p.Counter)
}

// RailCounts is what a rail driver's endpoint has counted since it was opened.
type RailCounts struct {
	Advanced         uint64  // of the selection counter
	Selected, Issued []int64 // by rail
}

// RailCounts is for endpoints of TCPRails and VerbsRails only.
func (e *Endpoint) RailCounts() RailCounts {
	c := (*C.struct_wg_rails)(unsafe.Pointer(e.c))
	counts := RailCounts{Advanced: uint64(c.advanced)}
	for i := range e.params.Rails.Names {
		counts.Selected = append(counts.Selected, int64(c.selected[i]))
		counts.Issued = append(counts.Issued, int64(c.issued[i]))
	}
	return counts
}

// Slots gives the memory that message seq leaves from, and that the peer's
// message seq arrives in, for a caller with payloads of its own.
func (e *Endpoint) Slots(seq uint64) (send, recv []byte) {
	size := e.params.Size()
	return slot(e.c.send, &e.c.params.send, seq)[:size], slot(e.c.recv, &e.c.params.recv, seq)[:size]
}
