package symbols

import (
	"bytes"
	"debug/elf"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// This file reads x86-64 instructions. Other processors keep frame pointers by
// default, so their chains are believed as they are.

const maxInstruction = 15

func (f *file) isX86() bool { return f.elf != nil && f.elf.Machine == elf.EM_X86_64 }

func (f *file) instruction(address uint64) (x86asm.Inst, bool) {
	inst, err := x86asm.Decode(f.code(address, maxInstruction), 64)
	return inst, err == nil
}

// callBefore gives the call instruction that returns to an address.
func (f *file) callBefore(address uint64) (x86asm.Inst, bool) {
	if inst, known := f.calls[address]; known {
		return inst, inst.Op == x86asm.CALL
	}
	f.calls[address] = x86asm.Inst{}
	const longest = 7
	code := f.code(address-longest, longest)
	for _, length := range []int{5, 6, 2, 3, 4, 7} {
		if inst, err := x86asm.Decode(code[max(0, len(code)-length):], 64); err == nil && inst.Op == x86asm.CALL && inst.Len == length {
			f.calls[address] = inst
			return inst, true
		}
	}
	return x86asm.Inst{}, false
}

// endsCall reports whether an address can be a return address.
func (f *file) endsCall(address uint64) bool {
	if !f.isX86() {
		return true
	}
	_, ok := f.callBefore(address)
	return ok
}

// callee names what the call that returns to an address calls: a function of
// the same file, or one that it imports. A call through a pointer has neither.
func (f *file) callee(address uint64) (direct, imported string) {
	if !f.isX86() {
		return "", ""
	}
	call, _ := f.callBefore(address)
	if rel, ok := call.Args[0].(x86asm.Rel); ok {
		target := address + uint64(rel)
		if name := f.stubTarget(target); name != "" {
			return "", name
		}
		return f.symbolAt(target).name, ""
	}
	return "", f.importAt(call, address)
}

// importAt names the import whose slot an instruction reads, given its end.
func (f *file) importAt(inst x86asm.Inst, end uint64) string {
	if slot, ok := inst.Args[0].(x86asm.Mem); ok && slot.Base == x86asm.RIP {
		return f.imports[end+uint64(int32(slot.Disp))]
	}
	return ""
}

// stubTarget names the import that the code at an address jumps straight to.
func (f *file) stubTarget(address uint64) string {
	if !f.isX86() {
		return ""
	}
	if endbr64 := []byte{0xf3, 0x0f, 0x1e, 0xfa}; bytes.Equal(f.code(address, len(endbr64)), endbr64) {
		address += uint64(len(endbr64))
	}
	if jump, ok := f.instruction(address); ok && jump.Op == x86asm.JMP {
		return f.importAt(jump, address+uint64(jump.Len))
	}
	return ""
}

// spins reports whether an address is in a short loop that changes nothing, so
// that only another thread or a device can end it. The loop may call a function
// that does the looking.
func (f *file) spins(address uint64) bool {
	return f.isX86() && f.quietPath(address, nil, func(at uint64, _ x86asm.Inst, path []x86asm.Inst) bool {
		return at == address && path != nil && watchesMemory(path)
	})
}

// returnsIdle reports whether the code at an address can return having changed
// nothing, as a poll does that finds nothing.
func (f *file) returnsIdle(address uint64) bool {
	return f.isX86() && f.quietPath(address, nil, func(_ uint64, next x86asm.Inst, path []x86asm.Inst) bool {
		return next.Op == x86asm.RET && !slices.ContainsFunc(path, isCall)
	})
}

func isCall(inst x86asm.Inst) bool { return inst.Op == x86asm.CALL }

// quietPath follows both ways of each branch, looking for a short way to a goal
// that neither stores nor computes.
func (f *file) quietPath(at uint64, path []x86asm.Inst, goal func(at uint64, next x86asm.Inst, path []x86asm.Inst) bool) bool {
	const longestPath = 10
	inst, ok := f.instruction(at)
	if !ok || len(path) > longestPath {
		return false
	}
	if goal(at, inst, path) {
		return true
	}
	path, at = append(path, inst), at+uint64(inst.Len)
	if rel, jumps := inst.Args[0].(x86asm.Rel); jumps && !isCall(inst) {
		return f.quietPath(at+uint64(rel), path, goal) || inst.Op != x86asm.JMP && f.quietPath(at, path, goal)
	}
	quiet := false
	switch _, stores := inst.Args[0].(x86asm.Mem); inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.NOP, x86asm.PAUSE, x86asm.LFENCE, x86asm.PUSH, x86asm.POP, x86asm.CALL:
		quiet = true
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.LEA, x86asm.AND:
		quiet = !stores
	case x86asm.XOR:
		quiet = inst.Args[0] == inst.Args[1]
	case x86asm.ADD, x86asm.SUB:
		quiet = inst.Args[0] == x86asm.RSP
	}
	return quiet && f.quietPath(at, path, goal)
}

// watchesMemory tells waiting from a walk along a list, in which what one turn
// loads is the next turn's address.
func watchesMemory(loop []x86asm.Inst) bool {
	written := make(map[x86asm.Reg]bool)
	for _, inst := range loop {
		if reg, ok := inst.Args[0].(x86asm.Reg); ok && inst.Op != x86asm.CMP && inst.Op != x86asm.TEST {
			if reg >= x86asm.EAX && reg <= x86asm.R15L {
				reg += x86asm.RAX - x86asm.EAX
			}
			written[reg] = true
		}
	}
	loads := slices.ContainsFunc(loop, isCall)
	for _, inst := range loop {
		for _, arg := range inst.Args {
			if place, ok := arg.(x86asm.Mem); ok && inst.Op != x86asm.NOP {
				if written[place.Base] || written[place.Index] {
					return false
				}
				loads = true
			}
		}
	}
	return loads
}
