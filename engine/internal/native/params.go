package native

// #include "driver.h"
import "C"

import (
	"math/bits"
	"slices"
	"unsafe"
)

// API is the interface that a test is named after.
type API int

// The APIs.
const (
	UCT    API = C.WG_UCT
	UCP    API = C.WG_UCP
	MPIAPI API = C.WG_MPI
)

// Op is the operation that a test repeats.
type Op int

// The operations, as driver.h defines them.
const (
	Put     Op = C.WG_PUT
	Get     Op = C.WG_GET
	AM      Op = C.WG_AM
	Add     Op = C.WG_ADD
	Fadd    Op = C.WG_FADD
	Swap    Op = C.WG_SWAP
	Cswap   Op = C.WG_CSWAP
	Tag     Op = C.WG_TAG
	TagSync Op = C.WG_TAG_SYNC
	Stream  Op = C.WG_STREAM

	Barrier   Op = C.WG_BARRIER
	Bcast     Op = C.WG_BCAST
	Allreduce Op = C.WG_ALLREDUCE
	Alltoall  Op = C.WG_ALLTOALL
	Pack      Op = C.WG_PACK
)

// Collective reports whether every rank of an MPI job takes part in the operation.
func (op Op) Collective() bool { return C.WG_COLLECTIVES&(1<<op) != 0 }

// Shared reports whether every rank both gives and takes in each operation.
func (op Op) Shared() bool { return op.Collective() && op != Bcast }

// Atomic reports whether the operation works on one word.
func (op Op) Atomic() bool { return C.WG_ATOMICS&(1<<op) != 0 }

// Layouts names the values of wg_layout, in their order.
var Layouts = []string{"", "short", "shortiov", "bcopy", "zcopy", "contig", "iov", "vector", "indexed"}

// The limits of driver.h.
const (
	MaxPieces = C.WG_PIECES_MAX
	MaxName   = C.WG_NAME_MAX - 1
	MaxPath   = C.WG_PATH_MAX - 1
)

// Key is a secret by which two endpoints know each other.
type Key [C.WG_KEY_BYTES]byte

// Params describes an endpoint; driver.h's wg_params explains each field.
type Params struct {
	API                                                API
	Op                                                 Op
	PingPong, Bidirectional, Initiator, Sleep, Crowded bool
	// Verify gives each message of a round a slot of its own.
	Verify  bool
	Counted bool
	Sliced  bool

	Pieces                 []int64
	Stride                 int64
	SendLayout, RecvLayout string

	Outstanding, Window, Header int
	Thread, Threads             int

	Transport, Device, Prefix string
	LocalHost, PeerHost       string
	Key                       Key

	// Options has the values of drivers' own flags, by name. Those of other
	// drivers are ignored.
	Options map[string]string
	Rails   RailParams
}

// Size gives the size of a message.
func (p *Params) Size() int64 {
	var size int64
	for _, piece := range p.Pieces {
		size += piece
	}
	return size
}

// Memory gives the bytes that an endpoint's two areas take.
func (p *Params) Memory() int64 {
	send, recv := p.areas()
	return send.bytes() + recv.bytes()
}

const (
	line = 64
	page = 4096
	// One address's place in the cache biases a whole launch, so a ping-pong
	// visits up to 256 lines, each on another page: half of them at each end.
	maxSlots      = 128
	rotationBytes = 256 << 10
	verifyBytes   = 16 << 20
)

type area struct {
	slots, pitch, stride int64
}

func (a area) bytes() int64 { return roundUp(a.slots*a.pitch, page) }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// slotsIn gives how many slots of a size fit in budget, as a power of two.
func slotsIn(budget, size int64) int64 {
	n := min(max(budget/size, 1), maxSlots)
	return 1 << (bits.Len64(uint64(n)) - 1)
}

// areas lays out the send and the receive area.
func (p *Params) areas() (send, recv area) {
	extent := max(p.Size(), p.Stride*int64(len(p.Pieces)), 1)
	if HasGaps(p.SendLayout) {
		extent = 2 * p.Size()
	} else if p.Op == Alltoall {
		extent *= int64(max(CurrentMPI().Size, 1))
	}
	send = area{slots: 1, pitch: roundUp(extent, line)}
	recv = send
	switch {
	case p.Verify:
		send.slots = slotsIn(verifyBytes, extent)
		recv.slots = send.slots
	case p.PingPong && (p.Op == Put || p.Op == Add):
		recv.slots = slotsIn(rotationBytes, extent)
		recv.pitch = roundUp(extent, page) + line
	}
	scattered := p.SendLayout == "iov" || p.SendLayout == "shortiov" || p.SendLayout == "zcopy"
	switch {
	case p.Op == Get && scattered:
		recv.stride = p.Stride
	case scattered:
		send.stride = p.Stride
	}
	if p.RecvLayout == "iov" && p.Op != Put {
		recv.stride = p.Stride
	}
	return send, recv
}

func (a area) toC() C.struct_wg_area {
	return C.struct_wg_area{
		bytes: C.size_t(a.bytes()), pitch: C.size_t(a.pitch), stride: C.size_t(a.stride),
		mask: C.uint64_t(a.slots - 1), shift: C.uint(bits.TrailingZeros64(uint64(a.slots))),
	}
}

// setText copies text into a zeroed array, leaving its last byte alone.
func setText(array []C.char, text string) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&array[0])), len(array)-1), text)
}

func enum(names []string, name string) uint32 { return uint32(max(slices.Index(names, name), 0)) }

func (p *Params) toC(c *C.struct_wg_params) {
	c.api, c.op = uint32(p.API), uint32(p.Op)
	c.ping_pong, c.bidirectional = C.bool(p.PingPong), C.bool(p.Bidirectional)
	c.initiator, c.sleep, c.crowded = C.bool(p.Initiator), C.bool(p.Sleep), C.bool(p.Crowded)
	c.counted = C.bool(p.Counted)
	c.size, c.piece_count = C.size_t(p.Size()), C.uint(len(p.Pieces))
	for i, piece := range p.Pieces {
		c.pieces[i] = C.size_t(piece)
	}
	c.send_layout, c.recv_layout = enum(Layouts, p.SendLayout), enum(Layouts, p.RecvLayout)
	send, recv := p.areas()
	c.send, c.recv = send.toC(), recv.toC()
	c.outstanding, c.window, c.header = C.uint(p.Outstanding), C.uint(p.Window), C.int(p.Header)
	c.thread, c.threads = C.uint(p.Thread), C.uint(p.Threads)
	setText(c.transport[:], p.Transport)
	setText(c.device[:], p.Device)
	setText(c.prefix[:], p.Prefix)
	setText(c.local_host[:], p.LocalHost)
	setText(c.peer_host[:], p.PeerHost)
	for i, b := range p.Key {
		c.key[i] = C.uint8_t(b)
	}
	p.Rails.toC(&c.rails)
}
