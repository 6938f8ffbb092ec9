package gate

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// The functions here find the cases that the suite or the store has and the run
// lacks, so that none drops out of the gate unseen.

// addUnsaved adds the suite's cases that no saved output has.
func (p *Plan) addUnsaved() {
	type sized struct {
		test string
		size record.Size
	}
	failed, present := make(map[string]bool), make(map[sized]bool)
	for _, t := range p.targets {
		failed[t.Test.Name] = failed[t.Test.Name] || t.ended
		for _, c := range t.cases {
			present[sized{c.Test, c.Size}], present[sized{test: c.Test}] = true, true
		}
	}
	binding := p.launcher.Setting().Default
	for _, test := range p.Suite.Tests {
		for _, size := range test.EachSize() {
			t := p.newTarget(&measure.Target{Test: test, Size: size, Binding: binding})
			if t.chosen() && !failed[test.Name] && !present[sized{test.Name, size}] {
				t.end(cause.Cause{Kind: cause.OnlyInSuite})
				t.cases[0].missing = !test.Optional || present[sized{test: test.Name}] // a test that ran has all its sizes, optional or not
				p.targets = append(p.targets, t)
			}
		}
	}
}

// openEnded lists the benchmarks that print nothing after their last row, so that
// even one row may be the start of a sweep.
var openEnded = []string{"osu", "imb", "fi_pingpong", "fabtests", "ucc_", "nixlbench"}

// addShortSweeps adds the sizes that have a baseline and lie past the end of a sweep.
// Sizes that an older baseline had, and a later refresh left out, do not count.
func (p *Plan) addShortSweeps() {
	byStem := make(map[string][]baselines.Summary)
	for _, s := range p.inForce {
		stem, _ := result.SplitLabel(s.ID)
		byStem[stem] = append(byStem[stem], s)
	}
	for _, t := range p.targets {
		for _, last := range t.sweepEnds() {
			stored := last.spec.Stored
			stem, _ := result.SplitLabel(stored.Label)
			for _, s := range byStem[stem] {
				_, size := result.SplitLabel(s.ID)
				alike := s.Params == last.Params && s.Class == last.Class && s.Placement == last.Placement && last.name.Fit(s.Experiment) != result.Unfit
				if alike && size.Int64() > last.Size.Int64() && !s.Entry.Time.Before(stored.Baseline.Time) {
					p.store.Claim(s.Key)
					t.addPastTheEnd(last, size, s.Metric)
				}
			}
		}
	}
}

// sweepEnds gives the cases that have a baseline, and are the last size of a sweep.
func (t *plannedTarget) sweepEnds() []*trackedCase {
	if t.Size.Known() {
		return nil // the suite chose the size, so there is no sweep
	}
	return slices.DeleteFunc(slices.Clone(t.cases), func(c *trackedCase) bool {
		sweeps := c.inSweep || slices.ContainsFunc(openEnded, func(start string) bool { return strings.HasPrefix(c.name.Benchmark, start) })
		return c.spec.Stored.Baseline == nil || !c.Size.Known() || !sweeps || c.Size != t.largest[c.at.withoutSize()]
	})
}

func (t *plannedTarget) addPastTheEnd(last *trackedCase, size record.Size, metric string) {
	at := cell{place{last.at.row, last.at.instance, size}, metric}
	if t.byCell[at] != nil || !t.wants(at.place) {
		return
	}
	c := t.add(at)
	c.name.CaseID = result.CaseID{Test: last.name.Test, Experiment: last.name.Experiment, Size: size}
	c.event, c.missing = cause.Cause{Kind: cause.SweepCutShort, Size: last.Size}, true
}

// absentFacts gives the cases that have a baseline but gave no result.
func (p *Plan) absentFacts(all []Facts, stopped bool) (absent []Facts) {
	type name struct{ label, metric string }
	present := make(map[name]bool)
	var unmeasured []Facts // those that have already said why they have no result
	for _, f := range all {
		present[name{f.ID, f.Metric}] = true
		if f.Row == "" && (f.Event.Is() || len(f.Samples) == 0) && !f.Event.Is(cause.DataVerified) {
			unmeasured = append(unmeasured, f)
		}
	}
	for _, owed := range p.owed(all) {
		key := owed.key
		explained := slices.ContainsFunc(unmeasured, func(f Facts) bool { return under(key.ID, f.Test) && ofSize(key.ID, f.Size) })
		if present[name{key.ID, key.Metric}] || p.store.Claimed(key) || explained || !p.Filter.Matches(owed.test, key.ID) {
			continue
		}
		present[name{key.ID, key.Metric}] = true
		f := Facts{
			Subject: result.Subject{Key: key, Test: key.ID, Unit: record.UnitOf(key.Metric)}, Name: result.Name{Label: key.ID},
			Event: cause.Cause{Kind: cause.OnlyInBaseline}, Missing: true, Stopped: stopped,
		}
		f.Compared, f.Policy = result.ByStored, p.policyFor(&f, suite.Relaxation{}, key)
		absent = append(absent, f)
	}
	return absent
}

func under(label, test string) bool { return strings.HasPrefix(label+"/", test+"/") }

func ofSize(label string, size record.Size) bool {
	return !size.Known() || strings.HasSuffix(label, "/"+size.Digits())
}

// owedCase is a baseline for which the run should have a result.
type owedCase struct {
	key  result.Key
	test string
}

// owed picks this suite's baselines, from a store that may serve others too.
func (p *Plan) owed(all []Facts) (owed []owedCase) {
	tests, used := testsByName{}, make(map[int64]bool) // the versions that the run's baselines come from
	for _, test := range p.Suite.Tests {
		tests[test.Name] = append(tests[test.Name], test)
	}
	for _, f := range all {
		if f.Baseline != nil {
			used[f.Baseline.Version] = true
		}
	}
	if p.saved() {
		return p.owedBySaved(tests, used)
	}
	ofTest := make(map[*suite.Test][]result.Key)
	// A baseline that was stored with this suite's, and has no test, may be of its old name.
	strays := make(map[string][]result.Key)
	for _, s := range p.inForce {
		switch test := tests.owner(s.Key); {
		case s.FromLog():
		case test != nil:
			ofTest[test] = append(ofTest[test], s.Key)
		case used[s.Entry.Version] && tests.named(s.ID) == nil:
			strays[s.Params] = append(strays[s.Params], s.Key)
		}
	}
	for _, test := range p.Suite.Tests {
		keys, digest := ofTest[test], test.Digest()
		if keys == nil {
			keys = strays[digest]
		}
		// Baselines of other parameters count only until the test is refreshed.
		refreshed := slices.ContainsFunc(keys, func(key result.Key) bool { return key.Params == digest })
		for _, key := range keys {
			if key.Params == digest || !refreshed {
				owed = append(owed, owedCase{key, test.Name})
			}
		}
	}
	return owed
}

// owedBySaved is owed for saved output. With no suite to say what the files should
// hold, they owe the other rows of their tests, and whatever was stored with those.
func (p *Plan) owedBySaved(tests testsByName, used map[int64]bool) (owed []owedCase) {
	read := testsByName{}
	for _, t := range p.targets {
		if len(t.cases) > 0 {
			read[t.Test.Name] = []*suite.Test{t.Test}
		}
	}
	for _, s := range p.inForce {
		name, own := s.ID, read.named(s.ID)
		if own != nil {
			name = own[0].Name
		}
		if s.FromLog() && (tests.owner(s.Key) != nil || p.Suite.Tests == nil && (own != nil || used[s.Entry.Version])) {
			owed = append(owed, owedCase{s.Key, name})
		}
	}
	return owed
}

type testsByName map[string][]*suite.Test

// named gives the tests with the longest name that a label begins with.
func (tests testsByName) named(label string) []*suite.Test {
	for end := len(label); end >= 0; end = strings.LastIndexByte(label[:end], '/') {
		if named := tests[label[:end]]; named != nil {
			return named
		}
	}
	return nil
}

// owner gives the test that would measure a key, or nil.
func (tests testsByName) owner(key result.Key) *suite.Test {
	for _, test := range slices.Backward(tests.named(key.ID)) {
		sized := slices.ContainsFunc(test.EachSize(), func(size record.Size) bool { return ofSize(key.ID, size) })
		gated := test.Metrics == nil || slices.ContainsFunc(test.Metrics, func(name string) bool { return strings.EqualFold(name, key.Metric) })
		if sized && gated {
			return test
		}
	}
	return nil
}
