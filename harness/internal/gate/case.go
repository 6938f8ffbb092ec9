package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// trackedCase is a case that is still being measured.
type trackedCase struct {
	result.Subject
	name     result.Name
	at       cell
	spec     judge.Spec
	evidence evidence
	fed      bool // the evidence has had a launch
	inSweep  bool // its output has other sizes of the same row

	lack    cause.Cause // why it has no baseline or base build to be compared with
	kept    *keptBuild  // the baseline's build, while the case is paired with it
	unkept  cause.Cause // why it no longer is, or never was
	event   cause.Cause // what befell it; it then takes no more launches
	missing bool        // the event is that a case which should be there is not
	// final is its comparison, if that was already worse when the base was lost.
	final *judge.Comparison

	// others holds the figures that are not gated, by metric.
	others     map[string][]float64
	otherUnits map[string]string
	// hasOthers marks the one case of a line that shows how its ungated counts changed.
	hasOthers bool
	counts    counts
}

func (t *plannedTarget) newCase(at cell) *trackedCase {
	label := record.CaseID(t.Test.Name, at.row, at.size)
	return &trackedCase{
		Subject: result.Subject{
			Key:      result.Key{ID: label, Metric: at.metric, Class: t.Class, Placement: string(t.Placement), Params: t.params},
			Instance: strings.TrimSpace(t.Instance + " " + at.instance),
			Test:     t.Test.Name, Row: at.row, Size: at.size, Unit: record.UnitOf(at.metric),
			Relaxed: t.relaxation.Relaxed, Optional: t.Test.MaySkip(at.row),
		},
		name: result.Name{Label: label}, at: at,
		spec:   judge.Spec{Threshold: t.relaxation.Threshold(cmp.Or(t.plan.Threshold, t.Test.Threshold))},
		others: make(map[string][]float64), otherUnits: make(map[string]string),
	}
}

// storedKey gives the key that the case's baseline is stored under.
func (c *trackedCase) storedKey() result.Key {
	key := c.Key
	key.ID = cmp.Or(c.spec.Stored.Label, key.ID)
	return key
}

func (c *trackedCase) closed() bool { return c.event.Is() || c.final != nil }

func (c *trackedCase) state() judge.State {
	if c.closed() || c.evidence == nil {
		return judge.Settled
	}
	if c.spec.Counted && c.counts.unsteady() {
		return max(c.evidence.State(), judge.Open)
	}
	return c.evidence.State()
}

// befall closes the case. No later event hides wrong data.
func (c *trackedCase) befall(event cause.Cause) {
	c.spec.Curve.Drop(c.Size)
	if !c.event.Is(cause.CorruptData) {
		c.event = event
	}
}

// compare gives what the launches so far show.
func (c *trackedCase) compare(maxLaunches int) (compared judge.Comparison) {
	switch {
	case c.final != nil:
		compared = *c.final
	case c.fed:
		compared = c.evidence.Compare(maxLaunches)
	case c.kept != nil:
		compared.Compared, compared.Baseline = result.ByStored, c.spec.Stored.Baseline
	case c.spec.Paired:
		compared.Compared = result.ByPairs
	default:
		compared.Compared = result.ByLimits
	}
	compared.Threshold, compared.History = c.spec.Threshold, c.spec.Stored.History
	if c.unkept.Is() {
		compared.Notes = append(slices.Clone(compared.Notes), c.unkept)
	}
	compared.Counts = c.counts.changed(c.spec, compared)
	if len(c.others) > 0 {
		compared.Others, compared.OtherUnits = make(map[string]float64), maps.Clone(c.otherUnits)
		for metric, values := range c.others {
			compared.Others[metric] = stats.Median(values)
		}
	}
	return compared
}

// absorb takes one output of the candidate and, of a pair, the base's. K is that base
// if it is a kept build.
func (t *plannedTarget) absorb(ctx context.Context, candidate, base *table, k *keptBuild) {
	saved := t.plan.saved()
	if t.steps == 1 || saved {
		t.discover(ctx, candidate, base)
	}
	// Wrong data may first show in any launch, and in a row of its own.
	for _, at := range candidate.places {
		main := cell{at, candidate.primary[at][0]}
		if f := candidate.figure(main); f != nil && f.status == record.Corrupt && t.steps > 1 {
			t.note(main, f.event())
		}
	}
	for _, c := range slices.Concat(t.cases, t.unreported) {
		f := candidate.figure(c.at)
		switch {
		case f != nil && f.status == record.Corrupt:
			c.befall(f.event())
		case c.closed(), f == nil && saved:
		case f == nil:
			c.befall(cause.Cause{Kind: cause.NoLaterResult})
		case f.status != record.Measured:
			c.befall(f.event())
			// What ran before, or runs with the base, can run on this machine.
			reference, _ := base.reference(c.at)
			c.missing = f.status == record.Skipped && (reference != nil || c.fed)
		case c.kept == nil || c.kept == k:
			t.feed(c, f, candidate, base)
		}
	}
}

// feed gives a measurement to a case's evidence.
func (t *plannedTarget) feed(c *trackedCase, f *figure, candidate, base *table) {
	step := judge.Step{Candidate: candidate.sample(f), Quota: candidate.Quota, Narrowed: candidate.Narrowed}
	if c.spec.Paired {
		switch reference, lack := base.reference(c.at); {
		case reference != nil:
			step.Base, step.BaseSlices, step.CandidateSlices = base.sample(reference), reference.slices, f.slices
		case c.state() == judge.Settled:
			return
		default:
			t.unpair(c, lack)
		}
	}
	if c.closed() {
		return
	}
	if c.state() != judge.Settled {
		t.takeCounts(c, candidate, base)
		for metric, other := range candidate.figures[c.at.place] {
			if metric != c.at.metric && other.status == record.Measured {
				c.others[metric] = append(c.others[metric], stats.Median(other.values))
				c.otherUnits[metric] = other.kind.Unit
			}
		}
	}
	values := []float64{step.Candidate.Value}
	if c.spec.Saved {
		values = f.values // a saved run cannot be launched again, so its repeats are all there is
	}
	for _, step.Candidate.Value = range values {
		c.evidence.Add(step)
	}
	c.fed = true
}

// unpair starts a case again with only its baseline's figures or nothing to compare it
// with, unless its pairs so far have already shown it to be worse, or leave it in serious doubt.
func (t *plannedTarget) unpair(c *trackedCase, lack cause.Cause) {
	c.spec.Curve.Drop(c.Size)
	switch sofar := c.compare(0); {
	case sofar.Finding == judge.Worse:
		c.final = &sofar
	case sofar.Serious, sofar.Cause.Is(cause.TooFewLaunches) && sofar.Loss(c.spec.Metric) >= sofar.Threshold:
		c.befall(cause.Cause{Kind: cause.BaseLostInDoubt, Because: &lack})
	default:
		if c.kept != nil {
			c.kept, c.unkept = nil, cause.Cause{Kind: cause.KeptBuildUnused, Text: cmp.Or(lack.Text, "it gives no result for this case")}
		} else {
			c.lack = lack
		}
		c.spec.Paired = false
		c.evidence, c.fed = t.plan.gather(t, c.spec), false
	}
}
