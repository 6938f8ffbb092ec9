package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Wording is a decision in words.
type Wording struct {
	Reason             string
	Evidence, Warnings []string
	Routine            []string // see result.Case
}

// weakEvidence opens a line that is the same for all the cases of a saved log.
const weakEvidence = "weak evidence: "

// rulePrefixes open the reason of a case whose verdict a rule has changed.
var rulePrefixes = map[cause.Kind]string{
	cause.Required: "not measured: ", cause.BaselineRequired: "--require-baseline: ", cause.Retired: "retired: ",
}

// Word puts a decision into sentences, with the comparison that it was made from.
func Word(d result.Decision, compared judge.Comparison, m record.Metric) Wording {
	t := &teller{Comparison: compared, metric: m}
	switch {
	case d.Cause.Kind.FromLaunches():
		t.launches()
	case d.Cause.Is(cause.FleetAgainstBaseline):
		t.Reason = fmt.Sprintf("on %d runs of typical pairs alone: %s", len(t.Samples), fleetFindings[t.Finding])
	default:
		t.Reason = Sentence(d.Cause)
	}
	t.Reason = rulePrefixes[d.Rule] + t.Reason
	if best, _ := t.Limits.Best(m); t.Grounds.Limit.Better {
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s is better than its range, which ends at %s; check the test, or move the limits",
			t.figure(t.Value), t.figure(best)))
	}
	for _, note := range d.Notes {
		switch {
		case note.Is(cause.KeptBuildDrifted):
			t.Warnings = append(t.Warnings, fmt.Sprintf("the baseline's own build measures %s than when it was stored, which pairs cancel; "+
				"the machine has changed, or something else that both builds use", worded(m, note.Value)))
		case note.Is(cause.HeldToLimits, cause.KeptBuildUnused, cause.TooFewForNoise, cause.NoisyBaseline):
			t.Warnings = append(t.Warnings, Sentence(note))
		default:
			t.Evidence = append(t.Evidence, Sentence(note))
		}
	}
	return t.Wording
}

// launches words what the judge found.
func (t *teller) launches() {
	switch {
	case t.Cause.Is(cause.TooFewLaunches) && t.Grounds.Launches == 0:
		t.Reason = "not measured: the budget ended before its first launch"
	case t.Cause.Is(cause.TooFewLaunches):
		t.Reason = fmt.Sprintf("not measured: the budget ended after %s, and it takes %d to confirm even a tenfold slowdown",
			steps(t.Grounds.Launches, len(t.ReferenceSamples) > 0 && t.Paired()), judge.FewestLaunches)
	case t.Compared == result.ByLimits:
		t.limits()
	default:
		t.comparison()
	}
	if quota := t.Grounds.Quota; quota > 0 {
		t.Reason = fmt.Sprintf("a quota of %s CPU held the launches back; raise the CPU limit of this job's container or cgroup; %s",
			strconv.FormatFloat(quota, 'g', 3, 64), t.unsettled())
	}
}

// unsettled says what a case reads as, for a cause that says nothing else of it.
func (t *teller) unsettled() string {
	if t.Compared == result.ByLimits {
		return t.pastLimit()
	}
	return t.left()
}

// steps counts launches, or in a paired run pairs.
func steps(n int, paired bool) string {
	if paired {
		return words.Count(n, "pair")
	}
	return words.Count(n, "launch")
}

type teller struct {
	judge.Comparison
	metric record.Metric
	Wording
}

func (t *teller) figure(value float64) string { return record.FormatValue(value, t.metric.Unit) }

func (t *teller) say(format string, args ...any) {
	t.Evidence = append(t.Evidence, fmt.Sprintf(format, args...))
}

// routine is say for a line that only tells how the verdict was reached.
func (t *teller) routine(format string, args ...any) {
	t.say(format, args...)
	t.Routine = append(t.Routine, t.Evidence[len(t.Evidence)-1])
}

func (t *teller) steps() string {
	if t.Grounds.Saved {
		return words.Count(t.Grounds.Launches, "saved sample")
	}
	return steps(t.Grounds.Launches, t.Paired())
}

// timed chooses a word: a timing gets slower, but bytes and counts only get worse.
func (t *teller) timed(timing, other string) string {
	if t.metric.Standard() {
		return timing
	}
	return other
}

func (t *teller) reference() string {
	switch {
	case t.Compared == result.ByPairs:
		return "the base build"
	case t.Baseline != nil && t.Baseline.Slow != nil:
		return cmp.Or(t.Baseline.Branch, "the target") + " at " + words.ShortID(t.Baseline.Commit)
	case t.Paired():
		return "the baseline's build"
	}
	return "the baseline"
}

func (t *teller) comparison() {
	switch {
	case t.Cause.Is(cause.Stalls):
		t.stalls()
	case t.Finding == judge.Worse:
		t.Reason = t.timed("slower", "worse") + " than " + t.reference()
		t.Routine = append(t.Routine, t.Reason)
		t.confirmation()
	case t.Finding == judge.Better:
		t.Reason = fmt.Sprintf("%s than %s, confirmed on %s", t.timed("faster", "better"), t.reference(), t.steps())
	case t.Finding == judge.Same && t.Baseline != nil && t.Baseline.Slow != nil:
		t.Reason = fmt.Sprintf("this change adds nothing: a further %s of %s is ruled out, on %s", t.timed("slowdown", "loss"), words.ExactPercent(t.Threshold), t.steps())
	case t.Finding == judge.Same && t.Reference == 0 && t.Value == 0:
		t.Reason = fmt.Sprintf("it is zero, as in %s, on %s", t.reference(), t.steps())
	case t.Finding == judge.Same:
		t.Reason = fmt.Sprintf("a %s of %s is ruled out, on %s", t.timed("slowdown", "loss"), words.ExactPercent(t.Threshold), t.steps())
	default:
		t.doubt()
	}
	if t.Baseline != nil && t.Baseline.Slow != nil {
		t.say("%s has been %s than its baseline since commit %s, now by %s, so the change is compared with that branch's own run",
			cmp.Or(t.Baseline.Branch, "the target"), t.timed("slower", "worse"), words.ShortID(t.Baseline.Slow.Since), words.Percent(t.Baseline.Slow.Change))
	}
	stored := t.Grounds.Baseline
	if stored.SetAside > 0 && t.Finding != judge.Same {
		t.routine("set aside: %s in a machine state that was changing, or that the baseline never met", words.Count(stored.SetAside, "launch"))
	}
	switch {
	case !t.Grounds.Saved || t.Cause.Is(cause.Exact):
	case stored.Assumed:
		t.say(weakEvidence+"%s, not confirmed, and too few earlier runs to show their spread, so %s is assumed; "+
			"to add runs, see 'wiregauge baseline record --help'", t.steps(), words.ExactPercent(stored.Spread))
	default:
		t.say(weakEvidence+"%s, not confirmed, against a spread of %s among %s and %s", t.steps(), words.Percent(stored.Spread),
			words.Count(stored.Samples, "baseline sample"), words.Count(stored.Runs, "earlier run"))
	}
	if stored.Scatter > t.Threshold/2 {
		t.routine("the figures beside it in the log scatter both ways, by about %s each, which the verdict allows for", words.Percent(stored.Scatter))
	}
	if stored.Spike {
		t.routine("another single size of this sweep is far %s than its baseline, so single sizes jump both ways here", t.timed("faster", "better"))
	}
	if t.Grounds.Limit.Broken && t.Finding == judge.Worse {
		t.say("%s", t.pastLimit())
	}
}

func (t *teller) stalls() {
	t.Reason = fmt.Sprintf("some launches are far %s than the rest, which those of %s seldom or never are: %d in %s",
		t.timed("slower", "worse"), t.reference(), t.Grounds.Stalls, t.steps())
	if t.Finding == judge.Unclear {
		t.Reason += ", too few to confirm"
	}
	t.routine("the change is that of the mean, since the median does not show them")
}

func (t *teller) confirmation() {
	switch {
	case t.Cause.Is(cause.Exact):
		t.routine("judged exactly, on %s: the figure does not vary", t.steps())
	case t.Grounds.Saved && t.Cause.Is(cause.InBand):
		t.routine("alone it could be noise, but the figures beside it moved with it")
	case t.Grounds.Saved:
	case t.Cause.Is(cause.InBand):
		t.routine("confirmed on %s, together with the sizes next to it%s", t.steps(), t.machine())
	default:
		t.routine("confirmed on %s%s", t.steps(), t.machine())
	}
}

// machine never says that the speed held: that would be known only of this case's
// launches, and another case of the same run may have met a change.
func (t *teller) machine() string {
	if t.Grounds.Drift == nil || math.Abs(*t.Grounds.Drift) <= 0.05 {
		return ""
	}
	return "; the machine's own speed varied during them, which the verdict allows for"
}

// left says how much doubt the launches leave.
func (t *teller) left() string {
	switch {
	case t.Interval == nil:
		return t.steps() + " can rule nothing out"
	case t.Interval.Low >= t.Threshold:
		return fmt.Sprintf("it looks %s, but %s did not confirm that", t.timed("slower", "worse"), t.steps())
	}
	return fmt.Sprintf("in %s, a %s of up to %s could have gone unseen", t.steps(), t.timed("slowdown", "loss"), words.Percent(max(t.Interval.High, t.Threshold)))
}

func (t *teller) doubt() {
	left := t.left()
	switch t.Cause.Kind {
	case cause.CountVaries:
		all := judge.Values(t.ReferenceSamples)
		t.Reason = fmt.Sprintf("this count is not exact: the base build alone gave from %s to %s; it may hold the work of setting up, or of other goroutines",
			t.figure(slices.Min(all)), t.figure(slices.Max(all)))
	case cause.TooFewDigits:
		t.Reason = "the figure is printed with too few digits to show a change of " + words.ExactPercent(t.Threshold)
	case cause.UnknownState:
		t.Reason = fmt.Sprintf("the machine itself changed: in %s it was never in a state that the baseline met, "+
			"so nothing can be ruled out; compare with --base, or refresh the baseline", t.steps())
	case cause.MachineChanged:
		t.Reason = fmt.Sprintf("the machine itself changed: its own speed moved by %s; %s", words.Percent(*t.Grounds.Drift), left)
	case cause.KeptBuildSlower:
		t.Reason = fmt.Sprintf("the machine has changed: the baseline's own build measures %s than when it was stored; "+
			"mend the machine or, if this is its new speed, refresh the baseline", worded(t.metric, t.Cause.Value))
	case cause.OtherLoad:
		t.Reason = "other processes were using the CPUs, which they were not in the baseline; " + left
	case cause.CrowdedBaseline:
		t.Reason = "other processes were using the CPUs when the baseline was made, so it is too slow to compare with; refresh it on an idle machine"
	case cause.TooFewSaved:
		t.Reason = "too little to tell; " + left
	case cause.RunsDiffer:
		t.Reason = fmt.Sprintf("unchanged runs differ by about %s here, which more launches do not remove (--base does); %s",
			words.Percent(t.Grounds.Baseline.Spread), left)
	default:
		t.Reason = "the budget ended; " + left
	}
	if t.Grounds.AboveZero {
		t.say("it is surely %s than %s, but perhaps by less than the threshold", t.timed("slower", "worse"), t.reference())
	}
}

func (t *teller) pastLimit() string {
	limit, _ := t.Limits.Worst(t.metric)
	side := "above"
	if t.metric.Higher() {
		side = "below"
	}
	if by, ok := result.Change(t.metric, limit, t.Value); ok {
		side = words.Percent(by) + " " + side
	}
	return fmt.Sprintf("%s is %s the limit of %s", t.figure(t.Value), side, t.figure(limit))
}

func (t *teller) limits() {
	if !t.Grounds.Limit.Broken {
		t.Reason = "within its limits"
		return
	}
	t.Reason = t.pastLimit()
	switch share := fmt.Sprintf(" (%d of %s)", t.Grounds.Limit.Beyond, t.steps()); {
	case t.Cause.Is(cause.OtherLoad):
		t.Reason += share + ", but other processes were using the CPUs"
	case t.Cause.Is(cause.BudgetEnded):
		t.Reason += share + ", but the budget ended before that was confirmed"
	case t.Grounds.Saved:
		t.say("read from saved output, so no fresh launch confirmed it")
	default:
		t.confirmation()
	}
}
