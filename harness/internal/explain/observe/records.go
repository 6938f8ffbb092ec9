package observe

import (
	"cmp"
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// kernelRecord is one record of a sampler's buffer, as perf_event_open(2) lays
// it out for the sampler's settings.
type kernelRecord struct {
	kind     uint32
	misc     uint16
	pid, tid int
	time     int64
	body     []byte
}

func word32(b []byte, at int) int    { return int(binary.NativeEndian.Uint32(b[at:])) }
func word64(b []byte, at int) uint64 { return binary.NativeEndian.Uint64(b[at:]) }

func (r kernelRecord) mapping() mapping {
	start := word64(r.body, 8)
	return mapping{start, start + word64(r.body, 16), word64(r.body, 24), unix.ByteSliceToString(r.body[32:])}
}

// inOrder merges the records of all CPUs, so that a sample comes after the
// mapping of its code.
func inOrder(buffers [][]byte) []kernelRecord {
	const header, identity = 8, 16
	var records []kernelRecord
	for _, b := range buffers {
		for len(b) >= header {
			size := int(binary.NativeEndian.Uint16(b[6:]))
			if size < header+identity || size > len(b) {
				break
			}
			r := kernelRecord{kind: uint32(word32(b, 0)), misc: binary.NativeEndian.Uint16(b[4:])}
			// A sample starts with its thread and time, and other records end with them.
			who := b[size-identity:]
			r.body = b[header : size-identity]
			if r.kind == unix.PERF_RECORD_SAMPLE {
				who, r.body = b[header:], b[header+identity:size]
			}
			r.pid, r.tid, r.time = word32(who, 0), word32(who, 4), int64(word64(who, 8))
			records, b = append(records, r), b[size:]
		}
	}
	slices.SortStableFunc(records, func(a, b kernelRecord) int { return cmp.Compare(a.time, b.time) })
	return records
}

// threadClock divides a thread's life into running, sleeping and the rest.
type threadClock struct {
	since      int64
	ran, slept int64
	adding     *int64 // nil while it waits for a CPU
}

func (c *threadClock) change(at int64, to *int64) {
	if c.adding != nil {
		*c.adding += at - c.since
	}
	c.since, c.adding = at, to
}

// replay follows the processes through the records, and gives the samples and
// events of all but launchers.
func replay(buffers [][]byte, began int64, stacks *stackTable) ([]Sample, map[string]Events) {
	var samples []Sample
	var faults, sleeps []float64
	spaces := make(map[int]addressSpace)
	launchers := make(map[int]bool)
	clocks := make(map[int]*threadClock)
	for _, r := range inOrder(buffers) {
		clock := clocks[r.tid]
		if clock == nil {
			clock = new(threadClock)
			clocks[r.tid] = clock
		}
		if launchers[r.pid] && (r.kind == unix.PERF_RECORD_SAMPLE || r.kind == unix.PERF_RECORD_SWITCH) {
			continue
		}
		switch r.kind {
		case unix.PERF_RECORD_COMM:
			if r.misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0 {
				delete(spaces, r.pid)
				launchers[r.pid] = launcherName.MatchString(unix.ByteSliceToString(r.body[8:]))
			}
		case unix.PERF_RECORD_FORK:
			if child, parent := word32(r.body, 0), word32(r.body, 4); child != parent {
				spaces[child], launchers[child] = slices.Clone(spaces[parent]), launchers[parent]
			}
		case unix.PERF_RECORD_MMAP:
			spaces[r.pid] = append(spaces[r.pid], r.mapping())
		case unix.PERF_RECORD_SWITCH:
			switch {
			case r.misc&unix.PERF_RECORD_MISC_SWITCH_OUT == 0:
				clock.change(r.time, &clock.ran)
			case r.misc&unix.PERF_RECORD_MISC_SWITCH_OUT_PREEMPT == 0:
				clock.change(r.time, &clock.slept)
				sleeps = append(sleeps, seconds(r.time-began))
			default:
				clock.change(r.time, nil)
			}
		case unix.PERF_RECORD_SAMPLE:
			if len(r.body) == 0 {
				faults = append(faults, seconds(r.time-began))
				continue
			}
			clock.change(r.time, &clock.ran)
			chain, top := readSample(r.body)
			inKernel := r.misc&unix.PERF_RECORD_MISC_CPUMODE_MASK == unix.PERF_RECORD_MISC_KERNEL
			if stack, ok := stacks.add(spaces[r.pid], chain, top, inKernel); ok {
				samples = append(samples, Sample{seconds(r.time - began), r.tid, stack, seconds(clock.ran), seconds(clock.slept)})
			}
		}
	}
	return samples, map[string]Events{PageFaults: {faults, faultPeriod}, ContextSwitches: {sleeps, 1}}
}

// readSample gives a sample's call chain and the top of its stack.
func readSample(body []byte) (chain []uint64, top []byte) {
	frames := int(word64(body, 0))
	for i := range frames {
		// The highest values are not addresses, but say whose frames follow.
		if pc := word64(body, 8+8*i); int64(pc) >= 0 || int64(pc) < unix.PERF_CONTEXT_MAX {
			chain = append(chain, pc)
		}
	}
	body = body[8+8*frames:]
	if room := int(word64(body, 0)); room > 0 {
		top = body[8:][:word64(body, 8+room)]
	}
	return chain, top
}
