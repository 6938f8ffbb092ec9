package gate_test

import (
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func pairedFacts(finding judge.Finding, reference, value float64) *gate.Facts {
	f := new(gate.Facts)
	f.Metric, f.Unit, f.Compared, f.Threshold = record.Latency, record.Seconds, result.ByPairs, 0.05
	f.Finding, f.Cause.Kind = finding, cause.Confirmed
	f.Reference, f.Value, f.Change, f.Samples = reference, value, new(value/reference-1), []record.Sample{{Value: value}}
	return f
}

func TestOnlyAPassInASecondLayoutExcuses(t *testing.T) {
	moved := func() *gate.Facts {
		f := pairedFacts(judge.Worse, 70, 100)
		f.Layout = gate.Layout{Moved: cause.Cause{Kind: cause.CodeMoved, Names: []string{"mask"}, Count: 64}, Second: pairedFacts(judge.Same, 100, 101)}
		return f
	}
	if d := gate.Decide(*moved()); d.Verdict != result.Advisory || d.Excuse.Kind != result.OnlyMoved {
		t.Errorf("a pass in the second layout gave %+v", d)
	}
	often := moved()
	often.Cause.Kind, often.Grounds.Stalls, often.Grounds.Launches = cause.Stalls, 13, 28
	if d := gate.Decide(*often); d.Verdict != result.Advisory {
		t.Errorf("frequent slow launches that are gone in the second layout gave %+v", d)
	}
	for name, spoil := range map[string]func(f *gate.Facts){
		"not measured again": func(f *gate.Facts) { f.Layout.Second = nil },
		"not moved":          func(f *gate.Facts) { f.Layout.Moved = cause.Cause{} },
		"not aligned": func(f *gate.Facts) {
			f.Layout.Obstacle = cause.Cause{Kind: cause.LayoutUnaligned, Because: &f.Layout.Moved}
		},
		"still slower": func(f *gate.Facts) { f.Layout.Second = pairedFacts(judge.Worse, 100, 110) },
		"faster":       func(f *gate.Facts) { f.Layout.Second = pairedFacts(judge.Better, 100, 80) },
		"in doubt":     func(f *gate.Facts) { f.Layout.Second = pairedFacts(judge.Unclear, 100, 101) },
		"diluted":      func(f *gate.Facts) { f.Layout.Second = pairedFacts(judge.Same, 200, 207) },
		"crashed":      func(f *gate.Facts) { f.Layout.Second.Event.Kind = cause.LaunchFailed },
		"with no base": func(f *gate.Facts) { f.Layout.Second.Compared = result.ByLimits },
		"a count":      func(f *gate.Facts) { f.Metric, f.Unit = "allocs/op", "allocs/op" },
		"past a limit": func(f *gate.Facts) { f.Grounds.Limit.Broken = true },
		"rare stalls":  func(f *gate.Facts) { f.Cause.Kind, f.Grounds.Stalls, f.Grounds.Launches = cause.Stalls, 13, 40 },
		"corrupt":      func(f *gate.Facts) { f.Event.Kind = cause.CorruptData },
	} {
		f := moved()
		spoil(f)
		if c := f.Case(); !c.Verdict.Failed() || c.Excuse != nil {
			t.Errorf("%s: %s, %q", name, c.Verdict, c.Evidence)
		}
	}
}
