package symbols

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// Sites gives the stack of each site that the engine counted, innermost first. The
// C runtime is one frame, with the name by which it was called. It gives nil for
// sites that are not a tree.
func (t *Table) Sites(counted *record.Sites) [][]Frame {
	var files []*file
	for _, library := range counted.Files {
		if library.BuildID == "" { // it ran on this host, so it is the file that is there
			library.BuildID = provenance.BuildID(library.Path)
		}
		files = append(files, t.open(observe.File{Path: library.Path, BuildID: library.BuildID}))
	}
	stacks := make([][]Frame, len(counted.Sites))
	entered := make(map[int]Function) // by the call
	for i, site := range counted.Sites {
		if site.File < 0 || site.File >= len(files) || site.Caller < 0 || site.Caller > i {
			return nil
		}
		f := files[site.File]
		address := f.address(site.Offset)
		frame := Frame{Function: Function{f.symbolAt(address).name, f.library}, file: f, address: address}
		var callers []Frame
		if site.Caller > 0 {
			callers = stacks[site.Caller-1]
		}
		// A function of the runtime may jump on to an inner one, whose name means less.
		if frame.inLibc() && f.exports(frame.Name) {
			entered[site.Caller] = frame.Function
		} else if entry, ok := entered[site.Caller]; ok && frame.inLibc() {
			frame.Function = entry
		}
		stacks[i] = push(frame, callers)
	}
	return stacks
}

func push(frame Frame, callers []Frame) []Frame {
	switch {
	case callers == nil:
		frame.Name = strings.TrimSuffix(frame.Name, stubSuffix)
	case frame.IsStub(), frame.inLibc() && callers[0].inLibc():
		return callers
	case frame.inLibc():
		if name := callers[0].imported(); frame.file.exports(name) {
			frame.Name = name
		}
	}
	return slices.Concat([]Frame{frame}, callers)
}

// imported names the function of another file that the frame's instruction calls, if any.
func (f Frame) imported() string {
	if !f.file.isX86() {
		return ""
	}
	call, _ := f.file.instruction(f.address)
	_, name := f.file.callee(f.address + uint64(call.Len))
	return name
}
