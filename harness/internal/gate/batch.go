package gate

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/schedule"
)

const (
	// batchJobs bounds a batch. In a longer launch the two halves of a pair lie
	// further apart, and more often meet different machine states.
	batchJobs = 12
	// recentBatches is how far back a job looks for one to join.
	recentBatches = 16
)

// batch is the jobs that one process runs, which is mostly one.
type batch struct {
	session *session
	jobs    []*job
	// related holds all jobs of the same tests, which a band may settle.
	related []*job
}

// batches groups the jobs that can run here.
func (s *session) batches() (scheduled []schedule.Job) {
	var all []*batch
	ofTest := make(map[string][]*job)
	for _, j := range s.jobs {
		if j.ended {
			continue
		}
		ofTest[j.Test.Name] = append(ofTest[j.Test.Name], j)
		from := max(len(all)-recentBatches, 0)
		i := slices.IndexFunc(all[from:], func(b *batch) bool { return b.takes(j) })
		if j.batch = from + i; i < 0 {
			j.batch, all = len(all), append(all, &batch{session: s})
		}
		all[j.batch].jobs = append(all[j.batch].jobs, j)
	}
	for _, b := range all {
		b.related = ofTest[b.jobs[0].Test.Name]
		scheduled = append(scheduled, b)
	}
	return scheduled
}

// takes reports whether a job may join. A test's sizes stay together where they
// fit, since a band is best seen within one launch.
func (b *batch) takes(j *job) bool {
	room := 1
	if j.Test != b.jobs[len(b.jobs)-1].Test {
		room = max(len(j.Test.Sizes), 1)
	}
	return len(b.jobs)+room <= batchJobs && b.jobs[0].SharesLaunch(j.Target)
}

// State is that of the neediest job.
func (b *batch) State() judge.State {
	state := judge.Settled
	for _, j := range b.jobs {
		state = max(state, j.state())
	}
	return state
}

// Step launches the jobs that are still in doubt: once or, in a paired run, once
// for each build, in random order.
func (b *batch) Step(ctx context.Context) {
	s := b.session
	open := slices.DeleteFunc(slices.Clone(b.jobs), func(j *job) bool { return j.state() == judge.Settled })
	began := s.runner.Clock()
	s.meter.Launching(open[0].name(), began)
	// What one case leaves in the caches must not always meet the same other case.
	rand.Shuffle(len(open), func(i, k int) { open[i], open[k] = open[k], open[i] })

	candidates, bases := make(map[*job]*measure.Outcome), make(map[*job]*measure.Outcome)
	launches := []func(){
		func() { launch(ctx, open, s.candidateBuild(), candidates) },
		func() {
			// There is no point in a base for a candidate that has just failed, unless
			// it is the first: the base may lack the same benchmark.
			launch(ctx, slices.DeleteFunc(slices.Clone(open), func(j *job) bool {
				return !j.paired() || j.steps > 0 && candidates[j] != nil && candidates[j].Err != nil
			}), s.baseBuild(), bases)
		},
	}
	for _, i := range rand.Perm(len(launches)) {
		launches[i]()
	}
	each := (s.runner.Clock() - began) / time.Duration(len(open))
	for _, j := range b.jobs {
		if candidates[j] != nil {
			j.spent += each
			j.take(ctx, candidates[j], bases[j])
		}
	}
	for _, j := range slices.Concat(b.jobs, b.related) {
		j.announce()
	}
}

func (s *session) candidateBuild() measure.Build {
	return measure.Build{Role: measure.Candidate, Prefix: s.Candidate, Env: s.CandidateEnv}
}

func (s *session) baseBuild() measure.Build {
	return measure.Build{Role: measure.Base, Prefix: s.Base, Env: s.BaseEnv}
}

func launch(ctx context.Context, jobs []*job, build measure.Build, into map[*job]*measure.Outcome) {
	targets := make([]*measure.Target, len(jobs))
	for i, j := range jobs {
		targets[i] = j.Target
	}
	for i, outcome := range measure.LaunchAll(ctx, targets, build) {
		into[jobs[i]] = &outcome
	}
}
