package gate_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// onAdapters launches each test once for each adapter, which has a time of its own.
type onAdapters struct {
	*fake
	ns map[string]int
}

func (a onAdapters) Targets(_ context.Context, tests []*suite.Test) (targets []*measure.Target, _ error) {
	for _, name := range slices.Sorted(maps.Keys(a.ns)) {
		targets = append(targets, &measure.Target{Test: tests[0], Instance: name, Binding: a.Setting().Default})
	}
	return targets, nil
}

func TestLaunchedAdaptersAreJudgedAgainstTheirOwnKind(t *testing.T) {
	f := newFake(t, "tests: [{name: ib, command: [bench]}]")
	ns := map[string]int{"mlx5_0": 1000, "mlx5_1": 1010, "mlx5_2": 4000}
	f.Launcher = onAdapters{f, ns}
	f.candidate = func(target *measure.Target, n int) string { return times("Put", ns[target.Instance]+n%7) }
	f.refresh()
	if count := f.check(0).Count(); count[result.Pass] != len(ns) {
		t.Errorf("unchanged: %v", count)
	}
	ns["mlx5_1"] = 4000
	for _, c := range f.check(1).Cases {
		if (c.Verdict == result.Regression) != (c.Instance == "mlx5_1") {
			t.Errorf("%s: %s", c.Instance, c.Verdict)
		}
	}
}
