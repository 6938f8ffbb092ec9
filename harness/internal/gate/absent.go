package gate

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// addAbsent shows the cases that have a baseline but gave no result, so that
// none drops out of the gate unseen.
func (ch *checker) addAbsent(run *result.Run, baselines *naming.Finder) {
	type name struct{ id, metric string }
	present := make(map[name]bool)
	var unmeasured []result.Case // those that have already said why they have no result
	for _, c := range run.Cases {
		present[name{c.ID, c.Metric}] = true
		if len(c.Samples) == 0 && c.Row == "" && c.Verdict != result.Pass {
			unmeasured = append(unmeasured, c)
		}
	}
	for _, owed := range ch.owed(run) {
		key := owed.key
		explained := slices.ContainsFunc(unmeasured, func(c result.Case) bool { return under(key.ID, c.Test) && ofSize(key.ID, c.Size) })
		if present[name{key.ID, key.Metric}] || baselines.Taken(key) || explained || !ch.Filter.Matches(owed.test, key.ID) {
			continue
		}
		present[name{key.ID, key.Metric}] = true
		run.Cases = append(run.Cases, result.Case{
			Key: key, Test: key.ID, Unit: record.UnitOf(key.Metric), Verdict: result.Skipped, Compared: result.ByStored, Missing: true,
			Reason: "has a baseline, but this run gave no result for it; if it is gone for good, see 'wiregauge baseline retire' or 'rename'",
		})
	}
}

func under(id, test string) bool { return strings.HasPrefix(id+"/", test+"/") }

func ofSize(id string, size record.Size) bool {
	return !size.Known() || strings.HasSuffix(id, "/"+size.Digits())
}

// owedCase is a baseline for which the run should have a result.
type owedCase struct {
	key  result.Key
	test string
}

// owed picks this suite's baselines, from a store that may serve others too.
func (ch *checker) owed(run *result.Run) (owed []owedCase) {
	if ch.Results != nil {
		return ch.owedBySaved(run)
	}
	ofTest, versions := make(map[*suite.Test][]result.Key), versionsUsed(run)
	for _, key := range ch.keys {
		if test := ch.testOf(key); key.Params != "" && (test != nil || versions[ch.store.VersionOf(key)]) {
			ofTest[test] = append(ofTest[test], key)
		}
	}
	for _, test := range ch.Suite.Tests {
		// Baselines of other parameters count only until the test is refreshed.
		keys, digest := ofTest[test], test.Digest()
		if keys == nil {
			// A baseline that was stored with this suite's, and has no test, may be of its old name.
			keys = slices.DeleteFunc(slices.Clone(ofTest[nil]), func(key result.Key) bool { return key.Params != digest || ch.hasTestNamed(key.ID) })
		}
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
func (ch *checker) owedBySaved(run *result.Run) (owed []owedCase) {
	tests, versions := make(map[string]bool), versionsUsed(run)
	for _, c := range run.Cases {
		tests[c.Test] = true
	}
	for _, key := range ch.keys {
		if key.Params != "" {
			continue
		}
		name := key.ID
		for test := range tests {
			if under(key.ID, test) {
				name = test
			}
		}
		if ch.testOf(key) != nil || ch.Suite.Tests == nil && (tests[name] || versions[ch.store.VersionOf(key)]) {
			owed = append(owed, owedCase{key, name})
		}
	}
	return owed
}

// versionsUsed gives the store's versions that the run's baselines come from.
func versionsUsed(run *result.Run) map[int64]bool {
	versions := make(map[int64]bool)
	for _, c := range run.Cases {
		if c.Baseline != nil {
			versions[c.Baseline.Version] = true
		}
	}
	return versions
}

func (ch *checker) hasTestNamed(id string) bool {
	return slices.ContainsFunc(ch.Suite.Tests, func(test *suite.Test) bool { return under(id, test.Name) })
}

// testOf gives the suite's test that would measure a key, or nil.
func (ch *checker) testOf(key result.Key) (owner *suite.Test) {
	longest := 0
	for _, test := range ch.Suite.Tests {
		if !under(key.ID, test.Name) || len(test.Name) < longest {
			continue
		}
		if len(test.Name) > longest {
			owner, longest = nil, len(test.Name)
		}
		sized := test.Sizes == nil || slices.ContainsFunc(test.Sizes, func(size record.Size) bool { return ofSize(key.ID, size) })
		if sized && gates(test, key.Metric) {
			owner = test
		}
	}
	return owner
}

// gates reports whether a test may be judged on a metric.
func gates(test *suite.Test, metric string) bool {
	return test.Metrics == nil || slices.ContainsFunc(test.Metrics, func(name string) bool { return strings.EqualFold(name, metric) })
}
