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
	// mpiBatchTargets is larger, since an MPI job takes as long to start as dozens of cases
	// take to run. Its two builds measure in turns, however long the launch.
	mpiBatchTargets = 64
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
	if p.Interrupted(ctx) {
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

// Interrupted reports whether ctx has ended, and if so marks the run as stopped early.
func (p *Plan) Interrupted(ctx context.Context) bool {
	if ctx.Err() != nil {
		p.stopped = "interrupted: " + context.Cause(ctx).Error()
	}
	return ctx.Err() != nil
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
		if p.sampling && !slices.ContainsFunc(p.targets, (*plannedTarget).unlaunched) {
			p.prove(ctx) // as soon as can be, since a kept build needs far fewer launches
		}
		w.stepped()
	})
	if p.sampling {
		p.prove(ctx)
	}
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
	ids = slices.Compact(ids)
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
	most := batchTargets
	if t.Test.OverMPI() {
		most = mpiBatchTargets
	}
	return len(b.targets)+room <= most && b.targets[0].SharesLaunch(t.Target)
}

// State is that of the neediest target.
func (b *batch) State() judge.State {
	state := judge.Settled
	for _, t := range b.targets {
		state = max(state, t.state())
	}
	return state
}

// Step launches the targets that are still in doubt: alone, or in a pair with the base
// or with a kept build.
func (b *batch) Step(ctx context.Context) (setup time.Duration) {
	p := b.plan
	open := where(b.targets, func(t *plannedTarget) bool { return t.state() != judge.Settled })
	began := p.launcher.Clock()
	b.watcher.launching(open[0])
	// What one case leaves in the caches must not always meet the same other case.
	rand.Shuffle(len(open), func(i, k int) { open[i], open[k] = open[k], open[i] })

	base, candidate := p.Builds()
	alone := where(open, func(t *plannedTarget) bool { return !t.paired() && !t.waitsFor(nil) })
	// Only the engine's targets share a batch, and only a command is narrowed.
	if !open[0].launchNarrowed(ctx) {
		p.launchPairs(ctx, where(open, (*plannedTarget).paired), base, nil)
	}
	if len(alone) > 0 {
		for i, reading := range p.launcher.Launch(ctx, targetsOf(alone), candidate)[0] {
			alone[i].take(ctx, &reading, nil, nil)
		}
	}
	// A first launch shows which baselines a target's cases have, so its first pair follows at once.
	builds := keptFor(open)
	if p.tryAll(ctx, builds, open) && len(keptFor(open)) > 0 {
		setup = p.launcher.Clock() - began
	}
	for _, k := range builds {
		p.launchPairs(ctx, where(open, func(t *plannedTarget) bool { return t.waitsFor(k) }), k.build(), k)
	}

	each := (p.launcher.Clock() - began - setup) / time.Duration(len(open))
	for _, t := range open {
		t.spent += each
	}
	b.watcher.announce(slices.Concat(b.targets, b.related))
	return setup
}

// launchPairs launches targets with the candidate and a base. K is that base if it is a
// kept build.
func (p *Plan) launchPairs(ctx context.Context, targets []*plannedTarget, base measure.Build, k *keptBuild) {
	if len(targets) == 0 {
		return
	}
	ours, theirs := p.pair(ctx, targetsOf(targets), base)
	for i, t := range targets {
		t.take(ctx, &ours[i], &theirs[i], k)
	}
}

// pair gives the candidate's readings and the base's, which it takes in random order.
func (p *Plan) pair(ctx context.Context, targets []*measure.Target, base measure.Build) (ours, theirs []measure.Reading) {
	_, candidate := p.Builds()
	builds, own := []measure.Build{base, base}, rand.IntN(2)
	builds[own] = candidate
	readings := p.launcher.Launch(ctx, targets, builds...)
	return readings[own], readings[1-own]
}

func where(targets []*plannedTarget, chosen func(*plannedTarget) bool) []*plannedTarget {
	return slices.DeleteFunc(slices.Clone(targets), func(t *plannedTarget) bool { return !chosen(t) })
}

func targetsOf(planned []*plannedTarget) []*measure.Target {
	targets := make([]*measure.Target, len(planned))
	for i, t := range planned {
		targets[i] = t.Target
	}
	return targets
}
