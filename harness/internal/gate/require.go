package gate

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// needsBaseline reports whether it is an error that a case has nothing to be
// compared with.
func (ch *checker) needsBaseline(id string, stored result.Stored) bool {
	switch {
	case ch.RequireBaseline && !ch.waivesBaseline(id):
		return true
	case ch.store == nil || ch.Paired():
		return false
	}
	// On a class of machine that the store does not know, no case counts as new.
	return ch.store.Expected(stored) || ch.store.InUse() && len(ch.keys) == 0
}

// lackOfBaseline makes an error of a case that needs a baseline.
func (ch *checker) lackOfBaseline(c *result.Case, why string) {
	c.Verdict, c.Reason = result.Error, why
	if ch.RequireBaseline {
		c.Reason = "--require-baseline: " + why
	}
	c.NeedsBaseline, c.TooFew, c.SeriousDoubt = true, false, false
}

// require makes an error of a case that was not measured, unless it has an excuse.
func (ch *checker) require(c *result.Case) {
	skipped := c.Verdict == result.Skipped && !c.Missing
	if skipped && c.Optional || !skipped && !c.Missing {
		return
	}
	c.Missing = true
	switch c.Excuse = ch.removalWaiver(c.ID); {
	case c.Excuse != nil:
		c.Verdict = result.Skipped
	case ch.store != nil && ch.store.Retired(c.ID):
		c.Verdict, c.Reason = result.Skipped, "retired: "+c.Reason
	case ch.RequireAll && c.Verdict == result.Skipped:
		c.Verdict, c.Reason = result.Error, "not measured: "+c.Reason
		if skipped {
			c.Evidence = append(c.Evidence, ch.howToSkip())
		}
	}
}

func (ch *checker) howToSkip() string {
	if ch.Suite.Path == "" {
		return "to check only what can run here, give --require-all=false"
	}
	return "if this test need not run everywhere, give it 'optional: true' in the suite"
}

// requireBuilds fails a run that has shown nothing about the builds that it names.
func (s *session) requireBuilds(run *result.Run) {
	const advice = "; put {prefix} in a test's command, or in its env as LD_LIBRARY_PATH"
	var why string
	lacksProgram := func(j *job) bool { return j.baseLacks }
	hasBase := func(c result.Case) bool { return len(c.ReferenceSamples) > 0 }
	switch {
	case s.namesOneBuild() && !s.runner.MeasuredBuilds():
		why = "no test of this run uses the build that --candidate names, so no change to it could show" + advice
	case !s.namesTwoBuilds():
		return
	case !s.runner.MeasuredBuilds():
		why = "no test of this run uses the two builds, so no change to them could show" + advice
	case !s.Built && !s.FirstSuite && slices.ContainsFunc(s.jobs, lacksProgram) && !slices.ContainsFunc(run.Cases, hasBase):
		why = "the base build has none of the benchmarks; check that --base names the prefix that it was installed in"
	default:
		return
	}
	for i := range run.Cases {
		if c := &run.Cases[i]; len(c.Samples) > 0 && c.Verdict != result.Corrupt && (c.Verdict != result.Regression || c.Compared == result.ByPairs) {
			c.Verdict, c.Reason, c.Again, c.Evidence, c.SeriousDoubt = result.Error, why, s.again(c.ID), nil, false
		}
	}
}
