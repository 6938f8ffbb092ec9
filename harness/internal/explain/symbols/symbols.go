// Package symbols turns sampled addresses into functions and source lines,
// from the ELF symbol tables and DWARF of the files that ran.
package symbols

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Function identifies a function in either build.
type Function struct {
	Name    string // Unnamed where the file has no symbol for it
	Library string // the file's name without its version, such as libucp.so
}

// Unnamed is the name of all the code of a library that has no symbol.
const Unnamed = result.UnnamedCode

// Line is a place in the source. It is zero where the build has no DWARF.
type Line struct {
	File   string
	Number int
	// Inlined names the function that the line belongs to, if that was inlined.
	Inlined string
}

// Frame is one function on a stack.
type Frame struct {
	Function
	// Spins is set if the instruction is in a loop that only watches memory.
	Spins bool

	file    *file
	address uint64
}

// Line gives the frame's source line. Reading DWARF takes time, so it is done
// only on request.
func (f Frame) Line() Line {
	if chain := f.LineChain(); chain != nil {
		return chain[0]
	}
	return Line{}
}

// LineChain gives the frame's line and then, if that was inlined, the line of
// each call that led to it.
func (f Frame) LineChain() []Line {
	if f.file == nil {
		return nil
	}
	return f.file.lineChain(f.address)
}

// Lines gives every line that the frame's function was compiled from.
func (f Frame) Lines() []Line { return f.file.lines(f.file.symbolAt(f.address)) }

// File gives the file that holds the frame's code.
func (f Frame) File() observe.File { return f.file.File }

var runtimeLibrary = regexp.MustCompile(`^(lib(c|m|pthread|rt|dl|gcc_s|stdc\+\+)\.so|ld-.*|\[vdso\])$`)

var goRuntime = regexp.MustCompile(`^(runtime|internal|syscall|sync)[./]`)

// InRuntime reports whether the function is part of C's runtime or of Go's,
// where the caller says more than the source does.
func (f Function) InRuntime() bool { return f.inLibc() || goRuntime.MatchString(f.Name) }

// Telling reports whether the function says something by itself: it has a name, and is
// not the runtime's.
func (f Function) Telling() bool { return !f.InRuntime() && f.Name != Unnamed }

func (f Function) inLibc() bool { return runtimeLibrary.MatchString(f.Library) }

var libraryVersion = regexp.MustCompile(`(-[\d.]+)?\.so(\.[\w.-]+)?$`)

// LibraryName gives a file's name without its version.
func LibraryName(path string) string {
	return libraryVersion.ReplaceAllString(filepath.Base(path), ".so")
}

// Table reads each file once. Its zero value is ready for use.
type Table struct{ files map[observe.File]*file }

// Close closes the files, after which no frame gives lines.
func (t *Table) Close() {
	for _, f := range t.files {
		f.close()
	}
}

func (t *Table) open(id observe.File) *file {
	if t.files[id] == nil {
		if t.files == nil {
			t.files = make(map[observe.File]*file)
		}
		t.files[id] = &file{File: id, library: LibraryName(id.Path)}
		// A file that ran on another host is read here only if it is the same.
		if id.BuildID != "" && provenance.BuildID(id.Path) == id.BuildID {
			t.files[id].read()
		}
	}
	return t.files[id]
}

// Stacks gives the frames of each of an observation's stacks, innermost first.
func (t *Table) Stacks(o *observe.Observation) [][]Frame {
	frame := func(a observe.Address, back uint64) Frame {
		f := t.open(o.Files[a.File])
		address := f.address(a.Offset) - back
		return Frame{Function: Function{f.symbolAt(address).name, f.library}, file: f, address: address}
	}
	// A return address is one past its call, which may be a line's last instruction.
	callers := func(returns []observe.Address) (frames []Frame) {
		for _, a := range returns {
			frames = append(frames, frame(a, 1))
		}
		return frames
	}
	stacks := make([][]Frame, len(o.Stacks))
	for i, s := range o.Stacks {
		stacks[i] = join(frame(s.Chain[0], 0), callers(s.Top), callers(s.Chain[1:]), s.OnTop)
	}
	return stacks
}

// join makes a stack of the kernel's chain. Frame pointers always miss the
// caller of a function that has no frame, such as memcpy, and in most release
// builds they miss every caller. So callers are looked for at the top of the
// stack, and each is believed only if its call instruction leads to the last.
func join(leaf Frame, top, chain []Frame, onTop bool) []Frame {
	if bad := slices.IndexFunc(chain, func(f Frame) bool { return !f.file.endsCall(f.address + 1) }); bad >= 0 {
		chain = chain[:bad]
	}
	stack := []Frame{leaf}
	at := slices.IndexFunc(top, leaf.calledBy)
	// Many of the runtime's functions push nothing, which also shows a caller that
	// came through a pointer.
	if onTop && leaf.inLibc() && !top[0].inLibc() && top[0].file.isX86() && top[0].file.endsCall(top[0].address+1) {
		at = 0
	} else if at >= 0 && leaf.inLibc() && callsNothing(top[at]) {
		at = -1
	}
	if at >= 0 {
		caller := top[at]
		switch _, imported := caller.file.callee(caller.address + 1); {
		case caller.file == leaf.file || imported == leaf.Name || !leaf.file.exports(imported):
		case leaf.inLibc():
			// The runtime's inner names, such as _int_malloc, mean less than the one called.
			stack[0].Name = imported
		case !slices.Contains(chain, caller):
			stack = append(stack, Frame{Function: Function{imported, leaf.Library}, file: leaf.file})
		}
	}
	for at >= 0 && !slices.Contains(chain, top[at]) {
		stack = append(stack, top[at])
		called := top[at]
		top = top[at+1:]
		at = slices.IndexFunc(top, called.calledBy)
	}
	stack = append(stack, chain...)
	polled := len(stack) > 1 && stack[1].file.spins(stack[1].address+1)
	stack[0].Spins = leaf.file.spins(leaf.address) || polled && (leaf.IsStub() || leaf.file.returnsIdle(leaf.address))
	return stack
}

// callsNothing reports whether a caller called a function such as memcpy, whose
// return address is either on top of the stack or left over from earlier.
func callsNothing(caller Frame) bool {
	_, imported := caller.file.callee(caller.address + 1)
	return strings.HasPrefix(imported, "mem") && imported != "memalign"
}

const stubSuffix = "@plt"

// IsStub reports whether the function only jumps to another library's.
func (f Function) IsStub() bool { return strings.HasSuffix(f.Name, stubSuffix) }

// calledBy reports whether the call instruction of a caller leads to the frame.
func (f Frame) calledBy(caller Frame) bool {
	direct, imported := caller.file.callee(caller.address + 1)
	if caller.file != f.file {
		return !f.IsStub() && f.file.exports(imported)
	}
	return !f.inLibc() && f.Name != Unnamed && (direct == f.Name || imported == strings.TrimSuffix(f.Name, stubSuffix))
}

// exports reports whether a call to an imported function can land in the file.
func (f *file) exports(name string) bool {
	if f.library == "[vdso]" {
		return strings.Contains(name, "time") || strings.HasSuffix(name, "getcpu")
	}
	return f.exported[name]
}
