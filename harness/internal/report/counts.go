package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// countNouns has one of each thing that the engine counts.
var countNouns = map[string]string{
	catalog.Instructions: "instruction", catalog.Atomics: "atomic", catalog.Syscalls: "system call", catalog.Allocations: "allocation",
}

// countFacts gives a line for each of a case's counts that changed.
func countFacts(c *result.Case) (facts []fact) {
	for _, count := range c.Counts {
		switch {
		case count.Metric != c.Metric || labels[c.Verdict] == "":
			facts = append(facts, fact{Label: "count", Text: countText(count)})
		case count.Sources != nil: // the finding has the figures already
			facts = append(facts, fact{Label: "why", Text: countText(count)})
		}
	}
	return printableFacts(facts)
}

// CountLines gives the same as lines of a log.
func CountLines(c *result.Case) []string {
	return mapped(countFacts(c), func(f fact) string { return f.Label + ": " + f.Text })
}

// countText gives "2 more atomics a message, in pthread_mutex_lock, from cq_read (cq.c:27); now 6, was 4".
func countText(c result.CountChange) string {
	if !c.Counted {
		unit := c.Unit
		if unit == c.Metric {
			unit = ""
		}
		return fmt.Sprintf("%s is now %s, was %s", c.Metric, figure(c.Value, unit), figure(*c.Reference, unit))
	}
	change, way, figures := c.Value, "", ""
	if c.Reference != nil {
		change, way, figures = c.Value-*c.Reference, "more", fmt.Sprintf("now %s, was %s", amount(c.Value), amount(*c.Reference))
	}
	if change < 0 {
		way = "fewer"
	}
	noun := countNouns[c.Metric]
	if amount(math.Abs(change)) != "1" {
		noun += "s"
	}
	text := join(" ", amount(math.Abs(change)), way, noun, "a message")
	if len(c.Sources) > 0 && c.Sources[0].Base == nil && c.Value != change {
		return join("; ", text, figures, "which ones changed is not known, but these are all of them"+sourcesText(c.Sources))
	}
	along := slices.DeleteFunc(slices.Clone(c.Sources), func(s result.CountSource) bool { return s.Change()*change < 0 })
	against := slices.DeleteFunc(slices.Clone(c.Sources), func(s result.CountSource) bool { return s.Change()*change > 0 })
	// Code that has only gone from one function to another would look like a cause.
	if moved := math.Abs(totalChange(against)); moved > math.Abs(change)/2 {
		figures = join("; ", fmt.Sprintf("that is after %s the other way%s", amount(moved), sourcesText(against)), figures)
	}
	return join("; ", text+sourcesText(along), figures)
}

func totalChange(sources []result.CountSource) (sum float64) {
	for _, s := range sources {
		sum += s.Change()
	}
	return sum
}

// amount keeps two decimals, or two digits of what is done only now and then.
func amount(v float64) string {
	if v < 0.1 {
		return strconv.FormatFloat(v, 'g', 2, 64)
	}
	return strconv.FormatFloat(math.Round(100*v)/100, 'f', -1, 64)
}

// sourcesText gives ", in A and B, from C", or of system calls ": A and B, from C".
func sourcesText(sources []result.CountSource) string {
	const most = 2
	var functions, callers []string
	opening, named := ", in ", make(map[string]bool)
	for _, s := range sources {
		caller := s.Caller
		if s.Syscall != "" {
			opening, caller = ": ", cmp.Or(caller, &result.Caller{Name: s.Name, Library: s.Library, Place: s.Place})
		}
		if name := cmp.Or(s.Syscall, functionText(s.Name, s.Library, s.Place)); !slices.Contains(functions, name) {
			functions = append(functions, name)
		}
		if caller != nil && !named[caller.Name] {
			callers, named[caller.Name] = append(callers, functionText(caller.Name, caller.Library, caller.Place)), true
		}
	}
	return optional(opening+"%s", words.List(functions, most)) + optional(", from %s", words.List(callers, most))
}

// functionText gives "send (frame.c:42, touched by this change)".
func functionText(name, library string, at result.Place) string {
	if name == result.UnnamedCode {
		return "unnamed code of " + library
	}
	var line, touched string
	if at.File != "" {
		line = fmt.Sprintf("%s:%d", filepath.Base(at.File), at.Line)
	}
	if at.Edited {
		touched = "touched by this change"
	}
	return name + optional(" (%s)", join(", ", line, touched))
}
