package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/elastic/go-seccomp-bpf/arch"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// mostSources bounds the functions that are kept for one count.
const mostSources = 20

// nameCounts finds the functions behind each of a case's counts that changed.
func (x *explainer) nameCounts(c *result.Case) {
	for i := range c.Counts {
		if count := &c.Counts[i]; count.Sites.Candidate != nil {
			count.Sources, count.Sites = sources(x.symbols, x.edits, count.Metric, count.Sites), result.Sites{}
		}
	}
}

// origin is what makes two sites the same source in both builds.
type origin struct {
	function, caller symbols.Function
	syscall          string
}

// share is an origin's part of a count.
type share struct {
	base, candidate float64
	stacks          [][]symbols.Frame // the candidate's
}

// sources sets the two builds' sites side by side.
func sources(table *symbols.Table, edits source.Edits, metric string, sites result.Sites) (found []result.CountSource) {
	shares := make(map[origin]*share)
	for side, counted := range []*record.Sites{base: sites.Base, candidate: sites.Candidate} {
		if counted == nil {
			continue
		}
		for i, stack := range table.Sites(counted) {
			amount := amountOf(counted.Sites[i], metric)
			if amount == 0 {
				continue
			}
			from := originOf(stack)
			if metric == catalog.Syscalls {
				from.syscall = arch.X86_64.SyscallNumbers[counted.Sites[i].Syscall]
			}
			s := cmp.Or(shares[from], new(share))
			if shares[from] = s; side == base {
				s.base += amount
			} else {
				s.candidate, s.stacks = s.candidate+amount, append(s.stacks, stack)
			}
		}
	}
	// What is left of a sum that was added up in another order is no change.
	change := func(o origin) float64 { return math.Round(1e6*math.Abs(shares[o].candidate-shares[o].base)) / 1e6 }
	changed := slices.DeleteFunc(slices.Collect(maps.Keys(shares)), func(o origin) bool { return change(o) == 0 })
	slices.SortFunc(changed, func(a, b origin) int {
		return cmp.Or(cmp.Compare(change(b), change(a)), cmp.Compare(a.function.Name, b.function.Name),
			cmp.Compare(a.caller.Name, b.caller.Name), cmp.Compare(a.syscall, b.syscall))
	})
	for _, o := range changed[:min(len(changed), mostSources)] {
		s := result.CountSource{Name: o.function.Name, Library: o.function.Library, Syscall: o.syscall, Value: shares[o].candidate}
		if sites.Base != nil {
			s.Base = &shares[o].base
		}
		s.Place, s.Caller = shares[o].locate(o, edits)
		found = append(found, s)
	}
	return found
}

func amountOf(site record.Site, metric string) float64 {
	switch metric {
	case catalog.Atomics:
		return site.Atomics
	case catalog.Syscalls:
		return site.Syscalls
	case catalog.Allocations:
		return site.Allocations
	}
	return site.Instructions
}

// originOf keeps the caller of a function that says little by itself.
func originOf(stack []symbols.Frame) origin {
	from := origin{function: stack[0].Function}
	if i := slices.IndexFunc(stack, symbols.Frame.Telling); i > 0 {
		from.caller = stack[i].Function
	}
	return from
}

// locate finds the source's line and its caller's. A line that the change edited is the
// best; any other is given only if all of the source lies there.
func (s *share) locate(o origin, edits source.Edits) (own result.Place, caller *result.Caller) {
	if o.caller != (symbols.Function{}) {
		caller = &result.Caller{Name: o.caller.Name, Library: o.caller.Library}
	}
	places, nearest := make(map[result.Place]bool), math.MaxInt
	var touched symbols.Frame
	for _, stack := range s.stacks {
		places[placeOf(stack[max(0, slices.IndexFunc(stack, symbols.Frame.Telling))], edits)] = true
		if depth := slices.IndexFunc(stack, func(f symbols.Frame) bool { return placeOf(f, edits).Edited }); depth >= 0 && depth < nearest {
			touched, nearest = stack[depth], depth
		}
	}
	var place result.Place
	if len(places) == 1 {
		place = slices.Collect(maps.Keys(places))[0]
	}
	if caller == nil {
		own = place
	} else {
		caller.Place = place
	}
	switch nearest {
	case math.MaxInt:
	case 0:
		own = placeOf(touched, edits)
	default:
		caller = &result.Caller{Name: touched.Name, Library: touched.Library, Place: placeOf(touched, edits)}
	}
	return own, caller
}

// placeOf gives the line of a frame that the change edited or else, of inlined code, the
// line in the function itself.
func placeOf(f symbols.Frame, edits source.Edits) (place result.Place) {
	for _, line := range f.LineChain() {
		edited := edits.HasLine(line.File, line.Number)
		if place = (result.Place{File: line.File, Line: line.Number, Inlined: line.Inlined, Edited: edited, Touched: edited}); edited {
			break
		}
	}
	return place
}
