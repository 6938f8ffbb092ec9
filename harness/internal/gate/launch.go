package gate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	// batchTargets bounds a batch. In a longer launch the two halves of a pair lie
	// further apart, and more often meet different machine states.
	batchTargets = 12
	// recentBatches is how far back a target looks for one to join.
	recentBatches = 16
)

// badInput is a fault in the input that only a launch brought to light.
type badInput struct{ error }

// Launch gathers the evidence. An error means bad input: whatever goes wrong in a
// launch befalls its cases. If ctx ends, the evidence so far stands. Interim, if it
// is not nil, is given the run so far every few seconds.
func (p *Plan) Launch(ctx context.Context, interim func(*result.Run)) error {
	ctx, p.abort = context.WithCancelCause(ctx)
	defer p.abort(nil)
	err := p.launchAll(ctx, interim)
	if bad, ok := errors.AsType[badInput](context.Cause(ctx)); ok {
		return bad.error
	}
	if ctx.Err() != nil {
		p.stopped = "interrupted: " + context.Cause(ctx).Error()
		return nil
	}
	if p.saved() {
		p.addUnsaved()
	}
	hasCases := func(t *plannedTarget) bool { return len(t.cases) > 0 || t.unlaunched() }
	if err == nil && !slices.ContainsFunc(p.targets, hasCases) {
		return p.nothingChosen()
	}
	return err
}

func (p *Plan) launchAll(ctx context.Context, interim func(*result.Run)) error {
	release, err := p.launcher.Lock(ctx, targetsOf(p.targets), func(cpu string) {
		fmt.Fprintf(p.Log, "waiting for %s: another wiregauge run is measuring on it\n", cpu)
	})
	if err != nil {
		return err
	}
	defer release()
	w := p.newWatcher(interim)
	defer w.close()
	p.account = Schedule(ctx, p.batches(w), p.Budget, p.launcher.Clock, func(account Account) {
		p.account = account
		w.stepped()
	})
	return nil
}

func (p *Plan) nothingChosen() error {
	if p.Filter == nil {
		return errors.New("there is no case to judge")
	}
	var ids []string
	for _, test := range p.Suite.Tests {
		ids = append(ids, test.IDs()...)
	}
	for _, t := range p.targets {
		ids = slices.Concat(t.passedOver, ids)
	}
	return fmt.Errorf("--filter %q matches no case; ids look like %q", p.Filter, ids[:min(len(ids), 3)])
}

func (p *Plan) warn(warning string) {
	if !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

// batch is the targets that one process runs, which is mostly one.
type batch struct {
	plan    *Plan
	watcher *watcher
	targets []*plannedTarget
	// related holds all targets of the same test, which a band may settle.
	related []*plannedTarget
}

// batches groups the targets that can run here.
func (p *Plan) batches(w *watcher) (tasks []Task) {
	var all []*batch
	ofTest := make(map[string][]*plannedTarget)
	for _, t := range p.targets {
		if t.ended {
			continue
		}
		ofTest[t.Test.Name] = append(ofTest[t.Test.Name], t)
		from := max(len(all)-recentBatches, 0)
		i := slices.IndexFunc(all[from:], func(b *batch) bool { return b.takes(t) })
		t.batch = from + i
		if i < 0 {
			t.batch, all = len(all), append(all, &batch{plan: p, watcher: w})
		}
		all[t.batch].targets = append(all[t.batch].targets, t)
	}
	for _, b := range all {
		b.related = ofTest[b.targets[0].Test.Name]
		tasks = append(tasks, b)
	}
	return tasks
}

// takes reports whether a target may join. A test's sizes stay together where they
// fit, since a band is best seen within one launch.
func (b *batch) takes(t *plannedTarget) bool {
	room := 1
	if t.Test != b.targets[len(b.targets)-1].Test {
		room = max(len(t.Test.Sizes), 1)
	}
	return len(b.targets)+room <= batchTargets && b.targets[0].SharesLaunch(t.Target)
}

// State is that of the neediest target.
func (b *batch) State() judge.State {
	state := judge.Settled
	for _, t := range b.targets {
		state = max(state, t.state())
	}
	return state
}

// Step launches the targets that are still in doubt: once or, in a paired run, once
// for each build, in random order.
func (b *batch) Step(ctx context.Context) {
	clock := b.plan.launcher.Clock
	open := slices.DeleteFunc(slices.Clone(b.targets), func(t *plannedTarget) bool { return t.state() == judge.Settled })
	began := clock()
	b.watcher.launching(open[0])
	// What one case leaves in the caches must not always meet the same other case.
	rand.Shuffle(len(open), func(i, k int) { open[i], open[k] = open[k], open[i] })

	candidates, bases := b.plan.launch(ctx, open)
	each := (clock() - began) / time.Duration(len(open))
	for _, t := range b.targets {
		if candidates[t] != nil {
			t.spent += each
			t.take(ctx, candidates[t], bases[t])
		}
	}
	b.watcher.announce(slices.Concat(b.targets, b.related))
}

// readings holds one build's launches.
type readings map[*plannedTarget]*measure.Reading

// launch gives each target's reading with the candidate and, if it has one, with the base.
func (p *Plan) launch(ctx context.Context, targets []*plannedTarget) (candidates, bases readings) {
	base, candidate := p.Builds()
	byRole := map[string]readings{measure.Base: {}, measure.Candidate: {}}
	launch := func(targets []*plannedTarget, builds ...measure.Build) {
		for b, ofBuild := range p.launcher.Launch(ctx, targetsOf(targets), builds...) {
			for i, t := range targets {
				byRole[builds[b].Role][t] = &ofBuild[i]
			}
		}
	}
	var paired, alone []*plannedTarget
	for _, t := range targets {
		if t.paired() {
			paired = append(paired, t)
		} else {
			alone = append(alone, t)
		}
	}
	if rand.IntN(2) == 0 {
		launch(paired, candidate, base)
	} else {
		launch(paired, base, candidate)
	}
	launch(alone, candidate)
	return byRole[measure.Candidate], byRole[measure.Base]
}

func targetsOf(planned []*plannedTarget) []*measure.Target {
	targets := make([]*measure.Target, len(planned))
	for i, t := range planned {
		targets[i] = t.Target
	}
	return targets
}
