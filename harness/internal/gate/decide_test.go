package gate_test

import (
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/result"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
)

// anyFacts draws a case that was twice as slow, as fast, or never measured, under any policy.
func anyFacts(t *rapid.T) gate.Facts {
	flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
	kind := func(name string, kinds ...cause.Kind) cause.Cause {
		return cause.Cause{Kind: rapid.SampledFrom(append(kinds, cause.None)).Draw(t, name)}
	}
	f := gate.Facts{
		Lack:     kind("lack", cause.NotInBase),
		Event:    kind("event", cause.CorruptData, cause.LaunchFailed, cause.CannotRun, cause.OnlyInBase),
		Unproven: kind("unproven", cause.BuildsUnused),
		Stopped:  flag("stopped"),
		Policy: gate.Policy{
			Retired: flag("retired"), MaySkip: flag("optional"), RequireAll: flag("all"),
			BaselineExpected: flag("expected"), BaselineRequired: flag("required"),
		},
	}
	f.Missing = f.Event.Is(cause.OnlyInBase)
	f.Metric, f.Unit = record.Latency, record.Seconds
	f.Compared = rapid.SampledFrom([]result.Against{result.ByPairs, result.ByStored}).Draw(t, "compared")
	f.Finding = rapid.SampledFrom([]judge.Finding{judge.NoFinding, judge.Same, judge.Better, judge.Worse, judge.Unclear}).Draw(t, "finding")
	if f.Finding != judge.NoFinding {
		f.Samples, f.Value, f.Reference, f.Change = []record.Sample{{Value: 2}}, 2, 1, new(1.0)
	}
	f.Serious = f.Finding == judge.Unclear && flag("serious")
	if flag("relaxed") {
		f.Policy.Advisory = []string{"sandybridge"}
	}
	if flag("muted") {
		f.Policy.Mute = &result.Excuse{Kind: "muted"}
	}
	if flag("waived") {
		f.Policy.Waivers = []result.Waiver{{UpTo: rapid.SampledFrom([]float64{0, 0.5, 10}).Draw(t, "size")}}
	}
	return f
}

func TestWhatNoPolicyChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			f := anyFacts(t)
			d := gate.Decide(f)
			green := d.Verdict == result.Pass || d.Verdict == result.Improved
			excusable := f.Policy.Advisory != nil || f.Policy.Mute != nil || len(f.Policy.Waivers) > 0 && f.Policy.Waivers[0].Size() >= 1
			switch {
			case f.Event.Is(cause.CorruptData) != (d.Verdict == result.Corrupt):
				t.Fatalf("only wrong data is corrupt, and nothing excuses it: %+v", d)
			case d.Verdict == result.Regression && f.Finding != judge.Worse:
				t.Fatalf("red with no confirmed slowdown: %+v", d)
			case green && (f.Event.Is() || f.Unproven.Is() || f.Finding != judge.Same && f.Finding != judge.Better):
				t.Fatalf("green with no clean measurement: %+v", d)
			case f.Event.Is(cause.LaunchFailed) && d.Verdict != result.Error && !d.Verdict.Failed():
				t.Fatalf("a crash was excused: %+v", d)
			case f.Finding == judge.Worse && !excusable && !f.Unproven.Is() && !d.Verdict.Failed():
				t.Fatalf("a confirmed slowdown was lost: %+v", d)
			case d.Verdict == result.Advisory && !excusable:
				t.Fatalf("advisory with no excuse: %+v", d)
			}
		}
	})
}
