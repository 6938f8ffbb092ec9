package main

import (
	"cmp"
	"fmt"
	"path/filepath"
)

// wire is a small messaging library, between two processes that spin while
// they wait. A fault is a macro that its source is compiled with.
var wire = library{name: "libwire", build: buildWire, faults: wireFaults, unchanged: 3, suite: func(f fault) string {
	const usualCount = 30000
	return fmt.Sprintf(`{name: wire, command: ["{prefix}/bin/pingpong", "{size}", "%d"], sizes: [%d]}`, cmp.Or(f.count, usualCount), f.size)
}}

var wireFaults = []fault{
	{name: "a lock", size: 4096, code: "FAULT_LOCK", cause: `pthread_mutex_(un)?lock .*put_fragment`},
	{name: "a lock that polling shares", size: 256, code: "FAULT_SHARED_LOCK", cause: `pthread_mutex_(un)?lock .*peer_sequence`},
	{name: "a system call", size: 256, code: "FAULT_SYSCALL", cause: `getpid: (0 -> 1 a message|new, and made very often)`},
	{name: "extra copies", size: 8192, code: "FAULT_COPY", cause: `mem(cpy|move).*prepare`},
	{name: "an allocation", size: 2048, code: "FAULT_ALLOCATION", cause: `alloc|free`},
	{name: "a cache-hostile stride", size: 2048, code: "FAULT_STRIDE", cause: `(?m)^record_fragment`},
	{name: "a sleep", size: 256, count: 2000, code: "FAULT_SLEEP", cause: `nanosleep: 0 -> 1 a message`},
	{name: "a changed setting", size: 2048, env: "WIRE_FRAGMENT=16", cause: `WIRE_FRAGMENT is now 16`},
	{name: "a linear search", size: 256, code: "FAULT_SEARCH", cause: `(?m)^find_route`},
	{name: "a log message", size: 256, code: "FAULT_LOGGING", cause: `printf`},
	{name: "a fresh mapping", size: 256, count: 5000, code: "FAULT_MAPPING", cause: `(mmap|munmap|Page faults): 0 -> 1 a message`},
}

func buildWire(dir, prefix string, f fault) error {
	dir = filepath.Join(dir, "wire")
	if err := cc(dir, "-D"+cmp.Or(f.code, "NO_FAULT"), "-shared", "-fPIC", "-pthread", "-o", prefix+"/lib/libwire.so", "wire.c"); err != nil {
		return err
	}
	return cc(dir, "-o", prefix+"/bin/pingpong", "pingpong.c", "-L"+prefix+"/lib", "-lwire")
}
