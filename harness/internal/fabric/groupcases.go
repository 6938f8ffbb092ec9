package fabric

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// groupOutcome is a group test's search, to be worded as cases.
type groupOutcome struct {
	check *groupCheck
	regroup.Outcome
}

// describe gives the run a case for each host, and one for the fleet where
// something is wrong that no host accounts for.
func (o groupOutcome) describe(run *result.Run) {
	blank := result.Case{Test: "fabric/groups", Compared: result.ByFleet, Threshold: o.check.Threshold}
	if f := o.check.figure; f != nil {
		blank.Test, blank.Row, blank.Size = blank.Test+"/"+f.Test, f.Row, f.Size
		blank.Metric, blank.Unit, blank.Better = f.Metric, f.Unit, f.Better
	}
	blank.ID = record.CaseID(blank.Test, blank.Row, blank.Size)
	var doubtful []string
	for number, h := range o.Hosts {
		if h.Scale.Usual == 0 {
			continue
		}
		c := o.hostCase(blank, number)
		run.Cases = append(run.Cases, c)
		if inSeriousDoubt(h, c) {
			doubtful = append(doubtful, c.Instance)
		}
	}
	if len(run.Cases) > 0 {
		o.remark(run, blank.Unit)
	}
	if fleet := o.fleetCase(blank); fleet.Verdict != "" {
		run.Cases = append(run.Cases, fleet)
	}
	if len(doubtful) > 0 && !slices.ContainsFunc(run.Cases, hasFailed) {
		run.Cases = append(run.Cases, doubtCase(blank, o.whyInDoubt(doubtful)))
	}
}

// scales lists those that hosts were judged by, the largest groups first.
func (o groupOutcome) scales() (scales []*regroup.Scale) {
	for _, h := range o.Hosts {
		if h.Scale.Usual > 0 && !slices.Contains(scales, h.Scale) {
			scales = append(scales, h.Scale)
		}
	}
	slices.SortFunc(scales, func(a, b *regroup.Scale) int { return b.Size - a.Size })
	return scales
}

// remark says what was run, and what that could not show.
func (o groupOutcome) remark(run *result.Run, unit string) {
	sizes := slices.Compact([]string{strconv.Itoa(o.check.GroupSize), strconv.Itoa(o.Smallest)})
	note := fmt.Sprintf("Ran %s of %s hosts in %s.", words.Count(len(o.Readings), "group"), strings.Join(sizes, " down to "), words.Count(o.Rounds, "round"))
	least := 0.0
	for _, scale := range o.scales() {
		note += fmt.Sprintf(" A healthy group of %d reached %s.", scale.Size, record.FormatValue(scale.Usual, unit))
		least = max(least, scale.Detectable)
	}
	run.Notes = append(run.Notes, note)
	if least > noisy*o.check.Threshold {
		run.Warnings = append(run.Warnings, fmt.Sprintf("the groups' figures are noisy: a host would have to be %s slower to be sure of being named; try a longer run of the command, or --max-pairs",
			words.Percent(least)))
	}
	if at := slices.IndexFunc(o.Readings, func(r regroup.Reading) bool { return len(r.Hosts) == o.Smallest-1 && r.Failure != nil }); at >= 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf("the command fails on fewer than %d hosts, so slow hosts show only if some group of %[1]d has none: %s",
			o.Smallest, o.Readings[at].Failure.Cause))
	}
}

// fleetCase has no verdict unless groups failed, and no host accounts for it.
func (o groupOutcome) fleetCase(fleet result.Case) result.Case {
	fleet.Instance = fleetInstance
	failed := slices.DeleteFunc(slices.Clone(o.Readings), func(r regroup.Reading) bool {
		// The command need not work at a size that was only tried.
		tried := len(r.Hosts) != o.check.GroupSize && !o.Judged(len(r.Hosts))
		return r.Failure == nil || tried && !isCorrupt(r) || slices.ContainsFunc(r.Hosts, func(number int) bool { return o.accountsFor(number, r) })
	})
	switch corrupt := slices.IndexFunc(failed, isCorrupt); {
	case corrupt >= 0:
		o.fail(&fleet, "the group of "+o.members(failed[corrupt]), failed[corrupt])
	case o.Smallest == 0 && len(failed) > 0:
		o.fail(&fleet, "every group", failed[0])
	case len(o.scales()) == 0:
		fleet.Verdict, fleet.Reason = result.Error, fmt.Sprint("no host was judged: ", o.Stopped)
	case len(failed) > 0:
		o.fail(&fleet, fmt.Sprintf("no one host accounts for %d of %d groups; that of %s", len(failed), len(o.Readings), o.members(failed[0])), failed[0])
		if len(failed) == 1 { // it did not happen again
			fleet.Verdict = result.Inconclusive
		}
	}
	return fleet
}

func isCorrupt(r regroup.Reading) bool { return r.Failure != nil && r.Failure.Corrupt }

// accountsFor reports whether a host's own case tells of a group's failure.
func (o groupOutcome) accountsFor(number int, r regroup.Reading) bool {
	h := o.Hosts[number]
	return h.State == regroup.Guilty && (!isCorrupt(r) || !slices.ContainsFunc(h.Trial, func(t regroup.Reading) bool { return !isCorrupt(t) }))
}

func (o groupOutcome) members(r regroup.Reading) string {
	return words.List(o.check.names(r.Hosts), shownHosts)
}

func (o groupOutcome) fail(c *result.Case, subject string, r regroup.Reading) {
	c.Verdict, c.Reason = result.Error, subject+" fails: "+r.Failure.Cause
	if r.Failure.Corrupt {
		c.Verdict, c.Reason = result.Corrupt, subject+" corrupts data: "+r.Failure.Cause
	}
	c.Output, c.Again = r.Failure.Output, o.again(r)
}

// again gives the command of one group.
func (o groupOutcome) again(r regroup.Reading) string {
	argv := o.check.job(r.Hosts, hostfilePlaceholder).Argv
	if !(host.Job{Spec: proc.Spec{Argv: argv}}).Mentions(hostfilePlaceholder) {
		return shellquote.Join(argv...)
	}
	// A file with a fixed name could be one of the user's.
	command := fmt.Sprintf(`group=$(mktemp) && printf '%%s\n' %s > "$group" &&`, shellquote.Join(o.check.names(r.Hosts)...))
	for _, arg := range argv {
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

func (o groupOutcome) hostCase(c result.Case, number int) result.Case {
	h, name := o.Hosts[number], o.check.Hosts[number]
	c.Instance, c.Value = name, h.Best
	trial := figuresOf(h.Trial)
	if h.State != regroup.Cleared && len(trial) > 0 {
		c.Value = stats.Median(trial)
		c.Evidence = []string{fmt.Sprintf("as the only suspect of %s of %d: %s; groups without it, at the same time: %s",
			words.Count(len(trial), "group"), h.Scale.Size, rangeOf(trial, c.Unit), rangeOf(figuresOf(h.Scale.Controls), c.Unit))}
	}
	if c.Value > 0 {
		change, _ := result.Change(c.Kind(), h.Scale.Usual, c.Value)
		c.Reference, c.Change = h.Scale.Usual, &change
	}
	switch {
	case h.State == regroup.Cleared:
		c.Verdict, c.Reason = result.Pass, fmt.Sprintf("the best of its %s was as fast as the others", words.Count(h.Groups, "group"))
		c.Detectable = detectable(h.Scale.Detectable)
	case h.State == regroup.Guilty && len(trial) == 0:
		o.fail(&c, "every group with "+name, h.Trial[0])
	case h.State == regroup.Guilty:
		slowness := fmt.Sprintf("takes %.2f times as long as", c.Value/h.Scale.Usual)
		if c.Kind().Higher() {
			slowness = "reaches " + words.Percent(c.Value/h.Scale.Usual) + " of the speed of"
		}
		c.Verdict, c.Reason, c.Again = result.Regression, fmt.Sprintf("a group with %s %s one without it", name, slowness), o.again(h.Trial[0])
	case h.Scale.Outnumbered:
		c.Verdict, c.Reason = result.Inconclusive, "it was in no fast group, but nor was most of the fleet"
	case h.State == regroup.Suspect:
		c.Verdict, c.Reason = result.Inconclusive, fmt.Sprintf("it was in no fast group, and that is not confirmed: %v", o.Stopped)
	default:
		c.Verdict, c.Reason = result.Inconclusive, "it was in no fast group, but the figures are too noisy to blame it"
	}
	return c
}

func figuresOf(readings []regroup.Reading) (values []float64) {
	for _, r := range readings {
		if r.Failure == nil {
			values = append(values, r.Value)
		}
	}
	return values
}

func rangeOf(values []float64, unit string) string {
	if len(values) == 0 {
		return "no figure"
	}
	return strings.Join(slices.Compact([]string{record.FormatValue(slices.Min(values), unit), record.FormatValue(slices.Max(values), unit)}), " to ")
}
