package native

import (
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Tree adds up counts by their sites. Its figures are totals, and its zero value
// is empty.
type Tree struct {
	record.Sites
	index map[place]int
}

// place is what tells one site from another.
type place struct {
	file, caller, syscall int
	offset                uint64
}

func (t *Tree) file(f record.Library) int {
	if i := slices.Index(t.Files, f); i >= 0 {
		return i
	}
	t.Files = append(t.Files, f)
	return len(t.Files) - 1
}

// add gives the index of the site that s was added to.
func (t *Tree) add(s record.Site) int {
	key := place{s.File, s.Caller, s.Syscall, s.Offset}
	i, known := t.index[key]
	if !known {
		if t.index == nil {
			t.index = map[place]int{}
		}
		t.index[key] = len(t.Sites.Sites)
		t.Sites.Sites = append(t.Sites.Sites, s)
		return t.index[key]
	}
	sum := &t.Sites.Sites[i]
	sum.Instructions += s.Instructions
	sum.Atomics += s.Atomics
	sum.Syscalls += s.Syscalls
	sum.Allocations += s.Allocations
	return i
}

// Merge adds the sites of another tree.
func (t *Tree) Merge(other record.Sites) {
	callers := []int{0}
	for _, s := range other.Sites {
		s.File, s.Caller = t.file(other.Files[s.File]), callers[s.Caller]
		callers = append(callers, t.add(s)+1)
	}
}
