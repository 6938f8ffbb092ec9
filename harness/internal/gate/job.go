package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/pair"
	"github.com/wiregauge/wiregauge/harness/internal/policy"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// job is a target and the cases that its launches feed: one, or one for each
// row and size of its output.
type job struct {
	*measure.Target
	session *session
	effect  policy.Effect
	params  string

	entries    []*entry
	byCell     map[cell]*entry
	passedOver []string // ids that the filter left out
	ended      bool
	steps      int
	spent      time.Duration
}

func (s *session) newJob(target *measure.Target) *job {
	j := &job{Target: target, session: s, byCell: make(map[cell]*entry), effect: s.Suite.Relax.Apply(nil)}
	if s.Threshold == 0 && target.Skip == "" {
		j.effect = s.Suite.Relax.Apply(target.Rules)
	}
	if s.Results == nil {
		j.params = target.Test.Digest()
	}
	return j
}

func (j *job) id() string { return record.CaseID(j.Test.Name, "", j.Size) }

func (j *job) name() string { return strings.TrimSpace(j.id() + " " + j.Instance) }

// chosen reports whether the filter names the job itself.
func (j *job) chosen() bool { return j.session.Filter.Matches(j.Test.Name, j.id()) }

// mayHaveRows reports whether the output could hold ids that the suite does not show.
func (j *job) mayHaveRows() bool {
	if j.Test.Engine != nil {
		return !j.Size.Known() || j.Test.Engine.Test == suite.AllToAll
	}
	// If the filter names another size of this test, it is not after rows.
	return !slices.ContainsFunc(j.Test.IDs(), func(id string) bool { return j.session.Filter.Matches(j.Test.Name, id) })
}

// State is that of the job's neediest case.
func (j *job) State() judge.State {
	switch {
	case j.ended:
		return judge.Settled
	case j.steps == 0:
		return judge.Open
	}
	state := judge.Settled
	for _, e := range j.entries {
		state = max(state, e.state())
	}
	return state
}

// Step makes one launch or, in a paired run, one of each build in random order.
func (j *job) Step(ctx context.Context) {
	s := j.session
	began := s.site.Clock()
	s.meter.Launching(j.name(), began)
	builds := []measure.Build{{Role: measure.Candidate, Prefix: s.Candidate}}
	if s.paired {
		builds = append(builds, measure.Build{Role: measure.Base, Prefix: s.Base})
	}
	tables := make([]*table, len(builds))
	for _, i := range rand.Perm(len(builds)) {
		reading, err := j.Launch(ctx, builds[i])
		if failure := new(pair.Failure); errors.As(err, &failure) {
			j.fail(ctx, builds[i], failure)
			break
		}
		tables[i] = j.tabulate(reading)
	}
	j.spent += s.site.Clock() - began
	if !slices.Contains(tables, nil) {
		j.steps++
		j.absorb(tables[0], tables[1:]...)
	}
	if j.State() == judge.Settled {
		j.announce()
	}
	s.interim()
}

// fail ends the job: a launch that failed is never tried again until it works.
func (j *job) fail(ctx context.Context, build measure.Build, failure *pair.Failure) {
	// An abort reaches children before the harness, and is not their fault.
	if failure.Kind == pair.Signalled {
		select {
		case <-ctx.Done():
		case <-time.After(300 * time.Millisecond):
		}
	}
	if ctx.Err() != nil {
		return
	}
	if j.session.paired {
		failure.Reason = fmt.Sprintf("in the %s build, %s", build.Role, failure.Reason)
	}
	if j.steps > 0 {
		failure.Reason = fmt.Sprintf("%s (launch %d)", failure.Reason, j.steps+1)
	}
	j.end(result.Error, failure)
}

// end gives every case of the job one verdict, but for those that have failed already.
func (j *job) end(verdict result.Verdict, why *pair.Failure) {
	j.ended = true
	if len(j.entries) == 0 {
		j.entries = []*entry{{Case: j.placeholder()}}
	}
	for _, e := range j.entries {
		if c, _ := e.conclude(0); !c.Verdict.Failed() {
			e.settle(verdict, why.Reason)
			e.Output = why.Output
		}
	}
}

// placeholder stands for the cases of a job that has shown none.
func (j *job) placeholder() result.Case {
	var metric string
	if e := j.Test.Engine; e != nil {
		// This is what the engine would have called primary, so that the case
		// keeps its JUnit name.
		switch metric = record.Latency; {
		case strings.HasSuffix(e.Test, "_bw"):
			metric = record.Bandwidth
		case e.Test == suite.AllToAll:
			metric = record.Faults
		}
	}
	if j.Test.Metrics != nil {
		metric = j.Test.Metrics[0]
	}
	c := j.newCase(cell{place{size: j.Size}, metric})
	if j.session.paired {
		c.Compared = result.ByPairs
	}
	return c
}

func (j *job) newCase(at cell) result.Case {
	return result.Case{
		Key: result.Key{
			ID: record.CaseID(j.Test.Name, at.row, at.size), Metric: at.metric,
			Class: j.Class, Placement: string(j.Placement), Params: j.params,
		},
		Instance: strings.TrimSpace(j.Instance + " " + at.instance),
		Test:     j.Test.Name, Row: at.row, Size: at.size, Unit: record.UnitOf(at.metric),
		Compared: result.ByLimits, Relaxed: j.effect.Relaxed,
		Threshold: cmp.Or(j.session.Threshold, j.effect.Threshold(j.Test.Threshold)),
	}
}

// conclude gives the job's cases, and the steps in all that would settle them.
func (j *job) conclude(reach int, stopped string) (cases []result.Case, needed int) {
	entries := j.entries
	if j.steps == 0 && !j.ended {
		c := j.placeholder()
		c.Verdict, c.Reason, needed = result.Inconclusive, "the budget ended before its first launch", judge.FewestLaunches
		if stopped != "" {
			c.Verdict, c.Reason = result.Skipped, "the run ended before it was measured"
		}
		entries = []*entry{{Case: c}}
	}
	for _, e := range entries {
		c, n := e.conclude(reach)
		if c.Verdict == result.Inconclusive && stopped != "" && e.state() != judge.Settled {
			c.Reason = "the run ended before it was settled"
		}
		j.effect.Enforce(&c)
		c.Seconds = j.spent.Seconds() / float64(len(entries))
		if c.Verdict != result.Pass && c.Verdict != result.Improved {
			c.Again = j.session.again(c.ID)
		}
		cases, needed = append(cases, c), max(needed, n)
	}
	return cases, needed
}

// announce tells the meter how the job ended.
func (j *job) announce() {
	cases, _ := j.conclude(0, "")
	counts := (&result.Run{Cases: cases}).Count()
	var words []string
	for _, verdict := range result.WorstFirst {
		if n := counts[verdict]; n > 0 && len(cases) > 1 {
			words = append(words, fmt.Sprintf("%d %s", n, verdict))
		} else if n > 0 {
			words = append(words, string(verdict))
		}
	}
	outcome := cmp.Or(strings.Join(words, ", "), "no case matches the filter")
	if !j.session.judging && counts[result.NoBaseline] > 0 && len(counts) == 1 {
		outcome = "measured"
	}
	if j.steps > 1 {
		outcome += fmt.Sprintf(" (%d %s)", j.steps, map[bool]string{false: "launches", true: "pairs"}[j.session.paired])
	}
	j.session.meter.Finished(j.name(), outcome, j.session.site.Clock())
}
