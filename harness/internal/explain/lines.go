package explain

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const mostLines = 3

// lines says what was found, in the order in which a maintainer would look into
// it. The best finding of each kind goes before the second of any.
func lines(e *result.Explanation, differences []difference) []string {
	w := wording{per: "a " + e.Per}
	if e.Per == perOperation {
		w.per = "an " + e.Per
	}
	var suspects, others, functions []string
	for _, d := range differences {
		if d.weight > unlikely {
			suspects = append(suspects, d.text)
		} else {
			others = append(others, d.text)
		}
	}
	for _, fn := range e.Functions {
		functions = append(functions, w.function(fn))
	}
	events := w.events(e)
	// A slowdown that lies in the kernel or in a sleep starts with its system call.
	leading := slices.Concat(take(&functions), take(&events))
	if len(leading) == 2 && outsideFunctions(e) {
		slices.Reverse(leading)
	}
	switch {
	case len(e.Functions) > 0:
	case e.Flame != nil:
		leading = append(leading, "No function stands out"+waitingText(e, ", but for "))
	default:
		leading = append(leading, "No function stands out, because none could be sampled")
	}
	var waiting []string
	if len(e.Functions) > 0 && len(e.Waiting) > 0 {
		waiting = []string{waitingText(e, "The rest is ")}
	}
	if leading = append(leading, join(suspects, 2)...); suspects != nil && differences[0].weight == likely {
		leading = slices.Concat(leading[len(leading)-1:], leading[:len(leading)-1])
	}
	all := slices.Concat(leading, take(&events), take(&functions), join(others, 1), waiting, functions)
	all = all[:min(len(all), mostLines)]
	for i := range all {
		all[i] += "."
	}
	return all
}

// take removes a list's first line, if it has one.
func take(list *[]string) []string {
	n := min(len(*list), 1)
	first := (*list)[:n]
	*list = (*list)[n:]
	return first
}

// join makes at most one line of the first sentences of a list.
func join(sentences []string, most int) []string {
	if len(sentences) == 0 {
		return nil
	}
	return []string{strings.Join(sentences[:min(len(sentences), most)], ". ")}
}

// outsideFunctions reports whether more time was added where samples cannot see
// than in the first function.
func outsideFunctions(e *result.Explanation) bool {
	top := e.Functions[0]
	return slices.ContainsFunc(e.Counters, func(c result.Counter) bool {
		return c.Rose && !c.Waiting && c.Unit == record.Seconds && c.Candidate-c.Base > 1.5*(top.Candidate-top.Base)
	})
}

// wording writes figures for one kind of operation.
type wording struct{ per string }

func (w wording) times(was, now float64) string {
	before := "0"
	if was >= now/1000 {
		before = record.FormatValue(was, record.Seconds)
	}
	return fmt.Sprintf("%s -> %s %s", before, record.FormatValue(now, record.Seconds), w.per)
}

// counts rounds as far as is honest: the number of operations is an estimate.
func (w wording) counts(was, now float64, qualifier string) string {
	show := func(v float64) string {
		if whole := math.Round(v); v < now/50 || v >= 10 || whole > 0 && math.Abs(v-whole) < 0.1*whole {
			return strconv.FormatFloat(whole, 'f', 0, 64)
		}
		return strconv.FormatFloat(v, 'g', 2, 64)
	}
	return fmt.Sprintf("%s -> %s%s %s", show(was), qualifier, show(now), w.per)
}

func (w wording) function(fn result.Function) string {
	line := located(fn.Name, fn.Library, fn.Place) + ": " + w.times(fn.Base, fn.Candidate)
	if fn.End != "" {
		line += " in the " + fn.End
	}
	return line + calledFrom(fn.Caller, fn.Library)
}

// located names a function: "send (libframe.so, frame.c:42, touched by this change)".
func located(name, library string, place result.Place) string {
	var notes []string
	if name == symbols.Unnamed {
		name = "Unnamed code in " + library
	} else if library != "" {
		notes = append(notes, library)
	}
	if place.File != "" {
		at := fmt.Sprintf("%s:%d", filepath.Base(place.File), place.Line)
		if place.Inlined != "" {
			at += " in " + place.Inlined
		}
		notes = append(notes, at)
	}
	if place.Touched {
		notes = append(notes, "touched by this change")
	} else if place.Changed {
		notes = append(notes, "its code changed")
	}
	if notes == nil {
		return name
	}
	return name + " (" + strings.Join(notes, ", ") + ")"
}

func calledFrom(caller *result.Caller, calleeLibrary string) string {
	if caller == nil {
		return ""
	}
	library := caller.Library
	if library == calleeLibrary {
		library = ""
	}
	return ", called from " + located(caller.Name, library, caller.Place)
}

// events gives a line for the system calls that rose, and one for the counters.
func (w wording) events(e *result.Explanation) (lines []string) {
	calls := slices.DeleteFunc(slices.Clone(e.Syscalls), func(call result.Syscall) bool { return call.Waiting })
	if len(calls) > 0 {
		var parts []string
		for _, call := range calls[:min(len(calls), 3)] {
			qualifier := ""
			if call.AtLeast {
				qualifier = "at least "
			}
			parts = append(parts, call.Name+": "+w.counts(call.Base, call.Candidate, qualifier))
		}
		if from := calls[0].Caller; from != nil && (len(e.Functions) == 0 || e.Functions[0].Caller == nil || *e.Functions[0].Caller != *from) {
			parts[0] += calledFrom(from, "")
		}
		lines = append(lines, "System call "+strings.Join(parts, "; "))
	}
	// Time in the kernel is no news where a function or a call accounts for it.
	kernelTold := len(calls) > 0
	if len(e.Functions) > 0 {
		kernelTold = !outsideFunctions(e)
	}
	var parts []string
	for _, c := range e.Counters {
		switch {
		case !c.Rose || c.Waiting || c.Name == compare.InKernel && kernelTold:
		case c.Unit == record.Seconds:
			parts = append(parts, c.Name+": "+w.times(c.Base, c.Candidate))
		default:
			parts = append(parts, c.Name+": "+w.counts(c.Base, c.Candidate, ""))
		}
	}
	if parts != nil {
		line := strings.Join(parts[:min(len(parts), 3)], "; ")
		lines = append(lines, strings.ToUpper(line[:1])+line[1:])
	}
	return lines
}

// waitingText names the functions that waited longer, after an introduction.
func waitingText(e *result.Explanation, introduction string) string {
	var names []string
	for _, fn := range e.Waiting {
		if name := strings.Replace(fn.Name, symbols.Unnamed, fn.Library, 1); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return introduction + "a longer wait for the peer in " + words.List(names, 2) + ", which is only a symptom"
}
