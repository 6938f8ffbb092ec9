package observe

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	jumpBytes = 5
	pageBytes = 4096
	// jumpReach is how far a jump goes. All of it is needed, because Go's runtime
	// reserves over 1 GiB between the C library and the engine's next free page.
	jumpReach = 1<<31 - 2*pageBytes
)

// addTally makes a call site count its own calls, and gives the address of the
// count, or 0 if it cannot. The thread must be stopped as it enters the call.
//
// The five bytes in front of the syscall instruction become a jump to a stub,
// which runs them, adds one to the count, and jumps back. Only this process's
// private copy of the code changes, and only sites in a known form are touched.
func addTally(tid int, info callInfo) uint64 {
	var code [1 + jumpBytes + 2]byte
	if _, err := unix.PtracePeekText(tid, uintptr(info.pc)-uintptr(len(code)), code[:]); err != nil {
		return 0
	}
	moved, syscallAt := code[1:1+jumpBytes], info.pc-2
	number := binary.LittleEndian.AppendUint32(nil, uint32(info.value))
	if !bytes.HasSuffix(code[:], []byte{0x0f, 0x05}) || !movable(code[0], moved, number) {
		return 0
	}
	stub := mapPages(tid)
	if distance := int64(stub - syscallAt); stub == 0 || max(distance, -distance) > jumpReach {
		return 0
	}
	// The count has a page of its own, because a write near running code is slow.
	count := stub + pageBytes
	relative := func(text []byte, at, to uint64) []byte {
		return binary.LittleEndian.AppendUint32(text, uint32(to-(at+uint64(len(text))+4)))
	}
	text := slices.Concat(moved, []byte{0x3d}, number, []byte{0x75, 8}) // cmp $number,%eax; jne over the next
	text = relative(append(text, 0xf0, 0x48, 0xff, 0x05), stub, count)  // lock incq count(%rip)
	text = relative(append(text, 0xe9), stub, syscallAt)                // jmp back
	if _, err := unix.PtracePokeText(tid, uintptr(stub), text); err != nil {
		return 0
	}
	site := syscallAt - jumpBytes
	if _, err := unix.PtracePokeText(tid, uintptr(site), relative([]byte{0xe9}, site, stub)); err != nil {
		return 0
	}
	return count
}

// movable reports whether five bytes are one of the instructions that the C
// library puts before a system call, which mean the same at any address.
func movable(before byte, code, number []byte) bool {
	const extendsRegister = 0x41
	loadsNumber := code[0] == 0xb8 && bytes.Equal(code[1:], number) && before != extendsRegister          // mov $number,%eax
	loadsArgument := bytes.HasPrefix(code, []byte{0x4c, 0x8b}) && code[2]&0xc7 == 0x44 && code[3] == 0x24 // mov N(%rsp),%rN
	return loadsNumber || loadsArgument
}

// mapPages has a thread map two pages in place of the call that it is entering,
// and brings it back to the entry of that call. It gives their address, or 0.
func mapPages(tid int) uint64 {
	var entry, regs unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &entry) != nil {
		return 0
	}
	// No signal may come between the two steps.
	var mask uint64
	all := ^mask
	if signalMask(unix.PTRACE_GETSIGMASK, tid, &mask) != 0 || signalMask(unix.PTRACE_SETSIGMASK, tid, &all) != 0 {
		return 0
	}
	defer signalMask(unix.PTRACE_SETSIGMASK, tid, &mask)
	step := func(regs *unix.PtraceRegs) bool {
		if unix.PtraceSetRegs(tid, regs) != nil || unix.PtraceSyscall(tid, 0) != nil {
			return false
		}
		// Any other news of the thread is left for the tracer's own wait.
		var info unix.Siginfo
		return unix.Waitid(unix.P_PID, tid, &info, unix.WSTOPPED|unix.WEXITED|unix.WALL|unix.WNOWAIT, nil) == nil && unix.PtraceGetRegs(tid, regs) == nil
	}
	regs = entry
	regs.Orig_rax, regs.Rdi, regs.Rsi = unix.SYS_MMAP, 0, 2*pageBytes
	regs.Rdx, regs.R10 = unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS
	regs.R8, regs.R9 = all, 0
	if !step(&regs) {
		return 0
	}
	entry.Rip, entry.Rax = entry.Rip-2, entry.Orig_rax
	if !step(&entry) || int64(regs.Rax) < 0 {
		return 0
	}
	return regs.Rax
}

func signalMask(request, tid int, mask *uint64) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)), 0, 0)
	return errno
}
