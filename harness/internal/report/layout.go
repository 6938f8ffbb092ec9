package report

import (
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	movedExcuse = "not this change's fault: the slowdown comes from where the code happens to lie"
	lookAtData  = "look for a changed constant, table, data layout or caller"
	cacheLine   = 64
)

// layoutSentence words what is known of the code's layout. It gives "" for any other cause.
func layoutSentence(c cause.Cause) string {
	aligned := fmt.Sprintf("built again with functions aligned at %d bytes", c.Count)
	figures := record.FormatValue(c.Reference, c.Name) + " -> " + record.FormatValue(c.Value, c.Name)
	switch c.Kind {
	case cause.CodeMoved:
		return "its hot code has the same instructions in both builds, at another address: " + words.List(c.Names, 3)
	case cause.LayoutNotBuilt:
		if c.Because.Count > cacheLine {
			return fmt.Sprintf("it is aligned alike at %d bytes already, so the move is seldom the cause; %s", c.Because.Count/2, lookAtData)
		}
		return "the move may be the cause, or else changed data; " + alignmentAdvice(*c.Because)
	case cause.LayoutFailed:
		return fmt.Sprintf("a second layout could not be tried (%s); %s", c.Text, alignmentAdvice(*c.Because))
	case cause.LayoutUnaligned:
		return fmt.Sprintf("a second build did not align %s alike on both sides; %s", c.Name, alignmentAdvice(*c.Because))
	case cause.LayoutChangedCode:
		return fmt.Sprintf("a second build gave %s other instructions, so it shows nothing about the first; %s", c.Name, alignmentAdvice(*c.Because))
	case cause.LayoutPassed:
		return fmt.Sprintf("%s, it passes: %s", aligned, figures)
	case cause.LayoutStillSlower:
		return fmt.Sprintf("the place of its code is not the cause: %s, it is still slower: %s; %s", aligned, figures, lookAtData)
	case cause.LayoutFaster:
		return fmt.Sprintf("%s, it is faster: %s; so the two builds still differ in something that decides its speed", aligned, figures)
	case cause.LayoutHides:
		return fmt.Sprintf("%s, both builds are slower, and the time that it still loses is past the threshold of the first: %s", aligned, figures)
	case cause.LayoutUnsettled:
		if c.Because.Kind.FromLaunches() || !c.Because.Is() {
			return aligned + ", the slowdown was neither confirmed nor ruled out; a longer --budget may settle it"
		}
		return aligned + ", it could not be compared: " + Sentence(*c.Because)
	case cause.LayoutLoosened:
		return fmt.Sprintf("the base's code is aligned at %d bytes, and this change's is not; put the compiler's flag back", c.Count)
	case cause.LayoutNotExamined:
		return "it is not known whether the code only moved: " + c.Text
	}
	return ""
}

// alignmentAdvice gives the flag that would settle a case whose code moved.
func alignmentAdvice(moved cause.Cause) string {
	flag := fmt.Sprintf("-falign-functions=%d added to the compiler's flags", moved.Count)
	if moved.Name == cause.Go {
		flag = fmt.Sprintf("-ldflags=-funcalign=%d (Go 1.25 or later)", moved.Count)
	}
	return "to settle it, make both builds with " + flag
}

// dropMisleadingLayout takes what is said of the layout from the regressions that have
// another cause. A new call into the C library leaves a build's own hot code as it was,
// and talk of its address would lead the author astray. Only a few sizes of a test are
// explained, and they stand for the rest.
func dropMisleadingLayout(run *result.Run) {
	otherCause := make(map[string]bool)
	for i := range run.Cases {
		if c := &run.Cases[i]; hasNewWork(c) {
			otherCause[seriesName(c)] = true
		}
	}
	for i := range run.Cases {
		c := &run.Cases[i]
		if c.Verdict != result.Regression || hasNote(c, cause.LayoutLoosened) {
			continue
		}
		stillSlower := hasNote(c, cause.LayoutStillSlower, cause.LayoutHides)
		c.Notes = slices.DeleteFunc(c.Notes, func(note cause.Cause) bool {
			sentence := layoutSentence(note)
			misleads := sentence != "" && (otherCause[seriesName(c)] || stillSlower && note.Is(cause.CodeMoved))
			if misleads {
				c.Evidence = slices.DeleteFunc(c.Evidence, func(line string) bool { return line == sentence })
			}
			return misleads
		})
	}
}

func hasNote(c *result.Case, kinds ...cause.Kind) bool {
	return slices.ContainsFunc(c.Notes, func(note cause.Cause) bool { return note.Is(kinds...) })
}

// hasNewWork reports whether the candidate does something that the base did not, which no
// move of the code brings about: a count rose, or a system call, or a function that is
// new or is called from changed code has much of the slowdown.
func hasNewWork(c *result.Case) bool {
	if slices.ContainsFunc(c.Counts, func(n result.CountChange) bool { return n.Counted && n.Reference != nil && n.Value > *n.Reference }) {
		return true
	}
	e := c.Explanation
	if e == nil {
		return false
	}
	changed := func(at result.Place) bool { return at.Changed || at.Edited || at.Touched }
	return slices.ContainsFunc(e.Syscalls, func(call result.Syscall) bool { return !call.Waiting }) ||
		slices.ContainsFunc(e.Functions, func(f result.Function) bool {
			isNew := f.Base < f.Candidate/10
			return f.Accounts >= e.Slowdown/5 && (isNew || changed(f.Place) || f.Origin != nil || f.Caller != nil && changed(f.Caller.Place))
		})
}
