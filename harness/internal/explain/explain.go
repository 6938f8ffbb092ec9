// Package explain says why a case is slower than in the base build. It
// launches both builds some more times under observation, and compares what it
// saw. These launches are never evidence: nothing here changes a verdict, and
// whatever goes wrong is told in the explanation and nowhere else.
//
// Each end is sampled on a timer. An engine test keeps the gate's method and flags,
// and sends a known number of messages. For a command, the operations are estimated
// from the stretch in which its timed loop ran. Where a launch cannot be narrowed
// to one case, its figures are for the whole launch, and only new or edited code
// is named. System calls are counted in further launches, with ptrace. UCX prints
// its tables of protocols only with its newer ones, the default from 1.16.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// mostCases is how many findings of one run are explained.
	mostCases = 3
	// timeLimit is the time for the launches of a red run. It leaves room, within
	// the 15 s that are promised, to end a launch and to read the last profiles.
	timeLimit = 12500 * time.Millisecond
)

// Regressions explains the worst regressions of a paired run, by launching again from
// its plan, and saves their profiles under out, unless that is "". Whatever the
// verdicts, it adds a note to the run where UCX chooses differently.
func Regressions(ctx context.Context, plan *gate.Plan, run *result.Run, out string) {
	explainer{plan: plan, run: run, out: out}.explain(ctx, regressed)
}

// Commit is Regressions for a run whose candidate is the commit in the plan's Source,
// and not the working tree.
func Commit(ctx context.Context, plan *gate.Plan, run *result.Run, out string) {
	explainer{plan: plan, run: run, out: out, commit: plan.Source.Commit}.explain(ctx, regressed)
}

// Worst is Regressions, but where there is none it explains the cases that come
// nearest to being one.
func Worst(ctx context.Context, plan *gate.Plan, run *result.Run, out string) {
	wanted := regressed
	if run.Count()[result.Regression] == 0 {
		wanted = measuredInBoth
	}
	explainer{plan: plan, run: run, out: out}.explain(ctx, wanted)
}

// Counts launches nothing, and only names the functions behind each count that changed.
// The others do that too.
func Counts(ctx context.Context, plan *gate.Plan, run *result.Run, _ string) {
	explainer{plan: plan, run: run}.explain(ctx, nil)
}

func regressed(c *result.Case) bool { return c.Verdict == result.Regression }

func measuredInBoth(c *result.Case) bool {
	return c.Paired() && len(c.Samples) > 0 && len(c.ReferenceSamples) > 0
}

// explainer is the work on one run.
type explainer struct {
	run         *result.Run
	plan        *gate.Plan
	out, commit string

	builds   [2]measure.Build // in the order of the sides
	symbols  *symbols.Table
	programs string // a folder for those that do not outlast their launch
	edits    source.Edits
	ucx      ucxFindings
}

// The sides, as indexes.
const (
	base = iota
	candidate
)

func (x explainer) explain(ctx context.Context, wanted func(*result.Case) bool) {
	if x.run.Stopped != "" || ctx.Err() != nil {
		return
	}
	// Explaining reads other people's files and other hosts' messages. Even if
	// that ends in a panic, the verdicts must be reported.
	defer func() {
		if cause := recover(); cause != nil {
			x.run.Warnings = append(x.run.Warnings, fmt.Sprintf("explaining stopped at a bug in wiregauge (%v); the verdicts are not affected", cause))
		}
	}()
	deadline := time.Now().Add(timeLimit)
	x.symbols = new(symbols.Table)
	defer x.symbols.Close()
	var cases []*result.Case
	if wanted != nil && slices.ContainsFunc(x.run.Cases, func(c result.Case) bool { return c.Paired() }) {
		cases = x.worstFirst(wanted)
		x.builds[base], x.builds[candidate] = x.plan.Builds()
		x.noteUCX(ctx)
	}
	if cases != nil || slices.ContainsFunc(x.run.Cases, func(c result.Case) bool { return len(c.Counts) > 0 && c.Counts[0].Counted }) {
		x.edits = x.readEdits(ctx)
	}
	if cases != nil {
		if dir, remove, err := proc.TempDir("wiregauge-programs-"); err == nil {
			x.programs = dir
			defer remove()
		}
	}
	for i := range x.run.Cases {
		x.nameCounts(&x.run.Cases[i])
	}
	var pairTime time.Duration
	for i, c := range cases {
		left := time.Until(deadline)
		if ctx.Err() != nil || i > 0 && left < 3*max(pairTime, 2*launchTime(c)) {
			return
		}
		fmt.Fprintf(x.plan.Log, "explaining %s\n", words.Printable(c.ID))
		turnEnds := time.Now().Add(left / time.Duration(len(cases)-i))
		s := &study{explainer: &x, c: c, target: x.turnTo(c), turnEnds: turnEnds, deadline: deadline, mayOverrun: i == 0}
		c.Explanation, pairTime = s.explain(ctx), s.pairTime
	}
}

// worstFirst chooses the cases to explain. Sizes of one test tend to share a
// cause, so each test has its turn before any has a second.
func (x *explainer) worstFirst(wanted func(*result.Case) bool) []*result.Case {
	var all, firsts, others []*result.Case
	for i := range x.run.Cases {
		if c := &x.run.Cases[i]; c.Paired() && wanted(c) && x.target(c) != nil && !x.target(c).Test.Counted {
			all = append(all, c)
		}
	}
	rank := func(c *result.Case) float64 {
		if !c.Kind().Timed() { // a profile says most of time, however far a count beside it rose
			return -1 / severity(c)
		}
		return severity(c)
	}
	slices.SortStableFunc(all, func(a, b *result.Case) int { return cmp.Compare(rank(b), rank(a)) })
	for _, c := range all {
		target := x.target(c)
		sameTest := func(other *result.Case) bool { return other.Test == c.Test }
		sameLaunch := func(other *result.Case) bool {
			// Each size of a narrowed sweep would pay for the same slow start.
			return x.target(other) == target || target.Selection() != nil && sameTest(other) && other.Row == c.Row
		}
		switch {
		case !slices.ContainsFunc(firsts, sameTest):
			firsts = append(firsts, c)
		case len(others) < mostCases && !slices.ContainsFunc(slices.Concat(firsts, others), sameLaunch):
			others = append(others, c)
		}
	}
	all = slices.Concat(firsts, others)
	return all[:min(len(all), mostCases)]
}

func severity(c *result.Case) float64 { return result.TimesAsLong(c.Kind(), c.Loss(c.Kind())) }

// launchTime estimates how long one launch of a case takes.
func launchTime(c *result.Case) time.Duration {
	return time.Duration(c.Seconds * float64(time.Second) / float64(max(1, len(c.Samples)+len(c.ReferenceSamples))))
}

// target gives what to launch for a case, or nil if no launch of the plan gives it.
func (x *explainer) target(c *result.Case) *measure.Target {
	target, _ := x.plan.TargetOf(&c.Subject)
	return target
}

// turnTo gives a case's target, and makes the base the build that the case was paired with.
func (x *explainer) turnTo(c *result.Case) (target *measure.Target) {
	target, x.builds[base] = x.plan.TargetOf(&c.Subject)
	return target
}

// readEdits finds what the change under test edited. Outside a checkout, or
// without a base to compare with, that is nothing.
func (x *explainer) readEdits(ctx context.Context) (edits source.Edits) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if repo, err := source.Open(ctx, ""); err == nil && x.plan.Source.MergeBase != "" {
		edits, _ = repo.Edits(ctx, x.plan.Source.MergeBase, x.commit)
	}
	return edits
}
