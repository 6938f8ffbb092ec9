package gate

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// policyFor gathers what is demanded of a case.
func (p *Plan) policyFor(f *Facts, relaxation suite.Relaxation) Policy {
	policy := Policy{Advisory: relaxation.Advisory, MaySkip: f.Optional, RequireAll: p.RequireAll, SuiteFile: p.Suite.Path}
	waivedByName := false
	for _, w := range p.Source.Waivers {
		patterns := slices.DeleteFunc(slices.Clone(w.Cases), func(pattern string) bool { return !p.waives(pattern, f) })
		if len(patterns) > 0 {
			policy.Waivers = append(policy.Waivers, w)
		}
		waivedByName = waivedByName || slices.ContainsFunc(patterns, func(pattern string) bool { return pattern == f.ID || !hasWildcard(pattern) })
	}
	// A waiver may name a case that was renamed, but no wildcard hides a wiped store.
	policy.BaselineRequired = p.RequireBaseline && !waivedByName
	if p.store != nil {
		policy.Mute, policy.Retired = p.store.Mute(f.Name, f.Aliases), f.Event.Is() && p.store.Retired(f.ID)
	}
	if p.comparesWithStore() {
		// On a class of machine that the store does not know, no case counts as new.
		policy.BaselineExpected = p.store.Expected(f.Lack) || p.store.InUse() && len(p.inForce) == 0
	}
	return policy
}

// waives reports whether a waiver's pattern counts for a case. Where the suite
// refuses wildcards, a * stands only for itself, as in a Go benchmark's name.
func (p *Plan) waives(pattern string, f *Facts) bool {
	switch {
	case p.Suite.Waivers == suite.NoWaivers:
		return false
	case p.Suite.Waivers == suite.NamedWaivers && hasWildcard(pattern):
		return pattern == f.ID
	}
	return f.Name.Matches(pattern, f.Aliases)
}

func hasWildcard(pattern string) bool { return strings.Contains(pattern, "*") }

// reviewWaivers gives the waivers that count for some case, and says of each pattern
// that counts for none why not.
func (p *Plan) reviewWaivers(all []Facts) (inUse []result.Waiver, idle []cause.Cause) {
	for _, w := range p.Source.Waivers {
		used := false
		for _, pattern := range w.Cases {
			why := cause.Cause{Name: w.Commit, Text: pattern}
			switch {
			case slices.ContainsFunc(all, func(f Facts) bool { return p.waives(pattern, &f) }):
				used = true
			case p.Suite.Waivers == suite.NoWaivers:
				why.Kind = cause.WaiversOff
			case p.Suite.Waivers == suite.NamedWaivers && hasWildcard(pattern):
				why.Kind = cause.WildcardRefused
			case p.Filter == nil:
				why.Kind = cause.WaiverNamesNothing
			}
			if why.Is() {
				idle = append(idle, why)
			}
		}
		if used {
			inUse = append(inUse, w)
		}
	}
	return inUse, idle
}
