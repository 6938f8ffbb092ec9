package symbols

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
)

// Routine identifies one stretch of a file's machine code in any build of that file.
type Routine struct {
	Name string
	// Nth tells apart those of one name: static functions, clones and overloads.
	Nth int
}

// Code is where a routine lies, and what it does.
type Code struct {
	Address uint64
	// Alignment is the largest that any code in its file asks for, in bytes.
	Alignment uint64
	// Digest stands for its instructions, without padding and without the addresses
	// that the linker fills in. It says nothing of the data that they read.
	Digest [sha256.Size]byte
}

// RoutineAt gives the routine at an offset in a file. Its name is Unnamed where the
// file has no symbol for it. A stub that only jumps to another library is no routine.
func (t *Table) RoutineAt(id observe.File, offset uint64) (r Routine, ok bool) {
	f := t.open(id)
	at := f.symbolAt(f.address(offset))
	if at.size == 0 {
		return Routine{Name: Unnamed}, at.name == Unnamed
	}
	return Routine{at.name, slices.Index(f.named(at.name), at)}, true
}

// Code gives a routine's code, if the file has it and is for x86-64 or arm64.
func (t *Table) Code(id observe.File, r Routine) (code Code, ok bool) {
	f := t.open(id)
	all := f.named(r.Name)
	if r.Nth >= len(all) {
		return code, false
	}
	s, digest := all[r.Nth], sha256.New()
	switch text := f.code(s.address, int(min(s.size, maxRoutine))); {
	case uint64(len(text)) != s.size:
		return code, false
	case f.elf.Machine == elf.EM_X86_64:
		f.writeX86(digest, s, text)
	case f.elf.Machine == elf.EM_AARCH64:
		f.writeARM64(digest, s, text)
	default:
		return code, false
	}
	code = Code{Address: s.address, Digest: [sha256.Size]byte(digest.Sum(nil))}
	if text := f.elf.Section(".text"); text != nil {
		code.Alignment = text.Addralign
	}
	return code, true
}

// Digest stands for a function's instructions in whichever of the files is its library.
// On a processor whose code is not read, it stands only for their length.
func (t *Table) Digest(files []observe.File, fn Function) (digest string) {
	i := slices.IndexFunc(files, func(id observe.File) bool { return LibraryName(id.Path) == fn.Library })
	if i < 0 {
		return ""
	}
	for nth, s := range t.open(files[i]).named(fn.Name) {
		if code, ok := t.Code(files[i], Routine{fn.Name, nth}); ok {
			digest += string(code.Digest[:])
		} else {
			digest += fmt.Sprintln(s.size)
		}
	}
	return digest
}

// maxRoutine bounds what a damaged symbol table can make us read.
const maxRoutine = 16 << 20

func (f *file) named(name string) (all []symbol) {
	for _, s := range f.symbols {
		if s.name == name {
			all = append(all, s)
		}
	}
	return all
}

// writeX86 writes a routine's instructions in a form that is the same wherever it lies.
func (f *file) writeX86(w io.Writer, s symbol, text []byte) {
	var kept []x86asm.Inst
	var ends []uint64 // of each that is kept
	for at := 0; at < len(text); {
		inst := decodeX86(text[at:])
		isPadding := inst.Op == x86asm.NOP || inst.Len == 1 && text[at] == 0xcc
		if at += inst.Len; !isPadding {
			kept, ends = append(kept, inst), append(ends, s.address+uint64(at))
		}
	}
	for i, inst := range kept {
		for k, arg := range inst.Args {
			switch arg := arg.(type) {
			case x86asm.Rel:
				inst.Args[k] = x86asm.Rel(0)
				if target := ends[i] + uint64(arg); target-s.address < s.size {
					place, _ := slices.BinarySearch(ends, target+1)
					fmt.Fprintln(w, place)
				} else {
					fmt.Fprintln(w, f.symbolAt(target).name)
				}
			case x86asm.Mem:
				// For a vector instruction, the decoder leaves RIP out.
				if arg.Base == x86asm.RIP || arg.Base+arg.Index+arg.Segment == 0 || f.isFixedAddress(uint64(arg.Disp)) {
					arg.Disp = 0
				}
				inst.Args[k] = arg
			case x86asm.Imm:
				if f.isFixedAddress(uint64(arg)) {
					inst.Args[k] = x86asm.Imm(0)
				}
			}
		}
		fmt.Fprintln(w, inst, inst.MemBytes)
	}
}

// decodeX86 always gives something that stands for the first bytes of a text. Where it
// is wrong about their length, equal code may seem to differ, but not the reverse.
func decodeX86(text []byte) x86asm.Inst {
	const vex2, vex3, zeroUpper, move = 0xc5, 0xc4, 0x77, 0x8b
	if len(text) >= 3 && text[0] == vex2 && text[2] == zeroUpper { // the decoder gets its length wrong
		return x86asm.Inst{Op: x86asm.VZEROUPPER, Len: 3, Args: x86asm.Args{x86asm.Imm(text[1])}}
	}
	if inst, err := x86asm.Decode(text, 64); err == nil {
		return inst
	}
	// It lacks the shifts and multiplications of BMI, whose operands are written as a move's are.
	if len(text) > maxInstruction && text[0] == vex3 {
		if inst, err := x86asm.Decode(append([]byte{move}, text[4:maxInstruction]...), 64); err == nil {
			inst.Len, inst.Args[2] = inst.Len+3, x86asm.Imm(binary.BigEndian.Uint32(text)&0xffffff)<<32
			if hasImmediate := text[1]&31 == 3; hasImmediate {
				inst.Len, inst.Args[3] = inst.Len+1, x86asm.Imm(text[inst.Len])
			}
			return inst
		}
	}
	return x86asm.Inst{Len: 1, Args: x86asm.Args{x86asm.Imm(text[0])}}
}

// isFixedAddress reports whether a number points into a program that is always loaded
// at the same place, whose instructions may hold addresses as they are.
func (f *file) isFixedAddress(n uint64) bool {
	return f.elf.Type == elf.ET_EXEC && slices.ContainsFunc(f.elf.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && n-p.Vaddr <= p.Memsz
	})
}

// writeARM64 is writeX86 for arm64. There an address comes in two halves: ADRP puts its
// page into a register, and a later addition, load or store adds the rest.
func (f *file) writeARM64(w io.Writer, s symbol, text []byte) {
	const nop, lowHalf = 0xd503201f, 0xfff << 10
	var holdsPage [32]bool
	for at := 0; at+4 <= len(text); at += 4 {
		word := binary.LittleEndian.Uint32(text[at:])
		to, from := word&31, word>>5&31
		isAdd, isLoadOrStore := word&0xffc00000 == 0x91000000, word&0x3b000000 == 0x39000000
		switch {
		case word == nop || word == 0:
			continue
		case word&0x7c000000 == 0x14000000: // B or BL
			if target := s.address + uint64(at) + uint64(int32(word<<6)>>4); target-s.address >= s.size {
				fmt.Fprintln(w, f.symbolAt(target).name)
				word &= 0xfc000000
			}
		case word&0x1f000000 == 0x10000000: // ADR or ADRP
			holdsPage[to] = true
			word &= 0x9f00001f
		case holdsPage[from] && (isAdd || isLoadOrStore):
			holdsPage[from] = !isAdd || to != from
			word &^= lowHalf
		}
		fmt.Fprintln(w, word)
	}
}
