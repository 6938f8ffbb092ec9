package native

/*
#include "count.h"
#include "library.h"
*/
import "C"

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/wiregauge/wiregauge/engine/record"
)

// CanCount says whether [Endpoint.Count] works on this kind of processor.
const CanCount = C.WG_CAN_TRACE != 0

// Window says which iterations are counted: those after the warm-up, and after
// a lead-in that is traced and dropped.
type Window struct {
	Warmup, LeadIn, Counted uint64
}

// tracer guards the handler of SIGTRAP, of which a process has one.
var tracer sync.Mutex

// Count runs the test in step with the peer's Count, as count.h describes, on an
// endpoint that is new. It adds to the tree what this end executed in the window.
// Where the driver loads a library, the engine's own instructions are left out.
func (e *Endpoint) Count(w Window, timeout time.Duration, tree *Tree) error {
	tracer.Lock()
	defer tracer.Unlock()
	count := C.struct_wg_count{
		warmup: C.uint64_t(w.Warmup), lead_in: C.uint64_t(w.LeadIn), counted: C.uint64_t(w.Counted),
		timeout: C.double(timeout.Seconds()),
	}
	defer C.wg_count_free(&count)
	if err := e.err(C.wg_count(e.c, &count)); err != nil {
		return err
	}
	if count.other_threads { // an error and no skip, or such a change would turn an optional count off
		return driverError{nil, "the library moves messages on a thread of its own, whose work cannot be counted; " +
			"turn that thread off, or time this case instead"}
	}
	tree.addTrace(unsafe.Slice(count.trace.at, count.trace.length), e.driver.table.libraries[0] == nil)
	return nil
}

// frame is a call that has not returned.
type frame struct {
	site  int // as a Site's Caller
	depth C.int32_t
}

// addTrace follows calls and returns by the depth of the stack, which holds
// through tail calls and longjmp.
func (t *Tree) addTrace(trace []C.struct_wg_executed, withEngine bool) {
	const outside = -1
	allocators := findAllocators()
	var code codeMap
	stack := []frame{{depth: outside}}
	allocatorDepth := C.int32_t(outside)
	for _, x := range trace {
		for len(stack) > 1 && x.depth <= stack[len(stack)-1].depth {
			stack = stack[:len(stack)-1]
		}
		if x.depth < allocatorDepth {
			allocatorDepth = outside
		}
		in := code.find(x.address)
		if in.engine && !withEngine {
			continue
		}
		site := record.Site{
			File: t.file(in.file), Offset: in.offset + uint64(x.address-in.start), Caller: stack[len(stack)-1].site,
			Instructions: 1, Syscall: int(x.syscall),
		}
		switch x.kind {
		case C.WG_ATOMIC:
			site.Atomics = 1
		case C.WG_SYSCALL:
			site.Syscalls = 1
		}
		if allocatorDepth == outside && allocators[x.address] {
			site.Allocations, allocatorDepth = 1, x.depth
		}
		if index := t.add(site); x.kind == C.WG_CALL {
			stack = append(stack, frame{index + 1, x.depth})
		}
	}
}

func findAllocators() map[C.uintptr_t]bool {
	entries := make([]C.uintptr_t, 4096)
	allocators := map[C.uintptr_t]bool{}
	for _, entry := range entries[:C.wg_find_allocators(&entries[0], C.int(len(entries)))] {
		allocators[entry] = true
	}
	return allocators
}

// mappedCode is library.h's wg_code.
type mappedCode struct {
	file       record.Library
	start, end C.uintptr_t
	offset     uint64
	engine     bool
}

// codeMap has the code that has been looked up so far.
type codeMap []mappedCode

func (m *codeMap) find(address C.uintptr_t) mappedCode {
	if i := slices.IndexFunc(*m, func(c mappedCode) bool { return c.start <= address && address < c.end }); i >= 0 {
		return (*m)[i]
	}
	found := new(C.struct_wg_code)
	// Code that was made at run time has no offsets that another launch would share.
	code := mappedCode{file: record.Library{Path: "[anonymous]"}, start: address, end: address + 1}
	if C.wg_find_code(address, found) {
		file := record.Library{Path: C.GoString(&found.file.path[0]), BuildID: C.GoString(&found.file.build_id[0])}
		code = mappedCode{file, found.start, found.end, uint64(found.offset), bool(found.engine)}
	}
	*m = append(*m, code)
	return code
}
