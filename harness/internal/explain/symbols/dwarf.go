package symbols

import (
	"cmp"
	"debug/dwarf"
	"path/filepath"
	"slices"
	"sort"
)

// source is a file's DWARF, of which a compilation unit is read when it is
// first needed.
type source struct {
	opened bool
	data   *dwarf.Data
	units  []*unit
}

type unit struct {
	entry   *dwarf.Entry
	ranges  [][2]uint64
	read    bool
	files   []*dwarf.LineFile
	rows    []row     // by address
	inlined []inlined // an outer one before those inside it
}

// row says that the code from an address on comes from a line.
type row struct {
	address uint64
	line    Line // zero where a stretch of code ends
}

type inlined struct {
	ranges [][2]uint64
	origin dwarf.Offset
	call   Line // where it was called
}

func covers(ranges [][2]uint64, address uint64) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return address >= r[0] && address < r[1] })
}

// unitAt gives the compilation unit that holds an address, or nil. The runtime
// is passed over: its DWARF is large, and its lines are not the user's.
func (f *file) unitAt(address uint64) *unit {
	s := &f.source
	if !s.opened && f.debug != nil && !runtimeLibrary.MatchString(f.library) {
		s.opened = true
		if s.data, _ = f.debug.DWARF(); s.data != nil {
			s.listUnits()
		}
	}
	for _, u := range s.units {
		if address != 0 && covers(u.ranges, address) {
			if !u.read {
				u.read = true
				u.readRows(s.data)
				u.readInlined(s.data)
			}
			return u
		}
	}
	return nil
}

func (s *source) listUnits() {
	for r := s.data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil || err != nil {
			return
		}
		ranges, _ := s.data.Ranges(entry)
		s.units = append(s.units, &unit{entry: entry, ranges: ranges})
	}
}

func (u *unit) readRows(data *dwarf.Data) {
	r, _ := data.LineReader(u.entry)
	var e dwarf.LineEntry
	for r != nil && r.Next(&e) == nil {
		next := row{address: e.Address}
		if !e.EndSequence && e.File != nil {
			next.line = Line{File: u.path(e.File), Number: e.Line}
		}
		u.rows = append(u.rows, next)
	}
	if r != nil {
		u.files = r.Files()
	}
	slices.SortStableFunc(u.rows, func(a, b row) int { return cmp.Compare(a.address, b.address) })
}

// path gives a file's whole path. DWARF 5 may name it from the folder of the compiler, which
// in a recursive make is not the project's.
func (u *unit) path(file *dwarf.LineFile) string {
	folder, _ := u.entry.Val(dwarf.AttrCompDir).(string)
	if filepath.IsAbs(file.Name) || !filepath.IsAbs(folder) {
		folder = ""
	}
	return filepath.Join(folder, file.Name)
}

func (u *unit) readInlined(data *dwarf.Data) {
	r := data.Reader()
	r.Seek(u.entry.Offset)
	for {
		entry, err := r.Next()
		if entry == nil || err != nil || entry.Tag == dwarf.TagCompileUnit && entry.Offset != u.entry.Offset {
			return
		}
		if entry.Tag == dwarf.TagInlinedSubroutine {
			ranges, _ := data.Ranges(entry)
			origin, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
			in := inlined{ranges: ranges, origin: origin}
			number, _ := entry.Val(dwarf.AttrCallLine).(int64)
			if i, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && uint64(i) < uint64(len(u.files)) && u.files[i] != nil {
				in.call = Line{File: u.path(u.files[i]), Number: int(number)}
			}
			u.inlined = append(u.inlined, in)
		}
	}
}

func (f *file) lineChain(address uint64) []Line {
	u := f.unitAt(address)
	if u == nil {
		return f.goLine(address)
	}
	i := sort.Search(len(u.rows), func(i int) bool { return u.rows[i].address > address }) - 1
	if i < 0 || u.rows[i].line.Number == 0 {
		return nil
	}
	chain := []Line{u.rows[i].line}
	for _, in := range slices.Backward(u.inlined) {
		if covers(in.ranges, address) {
			r := f.source.data.Reader()
			r.Seek(in.origin)
			if origin, _ := r.Next(); origin != nil {
				chain[len(chain)-1].Inlined, _ = origin.Val(dwarf.AttrName).(string)
			}
			chain = append(chain, in.call)
		}
	}
	return chain
}

func (f *file) lines(s symbol) (lines []Line) {
	if u := f.unitAt(s.address); u != nil {
		for _, r := range u.rows {
			if r.address >= s.address && r.address < s.address+s.size && r.line.Number > 0 {
				lines = append(lines, r.line)
			}
		}
	}
	return lines
}
