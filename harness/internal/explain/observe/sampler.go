package observe

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/topo"
)

const (
	// topBytes is how much of the top of the stack a sample carries.
	topBytes = 512
	// maxChain bounds the frames that the kernel follows.
	maxChain = 48
	// maxRecorded bounds the wrapper's memory. Later records are dropped.
	maxRecorded = 96 << 20
	// ringBytes is the size of a CPU's buffer. An ordinary user may lock 516 KiB
	// for each CPU, and a server and a client may both be sampled on one host.
	ringBytes = 128 << 10
	// faultPeriod is how many page faults are counted before one is recorded.
	faultPeriod = 8
)

// followChildren makes an event count from the moment that a child of the
// calling thread executes a program, and in everything which that starts.
const followChildren = unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec | unix.PerfBitExcludeHv

func openEvent(attr unix.PerfEventAttr, cpu int) (fd int, err error) {
	attr.Size = uint32(unsafe.Sizeof(attr))
	return unix.PerfEventOpen(&attr, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

// sampler collects the kernel's records. An inherited event can have a buffer
// only if it is tied to a CPU, so there is one for each.
type sampler struct {
	keeper
	seesKernel bool
	rings      []*ring
	records    [][]byte // each piece holds whole records of one CPU
	recorded   int
	wake       *os.File // closing it ends collect
	done       chan struct{}
}

// ring is one CPU's buffer.
type ring struct {
	fd      int
	control *unix.PerfEventMmapPage
	data    []byte
}

// newSampler samples on a timer, which needs no hardware counters.
func newSampler(request Request) (*sampler, error) {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: uint64(request.Period),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_STACK_USER,
		Bits: followChildren | unix.PerfBitExcludeCallchainKernel | unix.PerfBitMmap | unix.PerfBitComm | unix.PerfBitCommExec |
			unix.PerfBitTask | unix.PerfBitContextSwitch | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark,
		Wakeup: ringBytes / 4, Clockid: unix.CLOCK_MONOTONIC, Sample_stack_user: topBytes, Sample_max_stack: maxChain,
	}
	s := &sampler{keeper: keeper{request.Keep, make(map[string]string)}, seesKernel: true, done: make(chan struct{})}
	// Every CPU is watched, because mpirun moves its ranks where it likes.
	for _, cpu := range onlineCPUs() {
		fd, err := openEvent(attr, cpu)
		if s.seesKernel && (errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)) {
			s.seesKernel, attr.Bits = false, attr.Bits|unix.PerfBitExcludeKernel
			fd, err = openEvent(attr, cpu)
		}
		if err != nil {
			return nil, os.NewSyscallError("perf_event_open", err)
		}
		page := os.Getpagesize()
		mapped, err := unix.Mmap(fd, 0, page+ringBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return nil, os.NewSyscallError("mmap", err)
		}
		if err := recordFaults(attr.Bits&unix.PerfBitExcludeKernel, cpu, fd); err != nil {
			return nil, os.NewSyscallError("perf_event_open", err)
		}
		s.rings = append(s.rings, &ring{fd: fd, control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapped[0])), data: mapped[page:]})
	}
	woken, wake, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.wake = wake
	go s.collect(woken)
	return s, nil
}

// recordFaults adds page faults to a CPU's buffer, as samples that hold only a time.
func recordFaults(exclude uint64, cpu, buffer int) error {
	fd, err := openEvent(unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_PAGE_FAULTS, Sample: faultPeriod,
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME, Clockid: unix.CLOCK_MONOTONIC,
		Bits: followChildren | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | exclude,
	}, cpu)
	if err != nil {
		return err
	}
	return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, buffer)
}

func onlineCPUs() []int {
	text, _ := os.ReadFile("/sys/devices/system/cpu/online")
	cpus, err := topo.ParseCPUList(strings.TrimSpace(string(text)))
	if err != nil {
		for cpu := range runtime.NumCPU() {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// collect does little but copy bytes, to take as little as it can from the program.
func (s *sampler) collect(woken *os.File) {
	defer close(s.done)
	defer woken.Close()
	fds := []unix.PollFd{{Fd: int32(woken.Fd()), Events: unix.POLLIN}}
	for _, r := range s.rings {
		fds = append(fds, unix.PollFd{Fd: int32(r.fd), Events: unix.POLLIN})
	}
	for fds[0].Revents == 0 {
		_, _ = unix.Poll(fds, -1)
		for _, r := range s.rings {
			tail, head := r.control.Data_tail, atomic.LoadUint64(&r.control.Data_head)
			if size := int(head - tail); s.recorded < maxRecorded {
				from := int(tail % ringBytes)
				first := min(size, ringBytes-from)
				s.records = append(s.records, slices.Concat(r.data[from:from+first], r.data[:size-first]))
				s.recorded += size
				s.keep(s.records[len(s.records)-1])
			}
			atomic.StoreUint64(&r.control.Data_tail, head)
		}
	}
}

func (s *sampler) stop() [][]byte {
	s.wake.Close()
	<-s.done
	return s.records
}

// samplingAdvice says which setting stands in the way of sampling.
func samplingAdvice(err error) string {
	text, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	level, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	var call *os.SyscallError
	switch {
	case errors.As(err, &call) && call.Syscall == "mmap":
		return fmt.Sprintf("there is no locked memory for samples (%v); raise 'ulimit -l' or kernel.perf_event_mlock_kb", err)
	case level > 2:
		return fmt.Sprintf("sampling is forbidden, because kernel.perf_event_paranoid is %d; 'sysctl kernel.perf_event_paranoid=2' allows it", level)
	}
	return fmt.Sprintf("sampling is forbidden (%v); it needs kernel.perf_event_paranoid at 2 or less and, in a container, --cap-add PERFMON", err)
}
