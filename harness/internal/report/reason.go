package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Write gives a judged case its Reason, and adds to its Evidence and Warnings.
// A case that had nothing to be compared with keeps the Reason that it has.
func Write(c *result.Case, g judge.Grounds) {
	t := teller{c, g}
	switch {
	case g.Cause == judge.NothingToCompare:
	case g.Cause == judge.TooFewLaunches:
		c.Reason = NotMeasured(g.Launches, len(c.ReferenceSamples) > 0 && c.Baseline == nil)
	case c.Compared == result.ByLimits:
		t.limits()
	default:
		t.comparison()
	}
	if g.Quota > 0 {
		c.Reason = fmt.Sprintf("a quota of %s CPU held the launches back; raise the CPU limit of this job's container or cgroup; %s",
			strconv.FormatFloat(g.Quota, 'g', 3, 64), t.unsettled())
	}
	if best, _ := c.Limits.Best(c.Kind()); g.Limit.Better {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s is better than its range, which ends at %s; check the test, or move the limits",
			t.figure(c.Value), t.figure(best)))
	}
}

// unsettled says what a case reads as, for a cause that says nothing else of it.
func (t teller) unsettled() string {
	if t.Compared == result.ByLimits {
		return t.pastLimit()
	}
	return t.left()
}

// NotMeasured is the reason of a case that had too few launches, or none.
func NotMeasured(launches int, paired bool) string {
	if launches == 0 {
		return "not measured: the budget ended before its first launch"
	}
	return fmt.Sprintf("not measured: the budget ended after %s, and it takes %d to confirm even a tenfold slowdown",
		Steps(launches, paired), judge.FewestLaunches)
}

// Steps counts launches, or in a paired run pairs.
func Steps(n int, paired bool) string {
	if paired {
		return words.Count(n, "pair")
	}
	return words.Count(n, "launch")
}

type teller struct {
	*result.Case
	judge.Grounds
}

func (t teller) figure(value float64) string { return record.FormatValue(value, t.Unit) }

func (t teller) say(format string, args ...any) {
	t.Evidence = append(t.Evidence, fmt.Sprintf(format, args...))
}

func (t teller) steps() string {
	if t.Saved {
		return words.Count(t.Launches, "saved sample")
	}
	return Steps(t.Launches, t.Compared == result.ByPairs)
}

// timed chooses a word: a timing gets slower, but bytes and counts only get worse.
func (t teller) timed(timing, other string) string {
	if t.Kind().Standard() {
		return timing
	}
	return other
}

func (t teller) reference() string {
	if t.Compared == result.ByPairs {
		return "the base build"
	}
	return "the baseline"
}

func (t teller) comparison() {
	switch {
	case t.Cause == judge.Stalls:
		t.stalls()
	case t.Verdict == result.Regression:
		t.Reason = t.timed("slower", "worse") + " than " + t.reference()
		t.confirmation()
	case t.Verdict == result.Improved:
		t.Reason = fmt.Sprintf("%s than %s, confirmed on %s", t.timed("faster", "better"), t.reference(), t.steps())
	case t.Verdict == result.Pass:
		t.Reason = fmt.Sprintf("a %s of %s is ruled out, on %s", t.timed("slowdown", "loss"), words.ExactPercent(t.Threshold), t.steps())
	default:
		t.doubt()
	}
	stored := t.Grounds.Baseline
	if stored.SetAside > 0 && t.Verdict != result.Pass {
		t.say("set aside: %s in a machine state that was changing, or that the baseline never met", words.Count(stored.SetAside, "launch"))
	}
	switch {
	case !t.Saved || t.Cause == judge.Exact:
	case stored.Assumed:
		t.say("weak evidence: %s, not confirmed, and too few earlier runs to show their spread, so %s is assumed; "+
			"'wiregauge baseline record' adds runs", t.steps(), words.ExactPercent(stored.Spread))
	default:
		t.say("weak evidence: %s, not confirmed, against a spread of %s among %s and %s", t.steps(), words.Percent(stored.Spread),
			words.Count(stored.Samples, "baseline sample"), words.Count(stored.Runs, "earlier run"))
	}
	if t.Limit.Broken && t.Verdict == result.Regression {
		t.say("%s", t.pastLimit())
	}
}

func (t teller) stalls() {
	t.Reason = fmt.Sprintf("some launches are far %s than the rest, which those of %s seldom or never are: %d in %s",
		t.timed("slower", "worse"), t.reference(), t.Stalls, t.steps())
	if t.Verdict == result.Inconclusive {
		t.Reason += ", too few to confirm"
	}
	t.say("the change is that of the mean, since the median does not show them")
}

func (t teller) confirmation() {
	switch {
	case t.Cause == judge.Exact:
		t.say("judged exactly, on %s: the figure does not vary", t.steps())
	case t.Saved:
	case t.Cause == judge.InBand:
		t.say("confirmed on %s, together with the sizes next to it%s", t.steps(), t.machine())
	default:
		t.say("confirmed on %s%s", t.steps(), t.machine())
	}
}

func (t teller) machine() string {
	switch {
	case t.Drift == nil:
		return ""
	case math.Abs(*t.Drift) > 0.05:
		return "; the machine's own speed varied, which the verdict allows for"
	}
	return "; the machine's own speed did not change"
}

// left says how much doubt the launches leave.
func (t teller) left() string {
	switch {
	case t.Interval == nil:
		return t.steps() + " can rule nothing out"
	case t.Interval.Low >= t.Threshold:
		return fmt.Sprintf("it looks %s, but %s did not confirm that", t.timed("slower", "worse"), t.steps())
	}
	return fmt.Sprintf("%s can rule out only a %s past %s", t.steps(), t.timed("slowdown", "loss"), words.Percent(max(t.Interval.High, t.Threshold)))
}

func (t teller) doubt() {
	left := t.left()
	switch t.Cause {
	case judge.TooFewDigits:
		t.Reason = "the figure is printed with too few digits to show a change of " + words.ExactPercent(t.Threshold)
	case judge.UnknownState:
		t.Reason = fmt.Sprintf("the machine itself changed: in %s it was never in a state that the baseline met, "+
			"so nothing can be ruled out; compare with --base, or refresh the baseline", t.steps())
	case judge.MachineChanged:
		t.Reason = fmt.Sprintf("the machine itself changed: its own speed moved by %s; %s", words.Percent(*t.Drift), left)
	case judge.OtherLoad:
		t.Reason = "other processes were using the CPUs, which they were not in the baseline; " + left
	case judge.CrowdedBaseline:
		t.Reason = "other processes were using the CPUs when the baseline was made, so it is too slow to compare with; refresh it on an idle machine"
	case judge.TooFewSaved:
		t.Reason = "too little to tell; " + left
	case judge.RunsDiffer:
		t.Reason = fmt.Sprintf("unchanged runs differ by about %s here, which more launches do not remove (--base does); %s",
			words.Percent(t.Grounds.Baseline.Spread), left)
	default:
		t.Reason = "the budget ended; " + left
	}
	if t.AboveZero {
		t.say("it is surely %s than %s, but perhaps by less than the threshold", t.timed("slower", "worse"), t.reference())
	}
}

func (t teller) pastLimit() string {
	limit, _ := t.Limits.Worst(t.Kind())
	side := "above"
	if t.Kind().Higher() {
		side = "below"
	}
	if by, ok := result.Change(t.Kind(), limit, t.Value); ok {
		side = words.Percent(by) + " " + side
	}
	return fmt.Sprintf("%s is %s the limit of %s", t.figure(t.Value), side, t.figure(limit))
}

func (t teller) limits() {
	if !t.Limit.Broken {
		t.Reason = "within its limits"
		return
	}
	t.Reason = t.pastLimit()
	switch share := fmt.Sprintf(" (%d of %s)", t.Limit.Beyond, t.steps()); {
	case t.Cause == judge.OtherLoad:
		t.Reason += share + ", but other processes were using the CPUs"
	case t.Cause == judge.BudgetEnded:
		t.Reason += share + ", but the budget ended before that was confirmed"
	case t.Saved:
		t.say("read from saved output, so no fresh launch confirmed it")
	default:
		t.confirmation()
	}
}
