package layout

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

const (
	// These shares are of the samples in the builds' own files. A routine is hot from
	// hotShare. Changed code may have changedShare, for set-up and the like.
	hotShare, changedShare = 0.01, 0.02
	// fewestSamples are needed to say anything.
	fewestSamples = 20
	// The least alignment is a cache line. Beyond the most, all functions would compete
	// for a few sets of the cache.
	leastAlignment, mostAlignment = 64, 1024
)

// The sides, as indexes.
const (
	base = iota
	candidate
)

// prefixes are those of the two sides.
type prefixes [2]string

// place is a routine in any build.
type place struct {
	file string // from the prefix, and without a library's version
	symbols.Routine
}

// profile counts the samples that fell into the builds' own files. All other code, such
// as the C library's, is the same for both sides.
type profile struct {
	table    *symbols.Table
	prefixes prefixes
	samples  map[place]int
	total    int
	files    map[string][2]observe.File // by the file of a place
	blind    error                      // why some launch could not be sampled, if so
}

func newProfile(table *symbols.Table, at prefixes) *profile {
	return &profile{
		table: table, prefixes: prefixes{provenance.Resolve(at[base]), provenance.Resolve(at[candidate])},
		samples: make(map[place]int), files: make(map[string][2]observe.File),
	}
}

func (p *profile) add(side int, o *observe.Observation) {
	counts := make(map[observe.Address]int)
	for _, sample := range o.Samples {
		counts[o.Stacks[sample.Stack].Chain[0]]++
	}
	for address, n := range counts {
		ran := o.Files[address.File]
		rel, err := filepath.Rel(p.prefixes[side], ran.Path)
		if err != nil || !filepath.IsLocal(rel) {
			continue
		}
		name := filepath.Join(filepath.Dir(rel), symbols.LibraryName(rel))
		files := p.files[name]
		if files[side] != ran {
			files[side], files[1-side] = ran, counterpart(p.prefixes[1-side], rel)
			p.files[name] = files
		}
		if routine, ok := p.table.RoutineAt(ran, address.Offset); ok {
			p.samples[place{name, routine}] += n
			p.total += n
		}
	}
}

// counterpart finds a file in another build, where a library may have another version.
func counterpart(prefix, rel string) observe.File {
	path := filepath.Join(prefix, rel)
	if _, err := os.Stat(path); err != nil {
		others, _ := os.ReadDir(filepath.Dir(path))
		for _, other := range others {
			if other.Type().IsRegular() && symbols.LibraryName(other.Name()) == symbols.LibraryName(rel) {
				path = filepath.Join(filepath.Dir(path), other.Name())
			}
		}
	}
	return observe.File{Path: path, BuildID: provenance.BuildID(path)}
}

// hotCode is the routines in which a case spends its time, hottest first.
type hotCode []routine

// routine has the same instructions in both builds.
type routine struct {
	symbols.Routine
	files [2]string // from each side's prefix
	code  [2]symbols.Code
	isGo  bool
}

// hotCode gives nil if the time lies in code that changed, and an error if that is not known.
func (p *profile) hotCode() (hot hotCode, unknown error) {
	if p.total < fewestSamples {
		return nil, p.blind
	}
	hottestFirst := func(a, b place) int { return cmp.Or(p.samples[b]-p.samples[a], cmp.Compare(a.Name, b.Name)) }
	changed := 0
	for _, at := range slices.SortedFunc(maps.Keys(p.samples), hottestFirst) {
		files := p.files[at.file]
		if files[base].BuildID == files[candidate].BuildID {
			continue
		}
		r, found := routine{Routine: at.Routine}, [2]bool{}
		for side, file := range files {
			r.files[side], _ = filepath.Rel(p.prefixes[side], file.Path)
			r.code[side], found[side] = p.table.Code(file, at.Routine)
		}
		switch {
		case !found[base] || !found[candidate] || r.code[base].Digest != r.code[candidate].Digest:
			if changed == 0 && at.Name == symbols.Unnamed {
				unknown = fmt.Errorf("%s is stripped of its symbols", at.file)
			}
			changed += p.samples[at]
		case float64(p.samples[at]) >= hotShare*float64(p.total):
			_, err := buildinfo.ReadFile(files[candidate].Path)
			r.isGo = err == nil
			hot = append(hot, r)
		}
	}
	if float64(changed) > changedShare*float64(p.total) {
		return nil, unknown
	}
	return hot, nil
}

// alignedAlike reports whether two copies of a routine start equally far into a block of
// so many bytes.
func alignedAlike(code [2]symbols.Code, bytes int) bool {
	return (code[base].Address-code[candidate].Address)%uint64(bytes) == 0
}

// alignment gives the least that would undo a move of the code, or 0 if none moved. It is
// never one that the builds have already: to measure the same layout again would be to
// retry until green.
func (h hotCode) alignment() int {
	for bytes := leastAlignment; bytes <= mostAlignment; bytes *= 2 {
		if slices.ContainsFunc(h, func(r routine) bool { return !alignedAlike(r.code, bytes) }) {
			return bytes
		}
	}
	return 0
}

// loosened says so if the change took the project's own alignment away. That loss
// would last, though a second layout hides it.
func (h hotCode) loosened() cause.Cause {
	for _, r := range h {
		if was := r.code[base].Alignment; was >= leastAlignment && r.code[candidate].Alignment < leastAlignment {
			return cause.Cause{Kind: cause.LayoutLoosened, Count: int(was)}
		}
	}
	return cause.Cause{}
}

// moved names the routines that an alignment would put right.
func (h hotCode) moved(alignment int) cause.Cause {
	c := cause.Cause{Kind: cause.CodeMoved, Count: alignment}
	for _, r := range h {
		if alignedAlike(r.code, alignment) || slices.Contains(c.Names, r.Name) {
			continue
		}
		if c.Names == nil && r.isGo {
			c.Name = cause.Go
		}
		c.Names = append(c.Names, r.Name)
	}
	return c
}

// verify says what, if anything, keeps a second pair of builds from being the same code,
// aligned alike. Equal instructions also show that the optimisation is unchanged.
func (h hotCode) verify(table *symbols.Table, rebuilt prefixes, alignment int) cause.Cause {
	for _, r := range h {
		var code [2]symbols.Code
		for side, prefix := range rebuilt {
			var found bool
			code[side], found = table.Code(counterpart(prefix, r.files[side]), r.Routine)
			if !found || code[side].Digest != r.code[side].Digest {
				return cause.Cause{Kind: cause.LayoutChangedCode, Name: r.Name}
			}
		}
		if !alignedAlike(code, alignment) {
			return cause.Cause{Kind: cause.LayoutUnaligned, Name: r.Name}
		}
	}
	return cause.Cause{}
}
