package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// plannedTarget is a target and the cases that its launches feed: one, or one for
// each row and size of its output.
type plannedTarget struct {
	*measure.Target
	plan       *Plan
	relaxation suite.Relaxation
	params     string
	batch      int // its place in the plan's account

	// The first outputs set these four.
	labels   *result.Labels
	labelled map[string]bool // the labels in use, whether or not the filter chose them
	log      store.Log
	// revised has the method of the lines from a revised loop of the engine. Other
	// saved output is stored with no method.
	revised map[place]int

	cases      []*trackedCase
	unreported []*trackedCase // of saved output: the filter left them out, but they show the noise
	byCell     map[cell]*trackedCase
	lines      map[place]bool        // those that have a measured case
	largest    map[place]record.Size // of each row, whether or not the filter chose it
	passedOver []string              // labels that the filter left out

	narrowing narrowing

	noBase    cause.Cause // if set, why the base build is no longer launched
	baseLacks bool        // that is because it lacks the benchmark
	ended     bool
	steps     int
	spent     time.Duration
}

func (p *Plan) newTarget(target *measure.Target) *plannedTarget {
	t := &plannedTarget{
		Target: target, plan: p, relaxation: p.Suite.Relax.Apply(nil),
		byCell: make(map[cell]*trackedCase), lines: make(map[place]bool), largest: make(map[place]record.Size),
	}
	if !p.saved() {
		t.params = target.Test.Digest()
	}
	if target.Skip != "" {
		t.end(cause.Cause{Kind: cause.CannotRun, Text: target.Skip})
	} else if !target.Test.Counted { // a count is as exact on a slow machine
		t.relaxation = p.Suite.Relax.Apply(target.Rules)
	}
	return t
}

func (t *plannedTarget) label() string { return record.CaseID(t.Test.Name, "", t.Size) }

func (t *plannedTarget) name() string { return strings.TrimSpace(t.label() + " " + t.Instance) }

func (t *plannedTarget) paired() bool { return t.plan.Paired() && !t.noBase.Is() }

// chosen reports whether the filter names the target itself.
func (t *plannedTarget) chosen() bool { return t.plan.Filter.Matches(t.Test.Name, t.label()) }

// mayHaveRows reports whether the output could hold cases that the suite does not show.
func (t *plannedTarget) mayHaveRows() bool {
	if t.Test.Engine != nil {
		return !t.Size.Known() || t.Test.Engine.Test == catalog.AllToAll
	}
	// If the filter names another size of this test, it is not after rows.
	return !t.plan.choosesSomeSize(t.Test)
}

func (t *plannedTarget) unlaunched() bool { return t.steps == 0 && !t.ended }

// state is that of the target's neediest case.
func (t *plannedTarget) state() judge.State {
	switch {
	case t.unlaunched():
		return judge.Open
	case t.ended, t.plan.saved():
		return judge.Settled
	}
	state := judge.Settled
	for _, c := range t.cases {
		state = max(state, c.state())
	}
	return state
}

// maxLaunches gives the steps that the run could have given the target.
func (t *plannedTarget) maxLaunches() int {
	if account := t.plan.account; t.steps > 0 && account.Tasks != nil {
		return account.MaxLaunches(t.batch)
	}
	return t.steps
}

// take absorbs one step. Base is nil where no base was launched, and k is set where that
// was a kept build. A launch that failed is never tried again until it works.
func (t *plannedTarget) take(ctx context.Context, candidate, base *measure.Reading, k *keptBuild) {
	base = cmp.Or(base, new(measure.Reading))
	switch {
	case (candidate.Failure != nil || base.Failure != nil) && ctx.Err() != nil: // the run is ending
		return
	case candidate.Failure != nil:
		t.endInFailure(candidate, base)
		return
	case base.Failure.Of(proc.WrongLibrary) && !t.plan.sampling: // a refresh must be able to replace such a build
		t.end(t.launchFailed(measure.Base, base.Failure))
		return
	case base.Failure != nil && k != nil:
		t.loseKept(k, cause.Cause{Kind: cause.LaunchFailed, Text: base.Failure.Reason})
	case base.Failure != nil:
		t.loseBase(base)
	}
	if t.labels == nil {
		t.labelCases(candidate, base)
	}
	var reference *table
	if base.Outputs != nil && base.Failure == nil {
		reference = t.tabulate(base, base.Outputs[0])
	}
	for _, records := range candidate.Outputs {
		t.steps++
		t.absorb(ctx, t.tabulate(candidate, records), reference, k)
	}
}

// labelCases settles the labels of the target's cases, from the first outputs.
func (t *plannedTarget) labelCases(candidate, base *measure.Reading) {
	t.labels, t.log = result.NewLabels(t.paired(), slices.Concat(candidate.Outputs, base.Outputs)...), make(store.Log)
	t.labelled, t.revised = make(map[string]bool), make(map[place]int)
	seen := make(map[result.Name]bool)
	for _, rec := range slices.Concat(candidate.Outputs...) {
		name, at := t.identify(rec)
		t.narrowing.show(at, rec)
		if !seen[name] {
			seen[name], t.labelled[name.Label] = true, true
			t.log.Add(name)
		}
		if l := rec.Launch; l != nil && (l.Method == catalog.RevisedOneStretch || l.Method == catalog.RevisedSlices) {
			t.revised[at] = l.Method
		}
	}
	for _, rec := range slices.Concat(base.Outputs...) {
		name, _ := t.identify(rec)
		t.labelled[name.Label] = true
	}
}

// aliases tells a case's other labels from those that another case has, in this run
// or in the store.
func (t *plannedTarget) aliases(c *trackedCase) result.Aliases {
	return result.Aliases{Stored: c.spec.Stored.Labels, Taken: func(label string) bool {
		return t.labelled[label] || t.plan.store != nil && t.plan.store.IsOfAnother(label, c.name.Experiment)
	}}
}

// identify says which case a record is of, and where that stands in the target's table.
func (t *plannedTarget) identify(rec record.Record) (result.Name, place) {
	id := result.NewCaseID(t.Test.Name, t.labels.Essential(result.ExperimentOf(rec)), cmp.Or(rec.Size, t.Size), t.plan.saved())
	at := place{row: t.labels.Row(id.Experiment), instance: rec.Instance, size: id.Size}
	if at.instance == t.Device {
		at.instance = "" // the target names it already
	}
	return result.Name{CaseID: id, Label: record.CaseID(t.Test.Name, at.row, at.size)}, at
}

// launchFailed says in which build and launch something went wrong.
func (t *plannedTarget) launchFailed(role string, f *proc.Failure) cause.Cause {
	c := cause.Cause{Kind: cause.LaunchFailed, Text: f.Reason, Output: f.Output, Count: t.steps + 1}
	if t.plan.Paired() && f.Kind != proc.WrongLibrary {
		c.Name = role
	}
	return c
}

// endInFailure ends a target whose candidate failed. Its benchmark may only be absent,
// since the target branch's suite may be newer than both builds.
func (t *plannedTarget) endInFailure(candidate, base *measure.Reading) {
	absent := candidate.Absent != "" && t.steps == 0
	inNeither := absent && base.Absent == candidate.Absent
	bothExited := t.steps == 0 && candidate.Failure.Of(proc.Exited) && base.Failure.Of(proc.Exited)
	switch {
	case slices.Contains(t.plan.NewerTests, t.Test.Name) && (absent && !t.plan.Paired() || inNeither || bothExited):
		t.end(cause.Cause{Kind: cause.NewerOnTarget})
	case inNeither:
		t.end(cause.Cause{Kind: cause.InNeitherBuild, Name: candidate.Absent})
		t.cases[0].missing = !t.Test.Optional
	default:
		t.end(t.launchFailed(measure.Candidate, candidate.Failure))
		t.cases[0].missing = t.cases[0].missing || absent
	}
}

// loseBase goes on without the base build, whose failure is not the candidate's
// fault. Cases that are still open have only their limits from here on.
func (t *plannedTarget) loseBase(base *measure.Reading) {
	t.noBase, t.baseLacks = t.launchFailed(measure.Base, base.Failure), base.Absent != ""
	for _, c := range t.cases {
		if c.spec.Paired && c.state() != judge.Settled {
			t.unpair(c, t.noBase)
		}
	}
}

// end launches the target no more, for a cause that befalls all its cases.
func (t *plannedTarget) end(event cause.Cause) {
	t.ended = true
	if len(t.cases) == 0 {
		t.cases = []*trackedCase{t.placeholder()}
	}
	for _, c := range t.cases {
		c.befall(event)
	}
}

// placeholder stands for the cases of a target that has shown none. It has the
// metric that they would have had, so that it keeps their JUnit name.
func (t *plannedTarget) placeholder() *trackedCase {
	var metric string
	switch test := t.Test; {
	case len(test.Metrics) > 0:
		metric = test.Metrics[0]
	case test.Metrics != nil: // a part that has only limits
		metric = t.limitedMetrics()[0]
	case test.Engine != nil:
		metric = test.Engine.Kind().Metric
	case test.Extract != nil:
		metric = test.Extract[0].Metric.Name
	}
	c := t.newCase(cell{place{size: t.Size}, metric})
	c.spec.Paired = t.plan.Paired()
	return c
}
