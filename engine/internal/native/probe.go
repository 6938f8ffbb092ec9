package native

// #include "probe.h"
import "C"

import (
	"math"
	"time"
	"unsafe"

	"github.com/wiregauge/wiregauge/engine/record"
)

// ProbeVersion names the frozen code of the reference probe.
const ProbeVersion = C.WG_PROBE_VERSION

// Probe is one end of the reference probe. Its zero value takes the readings
// that need no peer; Share at one end and Join at the other add the ping-pong.
type Probe struct {
	c C.struct_wg_probe
}

// Share makes the memory of the ping-pong, and gives its address.
func (p *Probe) Share(key Key) ([]byte, error) {
	var failure C.struct_wg_error
	s := &p.c.segment
	status := C.wg_segment_create(s, C.WG_PROBE_BYTES, (*C.uint8_t)(&key[0]), &failure)
	return C.GoBytes(unsafe.Pointer(&s.address), C.sizeof_struct_wg_segment_address), statusError(status, &failure)
}

// Join maps the memory that the peer shared.
func (p *Probe) Join(key Key, address []byte) error {
	var failure C.struct_wg_error
	status := C.wg_segment_attach(&p.c.segment, C.WG_PROBE_BYTES, (*C.uint8_t)(&key[0]),
		unsafe.Pointer(unsafe.SliceData(address)), C.size_t(len(address)), &failure)
	return statusError(status, &failure)
}

// Take is called at both ends at once, and gives the initiator a reading.
func (p *Probe) Take(initiator bool, control int, timeout time.Duration) (record.Probe, error) {
	shared := p.c.segment.data != nil
	var own C.struct_wg_probe_note
	if initiator || shared {
		own.memcpy_seconds, own.socket_seconds = C.wg_probe_memcpy(), C.wg_probe_socket()
	}
	if !shared {
		return record.Probe{Memcpy: float64(own.memcpy_seconds), Socket: float64(own.socket_seconds)}, nil
	}
	note := C.wg_probe_note(&p.c)
	if !initiator {
		*note = own
	}
	var seconds C.double
	status := C.wg_probe_ping_pong(&p.c, C.bool(initiator), C.int(control), C.double(timeout.Seconds()), &seconds)
	return record.Probe{
		PingPong: float64(seconds),
		Memcpy:   blend(own.memcpy_seconds, note.memcpy_seconds),
		Socket:   blend(own.socket_seconds, note.socket_seconds),
	}, statusError(status, new(C.struct_wg_error))
}

// blend is a geometric mean in which the initiator counts twice. Some tests
// depend on its CPU alone, so it must show which of the two was the slow one.
func blend(initiator, responder C.double) float64 {
	return math.Cbrt(float64(initiator * initiator * responder))
}

// Close releases the shared memory.
func (p *Probe) Close() { C.wg_segment_release(&p.c.segment) }
