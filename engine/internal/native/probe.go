package native

// #include "probe.h"
import "C"

import (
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
	var reading record.Probe
	if initiator {
		reading.Memcpy, reading.Socket = float64(C.wg_probe_memcpy()), float64(C.wg_probe_socket())
	}
	if p.c.segment.data == nil {
		return reading, nil
	}
	var seconds C.double
	status := C.wg_probe_ping_pong(&p.c, C.bool(initiator), C.int(control), C.double(timeout.Seconds()), &seconds)
	reading.PingPong = float64(seconds)
	return reading, statusError(status, new(C.struct_wg_error))
}

// Close releases the shared memory.
func (p *Probe) Close() { C.wg_segment_release(&p.c.segment) }
