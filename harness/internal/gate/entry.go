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

// entry is one case in the making. A Verdict in its Case is one that no
// statistics decide, and overrides the evidence.
type entry struct {
	result.Case
	at       cell
	evidence evidence
	paired   bool // it has a figure from the base build too
	others   map[string][]float64
}

func (e *entry) state() judge.State {
	if e.Verdict != "" || e.evidence == nil {
		return judge.Settled
	}
	return e.evidence.State()
}

func (e *entry) settle(verdict result.Verdict, reason string) {
	if e.Verdict != result.Corrupt {
		e.Verdict, e.Reason = verdict, reason
	}
}

func (e *entry) conclude(reach int) (c result.Case, needed int) {
	c = e.Case
	c.Evidence, c.Warnings = slices.Clone(c.Evidence), slices.Clone(c.Warnings)
	if e.evidence != nil && c.Verdict == "" {
		needed = e.evidence.Conclude(&c, reach)
	}
	if len(e.others) > 0 {
		c.Others = make(map[string]float64)
		for metric, values := range e.others {
			c.Others[metric] = stats.Median(values)
		}
	}
	return c, needed
}

var verdictOf = map[record.Status]result.Verdict{
	record.Skipped: result.Skipped, record.Invalid: result.Error, record.Corrupt: result.Corrupt, record.Verified: result.Pass,
}

// absorb takes the candidate's output and, in a paired run, the base's.
func (j *job) absorb(candidate *table, bases ...*table) {
	var base *table
	if len(bases) > 0 {
		base = bases[0]
	}
	saved := j.session.Results != nil
	if j.steps == 1 || saved {
		j.discover(candidate, base)
	}
	for _, e := range j.entries {
		f := candidate.figure(e.at)
		switch {
		case f != nil && f.status == record.Corrupt:
			e.settle(result.Corrupt, f.reason)
		case e.Verdict != "", f == nil && saved:
		case f == nil || f.status != record.Measured || saved || e.state() != judge.Settled:
			e.absorb(f, candidate, base, saved)
		}
	}
}

func (e *entry) absorb(f *figure, candidate, base *table, saved bool) {
	if e.refuse(f, "") {
		return
	}
	l := judge.Launch{Candidate: candidate.sample(f)}
	if e.paired {
		reference := base.figure(e.at)
		if e.refuse(reference, "in the base build, ") {
			return
		}
		l.Base = base.sample(reference)
	}
	if saved {
		// A saved run cannot be launched again, so its repeats are all there is.
		for _, l.Candidate.Value = range f.values {
			e.evidence.Add(l)
		}
	} else {
		e.evidence.Add(l)
	}
	for metric, other := range candidate.figures[e.at.place] {
		if metric != e.at.metric && other.status == record.Measured {
			e.others[metric] = append(e.others[metric], stats.Median(other.values))
		}
	}
}

// refuse settles the case if a figure is not a measurement.
func (e *entry) refuse(f *figure, where string) bool {
	switch {
	case f == nil:
		e.settle(result.Error, where+"a later launch printed no result for it, though the first did")
	case f.status == record.Corrupt && where != "":
		e.settle(result.Error, where+f.reason) // not the candidate's fault
	case f.status != record.Measured:
		e.settle(verdictOf[f.status], where+f.reason)
	default:
		return false
	}
	return true
}

// discover makes an entry for each case that the output shows.
func (j *job) discover(candidate, base *table) {
	for _, warning := range candidate.Warnings {
		j.session.warn(j.Test.Name + ": " + warning)
	}
	for _, at := range candidate.places {
		gated := j.Test.Metrics
		if main := candidate.primary[at]; gated == nil || main == record.Faults {
			gated = []string{main}
		}
		for _, metric := range slices.Concat(gated, j.limited()) {
			f := candidate.figure(cell{at, metric})
			if compared := slices.Contains(gated, metric); f != nil && (compared || f.status == record.Measured) {
				j.enter(cell{at, metric}, candidate, base, compared)
			}
		}
	}
	for _, metric := range slices.Concat(j.Test.Metrics, j.limited()) {
		if !candidate.has(metric) && (j.chosen() || len(j.entries) > 0) {
			j.note(cell{place{size: j.Size}, metric}, result.Error,
				fmt.Sprintf("the suite gates %s, but the output has only %s", metric, strings.Join(candidate.metrics(), ", ")))
		}
	}
	if base == nil {
		return
	}
	for _, at := range base.places {
		if candidate.figures[at] == nil && j.wants(at) {
			j.note(cell{at, base.primary[at]}, result.Skipped, "the base build has this case, but the candidate gave no result for it")
		}
	}
}

// limited lists the metrics that have limits.
func (j *job) limited() []string {
	if j.session.Threshold != 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(j.Test.Limits))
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
		e := &entry{Case: j.newCase(at), at: at}
		e.settle(verdict, reason)
		j.entries, j.byCell[at] = append(j.entries, e), e
	}
}

// enter adds a case. One that is not compared is held to its limits alone.
func (j *job) enter(at cell, candidate, base *table, compared bool) {
	if j.byCell[at] != nil || !j.wants(at.place) {
		return
	}
	s := j.session
	e := &entry{Case: j.newCase(at), at: at, others: make(map[string][]float64)}
	j.entries, j.byCell[at] = append(j.entries, e), e
	f := candidate.figure(at)
	e.Unit, e.Method, e.ProbeVersion = cmp.Or(e.Unit, f.unit), candidate.Method, candidate.ProbeVersion
	if f.status != record.Measured {
		return
	}
	spec := judge.Spec{Build: &s.build, Unit: e.Unit, Threshold: e.Threshold, Saved: s.Results != nil}
	if slices.Contains(j.limited(), at.metric) {
		spec.Limits = j.effect.Limits(j.Test.Limits[at.metric])
	}
	if base != nil && compared {
		reference := base.figure(at)
		e.paired = reference != nil && reference.status != record.Skipped
		spec.Paired, spec.Stored.Missing = e.paired, "the base build gives no result for this case"
	}
	s.build.Cases++
	var err error
	if e.evidence, err = s.open(&e.Case, spec, compared); err != nil {
		e.settle(result.Error, err.Error())
		s.fault = err
		s.abort(err)
	}
}

func (s *session) warn(warning string) {
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}
