package gate

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
)

// Compare gives the facts of each case that was launched, and of each that should
// have been.
func (p *Plan) Compare() []Facts {
	stopped := p.stopped != ""
	if p.comparesWithStore() {
		p.addShortSweeps()
	}
	all := p.compare(stopped)
	if p.comparesWithStore() {
		all = append(all, p.absentFacts(all, stopped)...)
	}
	if unproven := p.unproven(all); !stopped {
		for i := range all {
			all[i].Unproven = unproven
		}
	}
	return all
}

// compare gives the facts of the targets' own cases, as they stand.
func (p *Plan) compare(stopped bool) (all []Facts) {
	for _, t := range p.targets {
		all = append(all, t.facts(stopped)...)
	}
	return all
}

// reported gives the target's cases or, before its first launch, one that stands for them.
func (t *plannedTarget) reported() []*trackedCase {
	if t.unlaunched() {
		return []*trackedCase{t.placeholder()}
	}
	return t.cases
}

func (t *plannedTarget) facts(stopped bool) []Facts {
	cases := t.reported()
	all := make([]Facts, len(cases))
	for i, c := range cases {
		f := Facts{
			Subject: c.Subject, Name: c.name, Aliases: t.aliases(c), Comparison: c.compare(t.maxLaunches()),
			Event: c.event, Missing: c.missing, Lack: c.lack, Stopped: stopped,
			Seconds: t.spent.Seconds() / float64(len(cases)), Again: t.plan.again(c.ID),
		}
		switch {
		case t.unlaunched() && stopped:
			f.Event.Kind = cause.NotReached
		case t.unlaunched():
			f.Finding, f.Cause.Kind = judge.Unclear, cause.TooFewLaunches
		case stopped && f.Finding == judge.Unclear && c.state() != judge.Settled:
			f.Serious, f.Cause.Kind = false, cause.Interrupted
		}
		f.Policy = t.plan.policyFor(&f, t.relaxation, c.storedKey())
		all[i] = f
	}
	return all
}

// unproven says why the run has shown nothing about the builds that it names, if so.
func (p *Plan) unproven(all []Facts) (why cause.Cause) {
	used := p.launcher.Setting().UsedBuilds
	baseLacksProgram := slices.ContainsFunc(p.targets, func(t *plannedTarget) bool { return t.baseLacks })
	hasPairs := slices.ContainsFunc(all, func(f Facts) bool { return len(f.ReferenceSamples) > 0 })
	switch {
	case p.namesOneBuild() && !used:
		why.Kind = cause.CandidateUnused
	case !p.namesTwoBuilds():
	case !used:
		why.Kind = cause.BuildsUnused
	case !p.Built && !p.FirstSuite && baseLacksProgram && !hasPairs:
		why.Kind = cause.BaseIsEmpty
	}
	return why
}
