package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const mostLines = 3

// line is a sentence without its full stop, and the part of the slowdown that it tells of.
type line struct {
	text string
	result.Part
}

// lines says what was found, in the order in which a maintainer would look into
// it. The best finding of each kind goes before the second of any.
func lines(e *result.Explanation, differences []difference) []string {
	w := wording{per: "a " + e.Per, slowdown: e.Slowdown}
	if e.Per == perOperation {
		w.per = "an " + e.Per
	}
	var suspects, others []string
	for _, d := range differences {
		if d.weight > unlikely {
			suspects = append(suspects, d.text)
		} else {
			others = append(others, d.text)
		}
	}
	var functions, waiting []line
	events, told := w.events(e)
	for _, fn := range e.Functions {
		minor := fn.Accounts < e.Slowdown/20 || (symbols.Function{Name: fn.Name}).IsStub()
		if !slices.Contains(told, fn) && (!minor || functions == nil && events == nil) {
			functions = append(functions, w.function(fn))
		}
	}
	// A slowdown that lies in the kernel or in a sleep starts with its system call.
	leading := slices.Concat(take(&functions), take(&events))
	slices.SortStableFunc(leading, func(a, b line) int { return cmp.Compare(b.Accounts, a.Accounts) })
	switch {
	case len(e.Functions) > 0 && len(e.Waiting) > 0:
		waiting = []line{{text: waitingText(e, "There is also ")}}
	case len(e.Functions) > 0:
	case e.Flame != nil:
		leading = append(leading, line{text: "No function stands out" + waitingText(e, ", but for ")})
	default:
		leading = append(leading, line{text: "No function stands out, because none could be sampled"})
	}
	if leading = append(leading, join(suspects, 2)...); suspects != nil && differences[0].weight == likely {
		leading = slices.Concat(leading[len(leading)-1:], leading[:len(leading)-1])
	}
	all := slices.Concat(leading, take(&events), take(&functions), join(others, 1), functions, waiting)
	return w.finish(all[:min(len(all), mostLines)])
}

// finish ends the sentences, and says what they leave out.
func (w wording) finish(all []line) (texts []string) {
	left, toldOfPolling := w.slowdown, false
	for _, l := range all {
		if l.AtMost && !toldOfPolling {
			l.text += ". Its other time only displaces other work, such as polling"
			toldOfPolling = true
		}
		texts, left = append(texts, l.text+"."), left-l.Accounts
	}
	if left <= w.slowdown/3 || left == w.slowdown {
		return texts
	}
	rest := fmt.Sprintf("These lines leave about %d%% of the slowdown unexplained.", min(95, 100-w.percent(w.slowdown-left)))
	if len(texts) < mostLines {
		return append(texts, rest)
	}
	texts[mostLines-1] += " " + rest
	return texts
}

// take removes a list's first line, if it has one.
func take(list *[]line) []line {
	n := min(len(*list), 1)
	first := (*list)[:n]
	*list = (*list)[n:]
	return first
}

// join makes at most one line of the first sentences of a list.
func join(sentences []string, most int) []line {
	if len(sentences) == 0 {
		return nil
	}
	return []line{{text: strings.Join(sentences[:min(len(sentences), most)], ". ")}}
}

func (w wording) function(fn result.Function) line {
	text := located(fn.Name, fn.Library, fn.Place)
	if fn.End != "" {
		text += " in the " + fn.End
	}
	return line{text + ": " + w.part(fn.Part, fn.Candidate-fn.Base) + calledFrom(fn.Callers, fn.Library), fn.Part}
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
	switch {
	case place.Edited || place.Touched && place.File == "":
		notes = append(notes, "touched by this change")
	case place.Touched:
		notes = append(notes, "in a function touched by this change")
	case place.Changed:
		notes = append(notes, "its code changed")
	}
	if notes == nil {
		return name
	}
	return name + " (" + strings.Join(notes, ", ") + ")"
}

// calledFrom names one caller: that whose call was edited, or else the nearest.
func calledFrom(callers result.Callers, calleeLibrary string) string {
	verb, caller := "called", callers.Caller
	if callers.Origin != nil {
		verb, caller = "reached", callers.Origin
	}
	if caller == nil {
		return ""
	}
	library := caller.Library
	if library == calleeLibrary {
		library = ""
	}
	return ", " + verb + " from " + located(caller.Name, library, caller.Place)
}

// events gives a line for the system calls that rose, and one for the counters.
// The first has the time that samples did not show, in the kernel or asleep, and
// that of the functions that make the calls, which then need no line of their own.
func (w wording) events(e *result.Explanation) (lines []line, told []result.Function) {
	var part result.Part
	var rise float64
	add := func(p result.Part, seconds float64) {
		part = result.Part{Accounts: part.Accounts + p.Accounts, AtMost: part.AtMost || p.AtMost}
		rise += seconds
	}
	calls := slices.DeleteFunc(slices.Clone(e.Syscalls), func(call result.Syscall) bool { return call.Waiting })
	calls = calls[:min(len(calls), 3)]
	for _, fn := range e.Functions {
		if slices.ContainsFunc(calls, func(call result.Syscall) bool { return call.Within == fn.Name }) {
			add(fn.Part, fn.Candidate-fn.Base)
			told = append(told, fn)
		}
	}
	var where, counts []string
	for _, c := range e.Counters {
		switch {
		case !c.Rose || c.Waiting:
		case c.Unit != record.Seconds:
			counts = append(counts, c.Name+": "+w.counts(c.Base, c.Candidate, ""))
		// Time in the kernel without a part is that of the functions, where any are named.
		case c.Accounts > 0 || w.slowdown == 0 && (c.Name != compare.InKernel || len(e.Functions) == 0):
			add(c.Part, c.Candidate-c.Base)
			where = append(where, c.Name)
		}
	}
	time := "an unknown part of the slowdown"
	if rise > 0 {
		time = w.part(part, rise)
	}
	switch {
	case len(calls) > 0:
		lines = []line{{w.syscalls(calls) + ". " + capital(time), part}}
	case where != nil:
		lines = []line{{capital(strings.Join(where, " and ")) + ": " + time, part}}
	}
	if counts != nil {
		lines = append(lines, line{text: capital(strings.Join(counts[:min(len(counts), 3)], "; ")) + " (not timed)"})
	}
	return lines, told
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func (w wording) syscalls(calls []result.Syscall) string {
	var clauses []string
	for _, call := range calls {
		count := w.counts(call.Base, call.Candidate, "")
		if call.AtLeast && call.Base < min(call.Candidate/50, 0.5) {
			count = "new, and made very often"
		} else if call.AtLeast {
			count = w.counts(call.Base, call.Candidate, "at least ")
		}
		clauses = append(clauses, call.Name+": "+count)
	}
	clauses[0] += calledFrom(calls[0].Callers, "")
	return "System call " + strings.Join(clauses, "; ")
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
