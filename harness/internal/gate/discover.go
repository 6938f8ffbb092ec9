package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// discover makes a case of each figure that the output shows and the suite gates.
func (t *plannedTarget) discover(ctx context.Context, candidate, base *table) {
	for _, warning := range candidate.Warnings {
		t.plan.warn(t.Test.Name + ": " + warning)
	}
	named, limited := candidate.spell(t.Test.Metrics), candidate.spell(t.limitedMetrics())
	for _, at := range candidate.places {
		if row := at.withoutSize(); at.size.Int64() >= t.largest[row].Int64() {
			t.largest[row] = at.size
		}
		gated := named
		if main := candidate.primary[at]; gated == nil || main[0] == record.Faults {
			gated = t.gatedByDefault(main)
		}
		for _, metric := range slices.Concat(gated, limited) {
			f := candidate.figure(cell{at, metric})
			printed := f != nil && (f.status == record.Measured || f.status == record.Invalid && f == candidate.figures[at][metric])
			if compared := slices.Contains(gated, metric); printed || f != nil && compared {
				t.enter(ctx, cell{at, metric}, candidate, base, compared)
			}
		}
	}
	for _, metric := range slices.Concat(named, limited) {
		if !candidate.has(metric) && (t.chosen() || len(t.cases) > 0) {
			t.note(cell{place{size: t.Size}, metric}, cause.Cause{Kind: cause.NoSuchMetric, Name: metric, Names: t.offered(candidate)})
		}
	}
	if base != nil {
		t.noteVanished(candidate, base)
	}
}

// gatedByDefault gives a line's primary metrics. A saved log of the engine may begin with
// a count, which only the suite can gate.
func (t *plannedTarget) gatedByDefault(primary []string) []string {
	if e := t.Test.Engine; e != nil && primary[0] == catalog.Instructions {
		return []string{e.Kind().Metric}
	}
	return primary
}

// offered lists the metrics that the suite could name: the output's, and any counts.
func (t *plannedTarget) offered(output *table) []string {
	if t.Test.Counted || t.plan.saved() || t.Counting() == nil {
		return output.metrics()
	}
	return append(output.metrics(), catalog.Counts()...)
}

func (t *plannedTarget) limitedMetrics() []string { return slices.Sorted(maps.Keys(t.Test.Limits)) }

// noteVanished adds the cases that the base build has and the candidate lacks.
func (t *plannedTarget) noteVanished(candidate, base *table) {
	for _, at := range base.places {
		gated := base.primary[at]
		if t.Test.Metrics != nil {
			gated = base.spell(t.Test.Metrics)
		}
		for _, metric := range slices.Concat(gated, base.spell(t.limitedMetrics())) {
			there := cell{at, metric}
			f := base.figure(there)
			ranInBase := f != nil && (f.status == record.Measured || f.status == record.Verified)
			if ranInBase && t.byCell[there] == nil && candidate.figure(there) == nil && t.wants(at) {
				c := t.add(there)
				c.name, c.event, c.missing = base.names[at], cause.Cause{Kind: cause.OnlyInBase}, true
			}
		}
	}
}

func (t *plannedTarget) wants(at place) bool {
	label := record.CaseID(t.Test.Name, at.row, at.size)
	if !t.chosen() && !t.plan.Filter.Matches(t.Test.Name, label) {
		t.passedOver = append(t.passedOver, label)
		return false
	}
	return true
}

// note adds a case that has an event and no figure.
func (t *plannedTarget) note(at cell, event cause.Cause) {
	if t.byCell[at] == nil {
		t.add(at).event = event
	}
}

func (t *plannedTarget) add(at cell) *trackedCase {
	c := t.newCase(at)
	t.cases, t.byCell[at] = append(t.cases, c), c
	return c
}

// enter adds a case, and settles what it is compared with. One that is not compared
// is held to its limits alone.
func (t *plannedTarget) enter(ctx context.Context, at cell, candidate, base *table, compared bool) {
	c := t.admit(at, compared)
	if c == nil {
		return
	}
	p, f := t.plan, candidate.figure(at)
	c.name, c.inSweep = candidate.names[at.place], candidate.sizes[at.withoutSize()] > 1
	c.Method, c.ProbeVersion, c.Variant = catalog.MethodOf(cmp.Or(t.revised[at.place], candidate.Method), at.metric), candidate.ProbeVersion, c.name.Variant
	if t.Test.Engine == nil || p.saved() { // the parameters of a launched engine say what it ran
		c.Experiment, c.Benchmark, c.BenchmarkRow = c.name.Text(), c.name.Benchmark, c.name.Row
	}
	if f.status != record.Measured {
		c.Unit = cmp.Or(c.Unit, f.kind.Unit)
		return
	}
	kind := t.Test.Direct(f.kind)
	if c.Unit = kind.Unit; kind.Better == record.Unknown {
		c.befall(cause.Cause{Kind: cause.NoDirection, Name: at.metric})
		return
	}
	if !kind.Standard() {
		c.Better = kind.Better
	}
	c.spec = judge.Spec{
		Build: &p.build, Metric: kind, Threshold: c.spec.Threshold, Limits: t.relaxation.Limits(t.Test.LimitsOf(at.metric)),
		Saved: p.saved(), Sweep: judge.SweepOf(&c.Subject), Resolution: f.resolution, Size: at.size, Counted: t.Test.Counted,
	}
	if unit := c.spec.Limits.Unit; unit != "" && unit != c.Unit {
		c.befall(cause.Cause{Kind: cause.LimitsInOtherUnit, Text: t.Test.Where, Name: at.metric, Names: []string{unit, c.Unit}})
		return
	}
	p.build.Cases++
	c.hasOthers, t.lines[at.place] = !t.lines[at.place], true
	switch {
	case compared && p.Paired():
		t.pairUp(c, base)
	case compared && p.comparesWithStore():
		t.lookUp(c, f)
		t.pairWithKept(ctx, c)
	}
	c.spec.Waived = t.waived(c)
	c.spec.Least = p.leastLaunches(c)
	c.evidence = p.gather(t, c.spec)
}

func (t *plannedTarget) pairUp(c *trackedCase, base *table) {
	if base == nil {
		c.lack = t.noBase
		return
	}
	reference, lack := base.reference(c.at)
	c.spec.Paired, c.lack = reference != nil, lack
	t.joinCurve(c)
}

// joinCurve sets a case beside the other sizes that are paired with the same build.
func (t *plannedTarget) joinCurve(c *trackedCase) {
	key := curveOf(&c.Subject, c.spec.Threshold)
	key.kept = c.kept
	if c.spec.Paired && c.Size.Known() {
		t.plan.curves[key] = cmp.Or(t.plan.curves[key], new(judge.Curve))
		c.spec.Curve = t.plan.curves[key]
	}
}

// lookUp reads a case's baseline. An error is no fault of a launch, and ends the run.
func (t *plannedTarget) lookUp(c *trackedCase, first *figure) {
	var err error
	c.spec.Stored, err = t.plan.store.Find(c.name, t.log, c.Key, c.spec.Metric)
	if err != nil {
		t.plan.abort(badInput{err})
	}
	c.spec.Stored = t.plan.store.ForInstance(c.spec.Stored, &c.Subject, stats.Median(first.values))
	if !t.plan.sampling { // a first baseline lacks nothing
		c.lack = c.spec.Stored.Lack
	}
}

// curveKey is what the sizes of one curve have in common.
type curveKey struct {
	test, row, variant, instance, metric string
	threshold                            float64
	kept                                 *keptBuild
}

func curveOf(c *result.Subject, threshold float64) curveKey {
	return curveKey{c.Test, c.Row, c.Variant, c.Instance, c.Metric, threshold, nil}
}
