package fabric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/host"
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
	fleet := blank
	fleet.Instance = fleetInstance
	if o.Usual > 0 {
		for number := range o.Hosts {
			run.Cases = append(run.Cases, o.hostCase(blank, number))
		}
		run.Notes = append(run.Notes, fmt.Sprintf("Ran %s of %d hosts in %s. A healthy group reached %s.",
			words.Count(len(o.Readings), "group"), o.check.GroupSize, words.Count(o.Rounds, "round"), record.FormatValue(o.Usual, blank.Unit)))
	}
	if o.Detectable > noisy*o.check.Threshold {
		run.Warnings = append(run.Warnings, fmt.Sprintf("the groups' figures are noisy: a host would have to be %s slower to be sure of being named; try a longer run of the command, or --max-pairs",
			words.Percent(o.Detectable)))
	}
	failed := slices.DeleteFunc(slices.Clone(o.Readings), func(r regroup.Reading) bool {
		return r.Failure == nil || slices.ContainsFunc(r.Hosts, func(number int) bool { return o.accountsFor(number, r) })
	})
	switch corrupt := slices.IndexFunc(failed, isCorrupt); {
	case corrupt >= 0:
		o.fail(&fleet, "the group of "+o.members(failed[corrupt]), failed[corrupt])
	case o.Usual == 0 && len(failed) > 0:
		o.fail(&fleet, "every group", failed[0])
	case o.Usual == 0:
		fleet.Verdict, fleet.Reason = result.Error, fmt.Sprint("no group was run: ", o.Stopped)
	case len(failed) > 0:
		o.fail(&fleet, fmt.Sprintf("no one host accounts for %d of %d groups; that of %s", len(failed), len(o.Readings), o.members(failed[0])), failed[0])
		if len(failed) == 1 { // it did not happen again
			fleet.Verdict = result.Inconclusive
		}
	}
	if fleet.Verdict != "" {
		run.Cases = append(run.Cases, fleet)
	}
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
	const file = "group-hosts"
	command := shellquote.Join(o.check.job(r.Hosts, file).Argv...)
	if (host.Job{Argv: o.check.Command}).Mentions(hostfilePlaceholder) {
		return fmt.Sprintf(`printf '%%s\n' %s > %s && %s`, shellquote.Join(o.check.names(r.Hosts)...), file, command)
	}
	return command
}

func (o groupOutcome) hostCase(c result.Case, number int) result.Case {
	h, name := o.Hosts[number], o.check.Hosts[number]
	c.Instance, c.Value = name, h.Best
	trial := figuresOf(h.Trial)
	if h.State != regroup.Cleared && len(trial) > 0 {
		c.Value = stats.Median(trial)
		c.Evidence = []string{fmt.Sprintf("as the only suspect of %s: %s; groups without it, at the same time: %s",
			words.Count(len(trial), "group"), rangeOf(trial, c.Unit), rangeOf(figuresOf(o.Controls), c.Unit))}
	}
	if c.Value > 0 {
		change, _ := result.Change(c.Kind(), o.Usual, c.Value)
		c.Reference, c.Change = o.Usual, &change
	}
	switch {
	case h.State == regroup.Cleared:
		c.Verdict, c.Reason = result.Pass, fmt.Sprintf("the best of its %s was as fast as the others", words.Count(h.Groups, "group"))
		c.Detectable = detectable(o.Detectable)
	case h.State == regroup.Guilty && len(trial) == 0:
		o.fail(&c, "every group with "+name, h.Trial[0])
	case h.State == regroup.Guilty:
		slowness := fmt.Sprintf("takes %.2f times as long as", c.Value/o.Usual)
		if c.Kind().Higher() {
			slowness = "reaches " + words.Percent(c.Value/o.Usual) + " of the speed of"
		}
		c.Verdict, c.Reason, c.Again = result.Regression, fmt.Sprintf("a group with %s %s one without it", name, slowness), o.again(h.Trial[0])
	case h.Groups == 0:
		c.Verdict, c.Reason = result.Skipped, "the run was stopped before it was measured"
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
