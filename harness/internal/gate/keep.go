package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/kept"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// The functions here describe the candidate's build, so that a baseline can keep it.

// survey is what a run knows of that.
type survey struct {
	// unkeepable says why the build cannot be kept for a test, by its name.
	unkeepable map[string]error
	proved     bool // a copy has been tried for all the others
}

// startSurvey leaves out a change that is not merged yet, whose build is never kept.
func (p *Plan) startSurvey(ctx context.Context) {
	if p.keeper != nil && p.KeepBuild && !p.Paired() && !p.Source.Merging() {
		p.survey = &survey{unkeepable: make(map[string]error)}
		p.keeper.Survey(ctx, p.Candidate)
	}
}

// needs joins what the targets need of the build, and gives those that it can be kept for.
func (p *Plan) needs() (all result.Needs, targets []*plannedTarget) {
	each := make(map[*plannedTarget]result.Needs)
	for _, t := range p.targets {
		if t.steps == 0 || p.survey.unkeepable[t.Test.Name] != nil {
			continue
		}
		each[t], p.survey.unkeepable[t.Test.Name] = p.keeper.Needs(t.Target)
	}
	targets = where(p.targets, func(t *plannedTarget) bool { return t.steps > 0 && p.survey.unkeepable[t.Test.Name] == nil })
	sources := make(map[string]string)
	for _, t := range targets {
		own := each[t]
		own.Files, own.Outside = union(own.Files, all.Files), union(own.Outside, all.Outside)
		maps.Copy(sources, own.Sources)
		all = own
	}
	all.Sources = sources
	return all, targets
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// prove packs the build and tries a copy of it, as a later check will.
func (p *Plan) prove(ctx context.Context) {
	if p.survey == nil || p.survey.proved {
		return
	}
	p.survey.proved = true
	needs, targets := p.needs()
	if len(targets) == 0 {
		return
	}
	packed, err := kept.Pack(needs)
	var build *kept.Copy
	if err == nil {
		build, err = kept.Install(packed)
	}
	if err != nil {
		p.survey.giveUp(targets, err)
		return
	}
	defer build.Close()
	for t, err := range p.keeper.Try(ctx, targetsOf(targets), build, p.Candidate) {
		if err != nil {
			p.survey.unkeepable[t.Test.Name] = err
		}
	}
}

func (s *survey) giveUp(targets []*plannedTarget, why error) {
	for _, t := range targets {
		s.unkeepable[t.Test.Name] = why
	}
}

// keeps reports whether a target's baseline is sure to have its build.
func (s *survey) keeps(t *plannedTarget) bool {
	return s != nil && s.proved && s.unkeepable[t.Test.Name] == nil
}

// describeBuild gives the build as its files are now, or nil if none can be kept.
func (p *Plan) describeBuild() *result.Build {
	if p.survey == nil {
		return nil
	}
	needs, targets := p.needs()
	if len(targets) == 0 {
		return nil
	}
	id, err := kept.ID(needs)
	if err != nil {
		p.survey.giveUp(targets, err)
		return nil
	}
	build := &result.Build{ID: id, Needs: needs}
	for _, t := range targets {
		build.Tests = union(build.Tests, []string{t.Test.Name})
	}
	return build
}

// warnings says why tests that use a build get figures only.
func (s *survey) warnings() (lines []string) {
	if s == nil {
		return nil
	}
	tests := make(map[string][]string)
	for _, test := range slices.Sorted(maps.Keys(s.unkeepable)) {
		if err := s.unkeepable[test]; err != nil && !errors.Is(err, measure.ErrUsesNoBuild) {
			tests[err.Error()] = append(tests[err.Error()], test)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(tests)) {
		lines = append(lines, fmt.Sprintf("%s: figures only, since the build cannot be kept: %s", words.List(tests[why], 3), why))
	}
	return lines
}
