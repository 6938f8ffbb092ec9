package gate

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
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
func (s *session) batches() (scheduled []Task) {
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

	candidates, bases := s.launch(ctx, open)
	each := (s.runner.Clock() - began) / time.Duration(len(open))
	for _, j := range b.jobs {
		if candidates[j.Target] != nil {
			j.spent += each
			j.take(ctx, candidates[j.Target], bases[j.Target])
		}
	}
	for _, j := range slices.Concat(b.jobs, b.related) {
		j.announce()
	}
}

// launch gives each job's outcome with the candidate and, if it has one, with the base.
func (s *session) launch(ctx context.Context, jobs []*job) (candidates, bases map[*measure.Target]*measure.Outcome) {
	candidate := measure.Build{Role: measure.Candidate, Prefix: s.Candidate, Env: s.CandidateEnv}
	base := measure.Build{Role: measure.Base, Prefix: s.Base, Env: s.BaseEnv}
	var alone, paired []*measure.Target
	for _, j := range jobs {
		if j.paired() {
			paired = append(paired, j.Target)
		} else {
			alone = append(alone, j.Target)
		}
	}
	// The engine itself gives new pages to the libraries that it loads.
	if slices.ContainsFunc(paired, func(t *measure.Target) bool { return t.Test.Engine == nil || t.Test.Engine.Builtin() }) {
		s.reloadBuilds()
	}
	var ours, theirs []measure.Outcome
	if rand.IntN(2) == 0 {
		ours, theirs = measure.LaunchPair(ctx, paired, candidate, base)
	} else {
		theirs, ours = measure.LaunchPair(ctx, paired, base, candidate)
	}
	ours = append(ours, measure.LaunchAll(ctx, alone, candidate)...)
	return byTarget(slices.Concat(paired, alone), ours), byTarget(paired, theirs)
}

func byTarget(targets []*measure.Target, outcomes []measure.Outcome) map[*measure.Target]*measure.Outcome {
	found := make(map[*measure.Target]*measure.Outcome)
	for i, t := range targets {
		found[t] = &outcomes[i]
	}
	return found
}
