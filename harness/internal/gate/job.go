package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// job is a target and the cases that its launches feed: one, or one for each
// row and size of its output.
type job struct {
	*measure.Target
	session *session
	effect  suite.Relaxation
	params  string
	batch   int // its place in the session's account

	names      *naming.Names // set by the first output
	cases      []*draftCase
	byCell     map[cell]*draftCase
	passedOver []string // ids that the filter left out
	noBase     string   // if set, why the base build is no longer launched
	baseLacks  bool     // that is because it lacks the benchmark
	ended      bool
	announced  bool
	counted    caseCount
	steps      int
	spent      time.Duration
}

func (s *session) newJob(target *measure.Target) *job {
	j := &job{Target: target, session: s, byCell: make(map[cell]*draftCase), effect: s.Suite.Relax.Apply(nil)}
	if target.Skip == "" {
		j.effect = s.Suite.Relax.Apply(target.Rules)
	}
	if s.Results == nil {
		j.params = target.Test.Digest()
	}
	return j
}

func (j *job) id() string { return record.CaseID(j.Test.Name, "", j.Size) }

func (j *job) name() string { return strings.TrimSpace(j.id() + " " + j.Instance) }

func (j *job) paired() bool { return j.session.paired && j.noBase == "" }

// chosen reports whether the filter names the job itself.
func (j *job) chosen() bool { return j.session.Filter.Matches(j.Test.Name, j.id()) }

// mayHaveRows reports whether the output could hold ids that the suite does not show.
func (j *job) mayHaveRows() bool {
	if j.Test.Engine != nil {
		return !j.Size.Known() || j.Test.Engine.Test == catalog.AllToAll
	}
	// If the filter names another size of this test, it is not after rows.
	return !slices.ContainsFunc(j.Test.IDs(), func(id string) bool { return j.session.Filter.Matches(j.Test.Name, id) })
}

// state is that of the job's neediest case.
func (j *job) state() judge.State {
	switch {
	case j.ended:
		return judge.Settled
	case j.steps == 0:
		return judge.Open
	}
	state := judge.Settled
	for _, c := range j.cases {
		state = max(state, c.state())
	}
	return state
}

// placeholder stands for the cases of a job that has shown none. It has the
// metric that they would have had, so that it keeps their JUnit name.
func (j *job) placeholder() result.Case {
	var metric string
	switch test := j.Test; {
	case test.Metrics != nil:
		metric = test.Metrics[0]
	case test.Engine != nil:
		metric = test.Engine.Kind().Metric
	case test.Extract != nil:
		metric = test.Extract[0].Metric.Name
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
		Compared: result.ByLimits, Relaxed: j.effect.Relaxed, Optional: j.mayBeSkipped(at),
		Threshold: j.effect.Threshold(cmp.Or(j.session.Threshold, j.Test.Threshold)),
	}
}

// mayBeSkipped also holds for the rows about balancing of a test with no second rail.
func (j *job) mayBeSkipped(at cell) bool {
	e := j.Test.Engine
	return j.Test.Optional || e != nil && e.Test == catalog.AllToAll && len(e.Rails) < 2 && at.row != "" && at.row != "data"
}

// reach gives the steps that the run could have given the job.
func (j *job) reach() int {
	if account := j.session.account; j.steps > 0 && account.Tasks != nil {
		return account.MaxLaunches(j.batch)
	}
	return j.steps
}

// conclude gives the job's cases as they stand. Stopped says why the run ended
// early, if it did.
func (j *job) conclude(stopped string) (cases []result.Case) {
	drafts := j.cases
	if j.steps == 0 && !j.ended {
		c := j.placeholder()
		if c.Verdict, c.Reason = result.Skipped, "the run ended before it was measured"; stopped == "" {
			c.Verdict, c.Reason, c.TooFew = result.Error, report.NotMeasured(0, j.paired()), true
		}
		drafts = []*draftCase{{Case: c}}
	}
	for _, draft := range drafts {
		c := draft.conclude(j.reach())
		if (c.Verdict == result.Inconclusive || c.TooFew) && stopped != "" && draft.state() != judge.Settled {
			c.Verdict, c.Reason, c.TooFew, c.SeriousDoubt = result.Inconclusive, "the run ended before it was settled", false, false
		}
		j.effect.Enforce(&c)
		c.Seconds = j.spent.Seconds() / float64(len(drafts))
		if c.Verdict != result.Pass && c.Verdict != result.Improved {
			c.Again = j.session.again(c.ID)
		}
		cases = append(cases, c)
	}
	return cases
}

// caseCount is how far some cases have come.
type caseCount struct{ settled, total int }

// count brings the meter up to date. A job is one case until it shows more.
func (j *job) count() {
	now := caseCount{total: len(j.cases)}
	if j.steps == 0 && !j.ended {
		now.total = 1
	}
	for _, d := range j.cases {
		if d.state() == judge.Settled {
			now.settled++
		}
	}
	all := &j.session.counted
	all.settled, all.total = all.settled+now.settled-j.counted.settled, all.total+now.total-j.counted.total
	j.counted = now
	j.session.meter.Count(all.settled, all.total)
}

// announce tells the meter how far the job has come, and once how it ended.
func (j *job) announce() {
	if j.announced {
		return
	}
	if j.count(); j.state() != judge.Settled {
		return
	}
	j.announced = true
	run := result.Run{Cases: j.conclude("")}
	counts := run.Count()
	var tally []string
	for _, verdict := range append(slices.Clone(result.WorstFirst), result.Measured) {
		if n := counts[verdict]; n > 0 && len(run.Cases) > 1 {
			tally = append(tally, fmt.Sprintf("%d %s", n, verdict))
		} else if n > 0 {
			tally = append(tally, string(verdict))
		}
	}
	outcome := cmp.Or(strings.Join(tally, ", "), "no case matches the filter")
	if j.steps > 1 {
		outcome += " (" + report.Steps(j.steps, j.paired()) + ")"
	}
	j.session.meter.Finished(j.name(), outcome, j.session.runner.Clock())
}
