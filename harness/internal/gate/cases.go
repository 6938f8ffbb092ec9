package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// draftCase is a case that is still being measured. A Verdict in its Case is one
// that no statistics decide, and overrides the evidence.
type draftCase struct {
	result.Case
	at       cell
	spec     judge.Spec
	evidence evidence
	fed      bool // the evidence has had a launch
	paired   bool // it has a figure from the base build too
	// others holds the figures that are not gated, by metric.
	others     map[string][]float64
	otherUnits map[string]string
}

func (d *draftCase) state() judge.State {
	if d.Verdict != "" || d.evidence == nil {
		return judge.Settled
	}
	return d.evidence.State()
}

func (d *draftCase) settle(verdict result.Verdict, reason string) {
	d.spec.Curve.Drop(d.Size)
	if d.Verdict != result.Corrupt {
		d.Verdict, d.Reason = verdict, reason
	}
}

func (d *draftCase) conclude(reach int) result.Case {
	c := d.Case
	c.Evidence, c.Warnings = slices.Clone(c.Evidence), slices.Clone(c.Warnings)
	if d.fed && c.Verdict == "" {
		d.evidence.Conclude(&c, reach)
	}
	if len(d.others) > 0 {
		c.Others, c.OtherUnits = make(map[string]float64), maps.Clone(d.otherUnits)
		for metric, values := range d.others {
			c.Others[metric] = stats.Median(values)
		}
	}
	return c
}

var verdictOf = map[record.Status]result.Verdict{
	record.Skipped: result.Skipped, record.Invalid: result.Error, record.Corrupt: result.Corrupt, record.Verified: result.Pass,
}

// absorb takes the candidate's output and, in a paired run, the base's.
func (j *job) absorb(candidate, base *table) {
	saved := j.session.Results != nil
	if j.steps == 1 || saved {
		j.discover(candidate, base)
	}
	// Wrong data may first show in any launch, and in a row of its own.
	for _, at := range candidate.places {
		main := cell{at, candidate.primary[at][0]}
		if f := candidate.figure(main); f != nil && f.status == record.Corrupt && j.steps > 1 {
			j.note(main, result.Corrupt, f.reason)
		}
	}
	for _, d := range j.cases {
		f := candidate.figure(d.at)
		switch {
		case f != nil && f.status == record.Corrupt:
			d.settle(result.Corrupt, f.reason)
		case d.Verdict != "", f == nil && saved:
		case (f == nil || f.status != record.Measured) && j.hasFailed(d):
		case f == nil:
			d.settle(result.Error, "a later launch printed no result for it, though the first did")
		case f.status != record.Measured:
			d.settle(verdictOf[f.status], f.reason)
			// What ran before, or runs with the base, can run on this machine.
			reference, _ := base.reference(d.at)
			d.Missing = f.status == record.Skipped && (reference != nil || d.fed)
		default:
			j.feed(d, f, candidate, base)
		}
	}
}

// hasFailed reports whether a case fails the run already, so that no later news
// may take its verdict's place. An excused regression does not.
func (j *job) hasFailed(d *draftCase) bool {
	sofar := d.conclude(0)
	j.effect.Enforce(&sofar)
	return sofar.Verdict.Failed()
}

// feed gives a measurement to a case's evidence.
func (j *job) feed(d *draftCase, f *figure, candidate, base *table) {
	l := judge.Launch{Candidate: candidate.sample(f), Quota: candidate.Quota}
	if d.paired {
		switch reference, why := base.reference(d.at); {
		case reference != nil:
			l.Base, l.BaseSlices, l.CandidateSlices = base.sample(reference), reference.slices, f.slices
		case d.state() == judge.Settled:
			return
		default:
			if j.unpair(d, why); d.Verdict != "" {
				return
			}
		}
	}
	if d.state() != judge.Settled {
		for metric, other := range candidate.figures[d.at.place] {
			if metric != d.at.metric && other.status == record.Measured {
				d.others[metric] = append(d.others[metric], stats.Median(other.values))
				d.otherUnits[metric] = other.kind.Unit
			}
		}
	}
	values := []float64{l.Candidate.Value}
	if d.spec.Saved {
		values = f.values // a saved run cannot be launched again, so its repeats are all there is
	}
	for _, l.Candidate.Value = range values {
		d.evidence.Add(l)
	}
	d.fed = true
}

// discover makes a draft of each case that the output shows.
func (j *job) discover(candidate, base *table) {
	for _, warning := range candidate.Warnings {
		j.session.warn(j.Test.Name + ": " + warning)
	}
	named, limited := candidate.spell(j.Test.Metrics), candidate.spell(slices.Sorted(maps.Keys(j.Test.Limits)))
	for _, at := range candidate.places {
		gated := named
		if main := candidate.primary[at]; gated == nil || main[0] == record.Faults {
			gated = main
		}
		for _, metric := range slices.Concat(gated, limited) {
			f := candidate.figure(cell{at, metric})
			printed := f != nil && (f.status == record.Measured || f.status == record.Invalid && f == candidate.figures[at][metric])
			if compared := slices.Contains(gated, metric); printed || f != nil && compared {
				j.enter(cell{at, metric}, candidate, base, compared)
			}
		}
	}
	for _, metric := range slices.Concat(named, limited) {
		if !candidate.has(metric) && (j.chosen() || len(j.cases) > 0) {
			j.note(cell{place{size: j.Size}, metric}, result.Error,
				fmt.Sprintf("the suite gates %s, but the output has only %s", metric, strings.Join(candidate.metrics(), ", ")))
		}
	}
	if base != nil {
		j.noteVanished(candidate, base)
	}
}

// noteVanished adds the cases that the base build has and the candidate lacks.
func (j *job) noteVanished(candidate, base *table) {
	for _, at := range base.places {
		gated := base.primary[at]
		if j.Test.Metrics != nil {
			gated = base.spell(j.Test.Metrics)
		}
		for _, metric := range slices.Concat(gated, base.spell(slices.Sorted(maps.Keys(j.Test.Limits)))) {
			c := cell{at, metric}
			if f := base.figure(c); f != nil && (f.status == record.Measured || f.status == record.Verified) && j.byCell[c] == nil && candidate.figure(c) == nil && j.wants(at) {
				j.note(c, result.Skipped, "the base build has this case, but the candidate gave no result for it")
				j.byCell[c].Missing = true
			}
		}
	}
}

func (j *job) wants(at place) bool {
	id := record.CaseID(j.Test.Name, at.row, at.size)
	if !j.chosen() && !j.session.Filter.Matches(j.Test.Name, id) {
		j.passedOver = append(j.passedOver, id)
		return false
	}
	return true
}

// note adds a case that has a verdict and no figure.
func (j *job) note(at cell, verdict result.Verdict, reason string) {
	if j.byCell[at] == nil {
		j.add(at).settle(verdict, reason)
	}
}

func (j *job) add(at cell) *draftCase {
	d := &draftCase{Case: j.newCase(at), at: at, others: make(map[string][]float64), otherUnits: make(map[string]string)}
	j.cases, j.byCell[at] = append(j.cases, d), d
	return d
}

// enter adds a case. One that is not compared is held to its limits alone.
func (j *job) enter(at cell, candidate, base *table, compared bool) {
	if j.byCell[at] != nil || !j.wants(at.place) {
		return
	}
	s, d, f := j.session, j.add(at), candidate.figure(at)
	name := candidate.names[at.place]
	d.Method, d.ProbeVersion, d.Variant = candidate.Method, candidate.ProbeVersion, name.Variant
	if j.Test.Engine == nil {
		d.Experiment = name.Experiment()
	}
	if f.status != record.Measured {
		d.Unit = cmp.Or(d.Unit, f.kind.Unit)
		return
	}
	if d.Unit = f.kind.Unit; !f.kind.Standard() {
		d.Better = f.kind.Better
	}
	d.spec = judge.Spec{
		Build: &s.build, Metric: f.kind, Threshold: d.Threshold, Limits: j.limits(at.metric),
		Saved: s.Results != nil, Resolution: f.resolution, Size: at.size,
	}
	if unit := d.spec.Limits.Unit; unit != "" && unit != d.Unit {
		d.settle(result.Error, fmt.Sprintf("%s: its limits are in %s, but the output gives %s in %s", j.Test.Where, unit, at.metric, d.Unit))
		return
	}
	if s.paired && compared {
		var reference *figure
		if d.spec.Stored.Missing = j.noBase; base != nil {
			reference, d.spec.Stored.Missing = base.reference(at)
		}
		d.paired, d.spec.Paired = reference != nil, reference != nil
	}
	if key := curveOf(&d.Case); d.paired && at.size.Known() {
		s.curves[key] = cmp.Or(s.curves[key], new(judge.Curve))
		d.spec.Curve = s.curves[key]
	}
	s.build.Cases++
	if s.baselines != nil && compared {
		if err := j.findBaseline(d, name); err != nil {
			j.giveUp(d, err)
			return
		}
	}
	j.openEvidence(d, compared)
}

// limits gives a metric's range, after relaxation.
func (j *job) limits(metric string) result.Limits {
	for name, limits := range j.Test.Limits {
		if strings.EqualFold(name, metric) {
			return j.effect.Limits(limits)
		}
	}
	return result.Limits{}
}

func (j *job) openEvidence(d *draftCase, compared bool) {
	s := j.session
	var err error
	d.fed = false
	if d.evidence, err = s.open(&d.Case, d.spec, compared); err != nil {
		j.giveUp(d, err)
	}
}

// giveUp ends the run over an error that is no fault of a launch.
func (j *job) giveUp(d *draftCase, err error) {
	d.settle(result.Error, err.Error())
	j.session.fault = err
	j.session.abort(err)
}
