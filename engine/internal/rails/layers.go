package rails

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Layer is the verdict on one of the three layers.
type Layer struct {
	Name   string
	Status record.Status // verified, corrupt or skipped
	Faults int64
	Reason string // the evidence
}

const nothingToBalance = "there is one rail, so there is nothing to balance"

func skipAll(reason string) []Layer { return named(skipped(reason), skipped(reason), skipped(reason)) }

func named(data, selection, issue Layer) []Layer {
	data.Name, selection.Name, issue.Name = "data", "selection", "issue"
	return []Layer{data, selection, issue}
}

func skipped(reason string) Layer { return Layer{Status: record.Skipped, Reason: reason} }

func verified(format string, args ...any) Layer {
	return Layer{Status: record.Verified, Reason: fmt.Sprintf(format, args...)}
}

// faults lists what is wrong with a layer.
type faults []string

func (f *faults) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func (f faults) layer() Layer {
	const shown = 3
	reason := strings.Join(f[:min(len(f), shown)], "; ")
	if len(f) > shown {
		reason += fmt.Sprintf("; and %d more", len(f)-shown)
	}
	return Layer{Status: record.Corrupt, Faults: int64(len(f)), Reason: reason}
}

func judge(t Test, reports []report) []Layer {
	// From the test's description, and not from anything that was counted.
	operations := int64(len(reports)-1) * int64(len(t.Sizes)) * t.Iterations
	data := judgeData(t, reports, operations)
	if len(reports[0].Rails) == 1 {
		return named(data, skipped(nothingToBalance), skipped(nothingToBalance))
	}
	return named(data, judgeSelection(t.Policy, reports, operations), judgeIssue(t.Policy, reports, operations))
}

func judgeData(t Test, reports []report, operations int64) Layer {
	var f faults
	var wrong int64
	for i, r := range reports {
		if r.Checked != operations {
			f.add("rank %d checked %d messages, not %d", i, r.Checked, operations)
		}
		if r.WrongBytes > 0 {
			f.add("%s (wrong bytes at rank %d: %d)", r.FirstWrong, i, r.WrongBytes)
			wrong += r.WrongBytes
		}
	}
	if f != nil {
		layer := f.layer()
		layer.Faults = max(layer.Faults, wrong)
		return layer
	}
	sizes := join(t.Sizes, func(size int64) string { return record.Bytes(size).String() })
	return verified("every byte of %d puts among %d ranks is right (%d iterations of %s)",
		operations*int64(len(reports)), len(reports), t.Iterations, sizes)
}

func judgeSelection(policy string, reports []report, operations int64) Layer {
	rails := len(reports[0].Rails)
	fewest, most := operations/int64(rails), (operations+int64(rails)-1)/int64(rails)
	rule := "round-robin lets rails differ by at most one"
	if policy == Random {
		fewest, most = fairRange(operations, rails, falseAlarms/float64(rails*len(reports)))
		rule = fmt.Sprintf("a binomial test, which a fair selector fails once in %.0f runs, allows %d to %d", 1/falseAlarms, fewest, most)
	}
	var f faults
	var all []int64
	for i, r := range reports {
		if r.Advanced != operations {
			f.add("rank %d: the selection counter advanced by %d in %d operations", i, r.Advanced, operations)
		}
		var chosen []int64
		var sum int64
		for _, rail := range r.Rails {
			chosen, sum = append(chosen, rail.Selected), sum+rail.Selected
		}
		if sum != operations || slices.Min(chosen) < fewest || slices.Max(chosen) > most {
			f.add("rank %d: its rails got %s of %d operations, but %s", i, join(chosen, digits), operations, rule)
		}
		all = append(all, chosen...)
	}
	switch {
	case f != nil:
		return f.layer()
	case policy == Random && fewest == 0 && most == operations:
		return skipped(fmt.Sprintf("%d operations a rank are too few to test a random spread; raise -n", operations))
	}
	return verified("each rank's counter advanced by its %d operations, of which each rail got %s; %s",
		operations, span(all), rule)
}

func judgeIssue(policy string, reports []report, operations int64) Layer {
	var f faults
	var issued []int64
	for i, r := range reports {
		for _, rail := range r.Rails {
			expected := rail.Selected
			if policy != Random {
				expected = max(expected, operations/int64(len(r.Rails)))
			}
			if rail.Issued < expected {
				f.add("rank %d: %s issued %d writes, not the %d expected", i, rail.Device, rail.Issued, expected)
			}
			issued = append(issued, rail.Issued)
		}
	}
	var counters counterCheck
	for _, r := range reports {
		if shared := sharedExit(r); shared != "" && !slices.Contains(f, shared) {
			f = append(f, shared)
		}
		counters.examine(r, &f)
	}
	held := fmt.Sprintf("each rail issued its expected writes, %s a rank", span(issued))
	switch {
	case f != nil:
		return f.layer()
	case counters.unreadable != "":
		return skipped(fmt.Sprintf("%s, but the counter of %s cannot be read", held, counters.unreadable))
	case counters.evidence == "":
		return skipped(held + ", but traffic within one host reaches no interface, so the kernel's counters " +
			"cannot confirm it; run on two hosts")
	}
	return verified("%s, and the kernel's counters agree on %s; %s", held, hostCount(counters.hosts), counters.evidence)
}

// sharedExit describes two rails that are one port under different names.
func sharedExit(r report) string {
	for i, rail := range r.Rails {
		for j, earlier := range r.Rails[:i] {
			for _, exit := range rail.Exits {
				if slices.Contains(earlier.Exits, exit) {
					return fmt.Sprintf("on %s, rails %d (%s) and %d (%s) leave by one interface, %s",
						r.Host, j, earlier.Device, i, rail.Device, exit)
				}
			}
		}
	}
	return ""
}

// counterCheck compares the kernel's counters with what was written.
type counterCheck struct {
	hosts      int    // on which there was something to compare
	evidence   string // from the first of them
	unreadable string
}

func (c *counterCheck) examine(r report, f *faults) {
	var figures, short []string
	for _, rail := range r.Rails {
		switch due := rail.due.in(rail.moved); {
		case !rail.answers || due == 0:
		case !rail.moved.Known:
			c.unreadable = rail.Device + " on " + r.Host
		default:
			figures = append(figures, fmt.Sprintf("%s sent %d %s for %d written", rail.Device, rail.moved.N, rail.moved.unit(), due))
			if rail.moved.N < due {
				short = append(short, rail.Device)
			}
		}
	}
	if figures == nil {
		return
	}
	evidence := strings.Join(figures, ", ")
	if c.hosts++; c.hosts == 1 {
		c.evidence = fmt.Sprintf("on %s, %s", r.Host, evidence)
	}
	if short != nil {
		f.add("on %s, what was written to %s left some other way: %s", r.Host, strings.Join(short, " and "), evidence)
	}
}

func hostCount(n int) string {
	switch n {
	case 1:
		return "the one host"
	case 2:
		return "both hosts"
	}
	return fmt.Sprintf("all %d hosts", n)
}

func span(values []int64) string {
	return strings.Join(slices.Compact([]string{digits(slices.Min(values)), digits(slices.Max(values))}), " to ")
}

func digits(n int64) string { return strconv.FormatInt(n, 10) }

func join(values []int64, format func(int64) string) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = format(v)
	}
	return strings.Join(words, ", ")
}
