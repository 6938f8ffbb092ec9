package fabric

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// searched is a group test's search, from which the facts of its cases are taken.
type searched struct {
	check *groupCheck
	regroup.Findings
}

// describe gives the run a case for each host, and one for the fleet where
// something is wrong that no host accounts for.
func (g searched) describe(run *result.Run) {
	blank := fleetFacts(result.Subject{Test: "fabric/groups"}, g.check.Threshold)
	if f := g.check.figure; f != nil {
		blank.Test, blank.Row, blank.Size = blank.Test+"/"+f.Test, f.Row, f.Size
		blank.Metric, blank.Unit, blank.Better = f.Metric, f.Unit, f.Better
	}
	blank.ID = record.CaseID(blank.Test, blank.Row, blank.Size)
	var doubtful []string
	for number, h := range g.Hosts {
		if h.Scale.Usual == 0 {
			continue
		}
		c := g.host(blank, number).Case()
		run.Cases = append(run.Cases, c)
		if inSeriousDoubt(h, c) {
			doubtful = append(doubtful, c.Instance)
		}
	}
	if len(run.Cases) > 0 {
		g.addNotes(run, blank.Unit)
	}
	if fleet := g.wholeFleet(blank); fleet.Event.Is() {
		run.Cases = append(run.Cases, fleet.Case())
	}
	if len(doubtful) > 0 && !slices.ContainsFunc(run.Cases, hasFailed) {
		run.Cases = append(run.Cases, doubtCase(blank, g.whyInDoubt(doubtful)))
	}
}

// scales lists those that hosts were judged by, the largest groups first.
func (g searched) scales() (scales []*regroup.Scale) {
	for _, h := range g.Hosts {
		if h.Scale.Usual > 0 && !slices.Contains(scales, h.Scale) {
			scales = append(scales, h.Scale)
		}
	}
	slices.SortFunc(scales, func(a, b *regroup.Scale) int { return b.Size - a.Size })
	return scales
}

// addNotes says what was run, and what that could not show.
func (g searched) addNotes(run *result.Run, unit string) {
	sizes := slices.Compact([]string{strconv.Itoa(g.check.GroupSize), strconv.Itoa(g.Smallest)})
	note := fmt.Sprintf("Ran %s of %s hosts in %s.", words.Count(len(g.Readings), "group"), strings.Join(sizes, " down to "), words.Count(g.Rounds, "round"))
	least := 0.0
	for _, scale := range g.scales() {
		note += fmt.Sprintf(" A healthy group of %d reached %s.", scale.Size, record.FormatValue(scale.Usual, unit))
		least = max(least, scale.Detectable)
	}
	run.Notes = append(run.Notes, note)
	if least > noisy*g.check.Threshold {
		run.Warnings = append(run.Warnings, fmt.Sprintf("the groups' figures are noisy: a host would have to be %s slower to be sure of being named; try a longer run of the command, or --max-pairs",
			words.Percent(least)))
	}
	if at := slices.IndexFunc(g.Readings, func(r regroup.Reading) bool { return len(r.Hosts) == g.Smallest-1 && r.Failure != nil }); at >= 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf("the command fails on fewer than %d hosts, so slow hosts show only if some group of %[1]d has none: %s",
			g.Smallest, g.Readings[at].Failure.Cause))
	}
}

// wholeFleet has no event unless groups failed, and no host accounts for it.
func (g searched) wholeFleet(fleet gate.Facts) gate.Facts {
	fleet.Instance = fleetInstance
	failed := slices.DeleteFunc(slices.Clone(g.Readings), func(r regroup.Reading) bool {
		// The command need not work at a size that was only tried.
		tried := len(r.Hosts) != g.check.GroupSize && !g.Judged(len(r.Hosts))
		return r.Failure == nil || tried && !isCorrupt(r) || slices.ContainsFunc(r.Hosts, func(number int) bool { return g.accountsFor(number, r) })
	})
	switch corrupt := slices.IndexFunc(failed, isCorrupt); {
	case corrupt >= 0:
		g.fail(&fleet, failed[corrupt])
		fleet.Event.Names = g.check.names(failed[corrupt].Hosts)
	case g.Smallest == 0 && len(failed) > 0:
		g.fail(&fleet, failed[0])
	case len(g.scales()) == 0:
		fleet.Event = cause.Cause{Kind: cause.NoHostJudged, Text: g.whyStopped()}
	case len(failed) > 0:
		g.fail(&fleet, failed[0])
		fleet.Event.Names, fleet.Event.Count, fleet.Event.Total = g.check.names(failed[0].Hosts), len(failed), len(g.Readings)
		if len(failed) == 1 {
			fleet.Event.Kind = cause.GroupFailedOnce
		}
	}
	return fleet
}

func (g searched) whyStopped() string {
	if g.Stopped == nil {
		return ""
	}
	return g.Stopped.Error()
}

func isCorrupt(r regroup.Reading) bool { return r.Failure != nil && r.Failure.Corrupt }

// accountsFor reports whether a host's own case tells of a group's failure.
func (g searched) accountsFor(number int, r regroup.Reading) bool {
	h := g.Hosts[number]
	return h.State == regroup.Faulty && (!isCorrupt(r) || !slices.ContainsFunc(h.Retest, func(t regroup.Reading) bool { return !isCorrupt(t) }))
}

func (g searched) fail(f *gate.Facts, r regroup.Reading) {
	f.Event, f.Again = cause.Cause{Kind: cause.GroupFailed, Text: r.Failure.Cause, Output: r.Failure.Output}, g.again(r)
	if r.Failure.Corrupt {
		f.Event.Kind = cause.GroupCorrupt
	}
}

// again gives the command of one group.
func (g searched) again(r regroup.Reading) string {
	job := g.check.job(r.Hosts, hostfilePlaceholder)
	if !job.Mentions(hostfilePlaceholder) {
		return shellquote.Join(job.Argv...)
	}
	// A file with a fixed name could be one of the user's.
	command := fmt.Sprintf(`group=$(mktemp) && printf '%%s\n' %s > "$group" &&`, shellquote.Join(g.check.names(r.Hosts)...))
	for _, arg := range job.Argv {
		parts := strings.Split(arg, hostfilePlaceholder)
		for i, part := range parts {
			if part != "" || arg == "" {
				parts[i] = shellquote.Join(part)
			}
		}
		command += " " + strings.Join(parts, `"$group"`)
	}
	return command
}

func (g searched) host(f gate.Facts, number int) gate.Facts {
	h, name := g.Hosts[number], g.check.Plan.Hosts[number]
	value, retest := h.Best, figuresOf(h.Retest)
	if h.State != regroup.Cleared && len(retest) > 0 {
		value = stats.Median(retest)
		f.Evidence = []string{fmt.Sprintf("as the only suspect of %s of %d: %s; groups without it, at the same time: %s",
			words.Count(len(retest), "group"), h.Scale.Size, diagnose.RangeText(retest, f.Unit), diagnose.RangeText(figuresOf(h.Scale.Controls), f.Unit))}
	}
	f.Instance, f.Finding = name, judge.Unclear
	setValue(&f, value, h.Scale.Usual)
	switch {
	case h.State == regroup.Cleared:
		f.Finding, f.Cause, f.Detectable = judge.Same, cause.Cause{Kind: cause.GroupsFast, Count: h.Groups}, detectable(h.Scale.Detectable)
	case h.State == regroup.Faulty && len(retest) == 0:
		g.fail(&f, h.Retest[0])
		f.Event.Name = name
	case h.State == regroup.Faulty:
		f.Finding, f.Again = judge.Worse, g.again(h.Retest[0])
		f.Cause = cause.Cause{Kind: cause.GroupsTakeLonger, Name: name, Value: value / h.Scale.Usual}
		if f.Kind().Higher() {
			f.Cause.Kind = cause.GroupsReachLess
		}
	case h.Scale.Outnumbered:
		f.Cause.Kind = cause.GroupsOutnumbered
	case h.State == regroup.Suspect:
		f.Cause = cause.Cause{Kind: cause.GroupsUnconfirmed, Text: g.whyStopped()}
	default:
		f.Cause.Kind = cause.GroupsInNoise
	}
	return f
}

func figuresOf(readings []regroup.Reading) (values []float64) {
	for _, r := range readings {
		if r.Failure == nil {
			values = append(values, r.Value)
		}
	}
	return values
}
