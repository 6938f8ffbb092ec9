package gate

import (
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/kept"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
)

// The functions here pair a case with its baseline's kept build. Where that cannot be
// done, the case falls back to the baseline's figures, and says why.

// keptBuild is a baseline's build, installed for this run.
type keptBuild struct {
	*kept.Copy
	err   error // why there is no Copy
	tried map[*plannedTarget]bool
}

func (k *keptBuild) build() measure.Build {
	return measure.Build{Role: measure.Base, Prefix: k.Prefix, Kept: true}
}

// installKept fetches the builds that the targets' baselines have, before the budget
// starts. A case whose baseline turns out to be another installs its own.
func (p *Plan) installKept(ctx context.Context) error {
	if p.keeper == nil || !p.comparesWithStore() {
		return nil
	}
	for _, s := range p.inForce {
		measures := func(t *plannedTarget) bool { return !t.ended && t.params == s.Params && under(s.ID, t.Test.Name) }
		if !slices.ContainsFunc(p.targets, measures) {
			continue
		}
		id, err := p.store.BuildFor(s.Key)
		if err != nil {
			return err
		}
		if id != "" {
			p.install(ctx, id)
		}
	}
	return nil
}

func (p *Plan) install(ctx context.Context, id string) *keptBuild {
	if p.kept[id] == nil {
		k := &keptBuild{tried: make(map[*plannedTarget]bool)}
		packed, err := p.store.Build(ctx, id)
		if err == nil {
			k.Copy, err = kept.Install(packed)
		}
		p.kept[id], k.err = k, err
	}
	return p.kept[id]
}

// pairWithKept settles a case's reference, once its baseline is known.
func (t *plannedTarget) pairWithKept(ctx context.Context, c *trackedCase) {
	baseline := c.spec.Stored.Baseline
	if t.plan.keeper == nil || baseline == nil || baseline.Build == "" {
		return
	}
	k := t.plan.install(ctx, baseline.Build)
	if k.err != nil {
		c.unkept = cause.Cause{Kind: cause.KeptBuildUnused, Text: k.err.Error()}
		return
	}
	c.kept, c.spec.Paired = k, true
	t.joinCurve(c)
}

// waitsFor reports whether the case needs more pairs with a kept build, or with any if k is nil.
func (c *trackedCase) waitsFor(k *keptBuild) bool {
	return c.kept != nil && (k == nil || c.kept == k) && c.state() != judge.Settled
}

func (t *plannedTarget) waitsFor(k *keptBuild) bool {
	return !t.ended && slices.ContainsFunc(t.cases, func(c *trackedCase) bool { return c.waitsFor(k) })
}

// keptFor gives the builds that some targets wait for. The rows of one benchmark may
// have the baselines of several.
func keptFor(targets []*plannedTarget) (builds []*keptBuild) {
	for _, t := range targets {
		for _, c := range t.cases {
			if c.waitsFor(nil) && !slices.Contains(builds, c.kept) {
				builds = append(builds, c.kept)
			}
		}
	}
	return builds
}

// tryAll makes sure, before a target's first pair, that a copy is not the candidate in
// disguise. It reports whether there was any to try.
func (p *Plan) tryAll(ctx context.Context, builds []*keptBuild, targets []*plannedTarget) (tried bool) {
	for _, k := range builds {
		untried := where(targets, func(t *plannedTarget) bool { return t.waitsFor(k) && !k.tried[t] })
		faults := p.keeper.Try(ctx, targetsOf(untried), k.Copy, p.Candidate)
		for _, t := range untried {
			k.tried[t], tried = true, true
			if err := faults[t.Target]; err != nil && ctx.Err() == nil {
				t.loseKept(k, cause.Cause{Kind: cause.BaseCannotRun, Text: err.Error()})
			}
		}
	}
	return tried
}

// loseKept goes on without a kept build, whose failure is not the candidate's fault.
func (t *plannedTarget) loseKept(k *keptBuild, why cause.Cause) {
	for _, c := range t.cases {
		if c.waitsFor(k) {
			t.unpair(c, why)
		}
	}
}

// referenceOf gives the build that a case is paired with.
func (p *Plan) referenceOf(c *trackedCase) measure.Build {
	if c.kept != nil {
		return c.kept.build()
	}
	base, _ := p.Builds()
	return base
}
