package store

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

var seconds = record.NewMetric(record.Latency, "", "")

func keyOf(id string) record.Key {
	return record.Key{ID: id, Metric: record.Latency, Class: "zen3", Placement: "same-node", Params: "p", Method: 1, ProbeVersion: 1}
}

func measured(id string, value float64) result.Case {
	c := result.Case{Subject: result.Subject{Key: keyOf(id), Unit: record.Seconds}, Figures: result.Figures{Threshold: 0.05}}
	for range 30 {
		c.Samples = append(c.Samples, record.Sample{Value: value})
	}
	return c
}

// project is a store and the maintainer who works on it.
type project struct {
	*testing.T
	Writer
}

var onMain = result.Source{Branch: "main"}

func newProject(t *testing.T) project {
	return project{t, Writer{Path: filepath.Join(t.TempDir(), "baselines.db"), Reason: "test", Force: true}}
}

func runAt(src result.Source, cases ...result.Case) *result.Run {
	return &result.Run{Started: time.Now(), Source: src, Cases: cases}
}

func (p project) refresh(src result.Source, cases ...result.Case) {
	p.Helper()
	must(p.Refresh(p.Context(), runAt(src, cases...)))(p.T)
}

func (p project) record(src result.Source, cases ...result.Case) {
	p.Helper()
	must(p.Record(p.Context(), runAt(src, cases...)))(p.T)
}

func (p project) open(src result.Source) *Baselines {
	p.Helper()
	set := must(OpenBaselines(p.Context(), p.Path, src))(p.T)
	p.Cleanup(func() { set.Close() })
	return set
}

func (p project) lookup(id string) result.Stored {
	p.Helper()
	return must(p.open(onMain).Lookup(keyOf(id), seconds))(p.T)
}

func valueOf(stored result.Stored) float64 {
	if stored.Baseline == nil {
		return 0
	}
	return stats.Median(judge.Values(stored.Samples))
}

// expect checks a case's baseline on main; 0 is none.
func (p project) expect(id string, want float64) {
	p.Helper()
	if got := valueOf(p.lookup(id)); got != want {
		p.Errorf("the baseline of %s is %v, want %v", id, got, want)
	}
}

func (p project) content() []byte {
	content, _ := os.ReadFile(p.Path)
	return content
}

func TestBaselinesMadeByHandServeOtherBranches(t *testing.T) {
	p := newProject(t)
	p.refresh(result.Source{Branch: "feature"}, measured("a", 1))
	p.expect("a", 1)
	p.refresh(result.Source{}, measured("a", 2))
	p.expect("a", 2)
	if got := valueOf(must(p.open(result.Source{PullRequest: "1", Target: "main"}).Lookup(keyOf("a"), seconds))(t)); got != 2 {
		t.Errorf("a pull request got %v", got)
	}
}

func TestALackSaysWhatDiffers(t *testing.T) {
	p := newProject(t)
	if got := p.lookup("a").Lack; !got.Is(cause.NoStore) {
		t.Errorf("with no store, got %+v", got)
	}
	p.refresh(onMain, measured("a", 1))
	set := p.open(onMain)
	for i, c := range []struct {
		want   cause.Kind
		change func(*record.Key)
	}{
		{cause.NewClass, func(k *record.Key) { k.Class = "icelake" }},
		{cause.KeyChanged, func(k *record.Key) { k.Params = "q" }},
		{cause.KeyChanged, func(k *record.Key) { k.Method = 2 }},
		{cause.KeyChanged, func(k *record.Key) { k.ProbeVersion = 2 }},
		{cause.NewPlacement, func(k *record.Key) { k.Placement = "far-socket" }},
		{cause.NewMetric, func(k *record.Key) { k.Metric = record.Rate }},
		{cause.NewCase, func(k *record.Key) { k.ID = "b" }},
	} {
		key := keyOf("a")
		c.change(&key)
		if stored := must(set.Lookup(key, seconds))(t); stored.Baseline != nil || stored.Samples != nil || !stored.Lack.Is(c.want) {
			t.Errorf("%d: got %+v, want the kind %d", i, stored.Lack, c.want)
		}
	}
}

func TestKeysOfAMixedPool(t *testing.T) {
	p := newProject(t)
	with := func(id, class, params string) result.Case {
		c := measured(id, 1)
		c.Class, c.Params = class, params
		return c
	}
	p.refresh(onMain, with("a", "zen3", "old"), with("ib", "zen3+cx6", "p"), with("gone", "zen3", "p"), with("x", "zen3-vm", "p"))
	p.refresh(onMain, with("a", "zen3", "p"))
	p.refresh(result.Source{Branch: "feature"}, with("new", "zen3", "p"))
	must(p.Retire(t.Context(), "gone"))(t)
	want := []record.Key{with("a", "zen3", "old").Key, keyOf("a"), with("ib", "zen3+cx6", "p").Key}
	got := must(p.open(onMain).InForce("zen3"))(t)
	if !slices.EqualFunc(got, want, func(s baselines.Summary, key record.Key) bool { return s.Key == key }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRefreshPoolsInstancesAndLeavesOtherCases(t *testing.T) {
	p := newProject(t)
	p.refresh(onMain, measured("a", 1), measured("b", 2))
	p.refresh(onMain, measured("a", 3), measured("a", 5))
	p.expect("a", 4)
	p.expect("b", 2)
}

func TestRefreshRefusals(t *testing.T) {
	broken := func(v result.Verdict) result.Case {
		return result.Case{Subject: result.Subject{Key: keyOf("b")}, Decision: result.Decision{Verdict: v}}
	}
	stopped := runAt(onMain, measured("a", 1))
	stopped.Stopped = "terminated"
	for name, tc := range map[string]struct {
		run   *result.Run
		found bool
	}{
		"worse":       {runAt(onMain, measured("a", 1.5)), true},
		"corrupt":     {runAt(onMain, measured("a", 1), broken(result.Corrupt)), true},
		"error":       {runAt(onMain, measured("a", 1), broken(result.Error)), false},
		"interrupted": {stopped, false},
		"all skipped": {runAt(onMain, broken(result.Skipped)), false},
	} {
		p := newProject(t)
		p.Force = false
		p.refresh(onMain, measured("a", 1))
		before := p.content()
		_, err := p.Refresh(t.Context(), tc.run)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Found != tc.found || !bytes.Equal(before, p.content()) {
			t.Errorf("%s: got %v, or the store changed", name, err)
		}
		p.Force, p.Partial = true, true
		if _, err := p.Refresh(t.Context(), tc.run); (err == nil) == (name == "all skipped") {
			t.Errorf("%s, insisting: got %v", name, err)
		}
	}
}

// Each change is tried where it would otherwise succeed.
func TestPullRequestsAndDryRunsNeverWrite(t *testing.T) {
	ctx := t.Context()
	other := newProject(t)
	other.refresh(onMain, measured("z", 1))
	errorOf := func(_ any, err error) error { return err }
	for name, change := range map[string]func(Writer) error{
		"refresh": func(w Writer) error { return errorOf(w.Refresh(ctx, runAt(onMain, measured("a", 2)))) },
		"record":  func(w Writer) error { return errorOf(w.Record(ctx, runAt(onMain, measured("a", 2)))) },
		"accept": func(w Writer) error {
			return errorOf(w.Accept(ctx, runAt(onMain, measured("a", 2)), func(string) bool { return true }))
		},
		"undo":     func(w Writer) error { return errorOf(w.UndoNewest(ctx)) },
		"rollback": func(w Writer) error { return errorOf(w.RollBackTo(ctx, 1)) },
		"rename":   func(w Writer) error { return errorOf(w.Rename(ctx, "a", "b")) },
		"retire":   func(w Writer) error { return errorOf(w.Retire(ctx, "a")) },
		"mute":     func(w Writer) error { return errorOf(w.Mute(ctx, "a", time.Now().Add(time.Hour))) },
		"unmute":   func(w Writer) error { return errorOf(w.Unmute(ctx, "m")) },
		"import":   func(w Writer) error { return errorOf(w.Import(ctx, []string{other.Path})) },
		"prune":    func(w Writer) error { return errorOf(w.Prune(ctx, 0, time.Now())) },
	} {
		p := newProject(t)
		p.refresh(onMain, measured("a", 1))
		p.record(onMain, measured("a", 1))
		must(p.Mute(ctx, "m", time.Now().Add(time.Hour)))(t)
		before, fromPR, dry := p.content(), p.Writer, p.Writer
		fromPR.Source.PullRequest, dry.DryRun = "7", true
		if err := change(fromPR); err == nil || !strings.Contains(err.Error(), "pull request 7") {
			t.Errorf("%s in a pull request: got %v", name, err)
		}
		if err := change(dry); err != nil || !bytes.Equal(before, p.content()) {
			t.Errorf("%s: got %v, or the store changed", name, err)
		}
		if err := change(p.Writer); err != nil || bytes.Equal(before, p.content()) {
			t.Errorf("%s in earnest: got %v, or nothing changed", name, err)
		}
	}
}

func TestTenSlowdownsOfOnePercentEndInAnAlarm(t *testing.T) {
	for _, launches := range []int{1, 60} {
		rng := rand.New(rand.NewPCG(1, 2))
		build := func(slowdowns int) result.Case {
			c := measured("a", 0)
			c.Samples = nil
			for range launches {
				noise := 0.002 * math.Sqrt(float64(launches)) * rng.NormFloat64()
				c.Samples = append(c.Samples, record.Sample{Value: math.Pow(1.01, float64(slowdowns)) * (1 + noise)})
			}
			return c
		}
		p := newProject(t)
		p.refresh(onMain, build(0))
		var verdicts []judge.Finding
		for i := 1; i <= 10; i++ {
			c, stored := build(i), p.lookup("a")
			if stored.Baseline.Version != 1 || len(stored.Runs) != i-1 {
				t.Fatalf("build %d sees version %d and %d runs", i, stored.Baseline.Version, len(stored.Runs))
			}
			verdicts = append(verdicts, judge.Compare(stored, c.Samples, c.Kind(), c.Threshold, 30).Finding)
			p.record(onMain, c)
		}
		if verdicts[0] == judge.Worse || verdicts[9] != judge.Worse {
			t.Errorf("with %d launches a run: %v", launches, verdicts)
		}
	}
}

func TestRunsAreTheNewestOfTheBranchOnceEach(t *testing.T) {
	p := newProject(t)
	p.refresh(onMain, measured("a", 100))
	for i := 1; i <= 25; i++ {
		c := measured("a", float64(i))
		c.Samples = slices.Repeat(c.Samples, 20)
		p.record(onMain, c)
	}
	p.record(result.Source{Branch: "release"}, measured("a", 77))
	twice := runAt(onMain, measured("a", 26))
	must(p.Record(t.Context(), twice))(t)
	if !must(p.Record(t.Context(), twice))(t).Known {
		t.Error("a run was recorded twice")
	}
	must(p.Accept(t.Context(), twice, func(string) bool { return true }))(t)
	stored := p.lookup("a")
	if len(stored.Runs) != NoiseRuns || stored.Runs[0][0].Value != 6 || stored.Runs[NoiseRuns-1][0].Value != 25 || len(stored.Runs[0]) > 200 {
		t.Errorf("%d runs, from %v, of %d samples", len(stored.Runs), stored.Runs[0][0].Value, len(stored.Runs[0]))
	}
	if h := stored.History; len(h) != 27 || !h[0].Baseline || h[1].Baseline || !h[26].Baseline {
		t.Errorf("history: %+v", h)
	}
}

func TestAPullRequestsRunIsAcceptedForItsTargetAndNeverRecorded(t *testing.T) {
	p := newProject(t)
	p.Source = result.Source{Branch: "main", Commit: "merged"}
	dead := result.Case{
		Subject:  result.Subject{Key: keyOf("a"), Instance: "node07"},
		Decision: result.Decision{Verdict: result.Error},
	}
	run := runAt(result.Source{PullRequest: "7", Branch: "feature", Target: "main", Commit: "squashed"}, measured("a", 2), dead, measured("b", 2))
	if _, err := p.Record(t.Context(), run); err == nil {
		t.Error("it was recorded")
	}
	must(p.Accept(t.Context(), run, func(id string) bool { return id == "a" }))(t)
	if b := p.lookup("a").Baseline; b.Branch != "main" || b.Commit != "merged" {
		t.Errorf("got %+v", b)
	}
	p.expect("b", 0)
}

func TestRollback(t *testing.T) {
	p, ctx := newProject(t), t.Context()
	for v := 1.0; v <= 3; v++ {
		p.refresh(onMain, measured("a", v))
	}
	early := p.open(onMain)
	for _, want := range []float64{2, 1, 0} { // versions 4, 5 and 6
		must(p.UndoNewest(ctx))(t)
		p.expect("a", want)
	}
	if _, err := p.UndoNewest(ctx); err == nil {
		t.Error("undid nothing without saying so")
	}
	must(p.Undo(ctx, 5))(t) // 7
	p.expect("a", 2)
	must(p.RollBackTo(ctx, 3))(t) // 8
	p.expect("a", 3)
	must(p.Undo(ctx, 8))(t)
	p.expect("a", 2)
	if got := valueOf(must(early.Lookup(keyOf("a"), seconds))(t)); got != 3 {
		t.Errorf("a check that was under way saw %v", got)
	}
}

func TestRenameKeepsHistoryAndMutes(t *testing.T) {
	p, ctx := newProject(t), t.Context()
	p.refresh(onMain, measured("put/8", 1), measured("put_bw/8", 2), measured("get/8", 3))
	p.record(onMain, measured("put/8", 1.01))
	must(p.Mute(ctx, "put", time.Now().Add(time.Hour)))(t)
	must(p.Rename(ctx, "put", "shm/put"))(t)
	p.record(onMain, measured("shm/put/8", 1.02))
	if stored := p.lookup("shm/put/8"); valueOf(stored) != 1 || len(stored.Runs) != 2 || p.open(onMain).Mute(result.Name{Label: "shm/put/8"}, result.Aliases{}) == nil {
		t.Errorf("got %+v", stored)
	}
	p.expect("put/8", 1) // for branches that still use the old name
	p.expect("put_bw/8", 2)

	p.Force = false
	if _, err := p.Rename(ctx, "get", "put_bw"); err == nil {
		t.Error("two cases were joined without --force")
	}
	for _, names := range [][2]string{{"get", "spare"}, {"put_bw", "get"}, {"spare", "put_bw"}} {
		must(p.Rename(ctx, names[0], names[1]))(t)
	}
	p.expect("get/8", 2)
	p.expect("put_bw/8", 3)
}

func TestMuteExpires(t *testing.T) {
	p := newProject(t)
	until := time.Now().Add(time.Hour)
	must(p.Mute(t.Context(), "tcp/*", until))(t)
	set := p.open(onMain)
	if m := set.Mute(result.Name{Label: "tcp/lat/8"}, result.Aliases{}); m == nil || m.Reason != "test" || !m.Expires.Equal(until) || set.Mute(result.Name{Label: "shm/lat/8"}, result.Aliases{}) != nil {
		t.Errorf("got %+v", m)
	}
	expired := &baselines.Entry{Kind: baselines.Mute, Pattern: "tcp/*", Reason: "test", Expires: time.Now().Add(-time.Second)}
	must(p.append(t.Context(), expired))(t)
	set = p.open(onMain)
	if set.Mute(result.Name{Label: "tcp/lat/8"}, result.Aliases{}) != nil || len(set.Warnings()) != 1 {
		t.Errorf("an expired mute holds, or ended in silence: %v", set.Warnings())
	}
}

func TestPruneKeepsWhatBaselinesRestOn(t *testing.T) {
	p, ctx := newProject(t), t.Context()
	p.refresh(onMain, measured("a", 1))
	p.record(onMain, measured("rare", 1))
	p.refresh(onMain, measured("a", 2))
	for i := range NoiseRuns + 5 {
		p.record(onMain, measured("a", 2+float64(i)/1000))
	}
	before := p.lookup("a")
	if got := must(p.Prune(ctx, NoiseRuns, time.Now().Add(-time.Hour)))(t); got.Runs != 0 {
		t.Errorf("pruned young runs: %+v", got)
	}
	if got := must(p.Prune(ctx, NoiseRuns, time.Now()))(t); got.Runs != 5 || got.Kept != NoiseRuns+1 {
		t.Errorf("got %+v", got)
	}
	if after := p.lookup("a"); !slices.Equal(after.Samples, before.Samples) || !slices.EqualFunc(after.Runs, before.Runs, slices.Equal) {
		t.Error("a check would now see something else")
	}
	must(p.UndoNewest(ctx))(t)
	p.expect("a", 1)
}
