package gate

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// policyFor gathers what is demanded of a case, whose baseline has the stored key.
func (p *Plan) policyFor(f *Facts, relaxation suite.Relaxation, stored result.Key) Policy {
	policy := Policy{Advisory: relaxation.Advisory, MaySkip: f.Optional, RequireAll: p.RequireAll, SuiteFile: p.Suite.Path}
	policy.Waivers = p.naming(f, p.Source.Waivers)
	byName := func(pattern string) bool { return p.waives(pattern, f) && (pattern == f.ID || !hasWildcard(pattern)) }
	waivedByName := slices.ContainsFunc(policy.Waivers, func(w result.Waiver) bool { return slices.ContainsFunc(w.Cases, byName) })
	if f.Missing || f.Loss(f.Kind()) >= f.Threshold/2 || f.Serious {
		if merged := p.mergedWaivers(f, stored); p.Source.Merging() {
			policy.Unrecorded = merged
		} else {
			policy.Waivers = append(policy.Waivers, merged...)
		}
	}
	if f.Finding == judge.Worse && p.comparesWithStore() && p.Source.Merging() {
		policy.SlowerAround, _ = p.store.SlowerAround(stored) // without an answer, the finding stands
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

// mergedWaivers gives the waivers that name a case, and that its branch has merged since
// it was last found to be no slower than its baseline. So each serves only once.
func (p *Plan) mergedWaivers(f *Facts, stored result.Key) []result.Waiver {
	if p.MergedWaivers == nil || !p.comparesWithStore() {
		return nil
	}
	baseline, own := p.store.OwnBaseline(stored)
	if !own || len(p.naming(f, p.MergedWaivers(baseline))) == 0 {
		return nil
	}
	settled, err := p.store.Settled(stored)
	if err != nil {
		return nil
	}
	return withTheirSum(p.naming(f, p.MergedWaivers(append(baseline, settled...))), f.Kind())
}

// withTheirSum adds a waiver for the slowdowns of several commits together, since one
// build may be the first to have them all.
func withTheirSum(waivers []result.Waiver, m record.Metric) []result.Waiver {
	longer := make(map[string]float64)
	var reasons []string
	for _, w := range waivers {
		longer[w.Commit] = max(longer[w.Commit], result.TimesAsLong(m, w.Size()))
		if !slices.Contains(reasons, w.Reason) {
			reasons = append(reasons, w.Reason)
		}
	}
	if len(longer) < 2 {
		return waivers
	}
	product := 1.0
	for _, times := range longer {
		product *= times
	}
	sum := waivers[0]
	sum.Reason, sum.UpTo = strings.Join(reasons, "; "), product-1
	if m.Higher() {
		sum.UpTo = 1 - 1/product
	}
	return append(waivers, sum)
}

func (p *Plan) naming(f *Facts, waivers []result.Waiver) []result.Waiver {
	return slices.DeleteFunc(slices.Clone(waivers), func(w result.Waiver) bool {
		return !slices.ContainsFunc(w.Cases, func(pattern string) bool { return p.waives(pattern, f) })
	})
}

// waived gives the largest slowdown of a case that some waiver covers, or 0.
func (t *plannedTarget) waived(c *trackedCase) (size float64) {
	p, f := t.plan, &Facts{Subject: c.Subject, Name: c.name, Aliases: t.aliases(c)}
	waivers := p.naming(f, p.Source.Waivers)
	if !p.Source.Merging() {
		waivers = append(waivers, p.mergedWaivers(f, c.storedKey())...)
	}
	for _, w := range waivers {
		size = max(size, w.Size())
	}
	return size
}

// waives reports whether a waiver's pattern counts for a case. Where the suite
// refuses wildcards, a * stands only for itself, as in a Go benchmark's name. A
// pattern may end in one of the case's metrics.
func (p *Plan) waives(pattern string, f *Facts) bool {
	if id, ofThisMetric := strings.CutSuffix(pattern, " "+f.Metric); ofThisMetric && p.waives(id, f) {
		return true
	}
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
