package gate_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// noisy gives a benchmark whose launches scatter about a time, by a share of it.
func noisy(seed uint64, ns, spread float64) program {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(*measure.Target, int) string { return times("A", ns*math.Exp(spread*random.NormFloat64())) }
}

func TestNoiseIsNotRed(t *testing.T) {
	f := newFake(t, plain)
	// The two builds take turns at being the faster, so that no pair settles anything.
	f.base = func(_ *measure.Target, n int) string { return times("A", 100+100*(n%2)) }
	f.candidate = func(_ *measure.Target, n int) string { return times("A", 200-100*(n%2)) }
	f.Budget = 10 * time.Second
	run := f.check(0)
	f.want(run, "b/A", result.Inconclusive, "could have gone unseen")
	if slowdown, cases := run.RulesOut(); cases != 1 || slowdown <= 0.05 || run.BudgetNeeded != 0 {
		t.Errorf("it rules out %g in %d cases, and asks for %g s", slowdown, cases, run.BudgetNeeded)
	}
	if f.now != f.Budget {
		t.Errorf("a case in doubt took %v of a budget of %v", f.now, f.Budget)
	}
	f.Strict = true
	f.check(3)
}

func TestAClearCaseStopsEarly(t *testing.T) {
	f := newFake(t, plain)
	f.base = noisy(1, 100, 0.01)
	for ns, verdict := range map[float64]result.Verdict{100: result.Pass, 120: result.Regression, 80: result.Improved} {
		f.candidate = noisy(2, ns, 0.01)
		f.want(f.check(map[result.Verdict]int{result.Regression: 1}[verdict]), "b/A", verdict, "")
		if f.now > gate.DefaultBudget/20 {
			t.Errorf("%s took %v", verdict, f.now)
		}
	}
}

func TestTooFewLaunchesAreNotAMeasurement(t *testing.T) {
	f := newFake(t, "tests: [{name: b, command: [./bench]}, {name: late, command: [./bench]}]")
	f.base, f.candidate = always(times("A", 100)), always(times("A", 100))
	f.cost, f.Budget = 250*time.Millisecond, 300*time.Millisecond
	run := f.check(3)
	f.contains("the log", f.log.String(), "It takes 4 to measure a test at all: use --budget")
	f.want(run, "b/A", result.Error, "not measured: the budget ended after 1 pair")
	// Four pairs of each of two tests, and a quarter to spare.
	if c := f.want(run, "late", result.Error, "before its first launch"); !c.TooFew || run.BudgetNeeded != 5 {
		t.Errorf("it asks for a budget of %g s", run.BudgetNeeded)
	}
}

func TestAnyMetricIsJudged(t *testing.T) {
	f := newFake(t, `tests:
  - name: b
    command: [./bench]
    extract:
      - {metric: leaks, pattern: 'leaked (\d+)', better: lower}
      - {metric: registered, pattern: 'registered (\d+)', unit: MiB, better: lower}
      - {metric: hits, pattern: 'hit (\d+)', unit: "%", better: higher}`)
	old := always("leaked 0, registered 8, hit 90\n")
	f.candidate = old
	f.refresh()
	f.candidate = always("leaked 1, registered 8, hit 45\n")
	for _, base := range []program{old, nil} {
		f.base = base
		run := f.check(1)
		leaks, registered, hits := run.Cases[0], run.Cases[1], run.Cases[2]
		if leaks.Verdict != result.Regression || leaks.Change != nil || leaks.Value != 1 || len(leaks.Samples) != 4 {
			t.Errorf("0 to 1: %+v", leaks)
		}
		if registered.Verdict != result.Pass || registered.Value != 8<<20 || registered.Unit != record.Byte {
			t.Errorf("bytes: %+v", registered)
		}
		if hits.Verdict != result.Regression || *hits.Change != 0.5 || hits.Better != record.Higher {
			t.Errorf("a share that fell: %+v", hits)
		}
	}
}

func TestNeighbouringSizesFormABand(t *testing.T) {
	f := newFake(t, `tests: [{name: b, command: [./bench, "{size}"], sizes: [1, 2, 4, 8, 16]}]`)
	f.base = always(times("A", 1000))
	f.candidate = func(t *measure.Target, _ int) string {
		if size := t.Size.Int64(); size >= 2 && size <= 8 {
			return times("A", 1120)
		}
		return times("A", 1000)
	}
	run := f.check(1)
	band := f.want(run, "b/A/4", result.Regression, "").Band
	if band == nil || band.From != record.Bytes(2) || band.To != record.Bytes(8) || math.Abs(band.Change-0.12) > 1e-9 {
		t.Errorf("got the band %+v", band)
	}
	f.want(run, "b/A/16", result.Pass, "")
}

// osuRun is what osu_latency prints for one size, under a header with some settings.
func osuRun(settings string, us float64) string {
	return fmt.Sprintf("# OSU MPI Latency Test v7.1\n# Datatype: %s.\n# Size Latency (us)\n8 %.2f\n", settings, us)
}

func TestAnExcuseHoldsWhenALogGainsARun(t *testing.T) {
	for name, excuse := range map[string]func(*fake){
		"waiver": func(f *fake) { f.waive(2, "b/8") },
		"mute": func(f *fake) {
			f.mute("b/8")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, plain)
			f.candidate = always(osuRun("MPI_CHAR", 1))
			f.refresh()
			f.candidate = always(osuRun("MPI_CHAR", 2))
			f.want(f.check(1), "b/8", result.Regression, "")
			excuse(f)
			f.want(f.check(0), "b/8", result.Advisory, "")

			f.candidate = always(osuRun("MPI_INT", 5) + osuRun("MPI_CHAR", 2))
			if c := f.check(0).Cases[1]; c.ID == "b/8" || c.Verdict != result.Advisory || c.Excuse == nil {
				t.Errorf("under its longer label, %s is %s: %s", c.ID, c.Verdict, c.Reason)
			}
		})
	}
}

func TestCalibrate(t *testing.T) {
	f := newFake(t, plain)
	withCalm := func(scattered program) program {
		return func(t *measure.Target, n int) string { return scattered(t, n) + times("Calm", 1000) }
	}
	f.base, f.candidate = withCalm(noisy(1, 1000, 0.05)), withCalm(noisy(2, 1000, 0.05))
	cal, err := gate.Calibrate(t.Context(), f.Options)
	if err != nil {
		t.Fatal(err)
	}
	noisy, calm := cal.Cases[0], cal.Cases[1]
	if math.Abs(noisy.Noise-0.05) > 0.01 || calm.Noise != 0 || noisy.Seconds <= calm.Seconds || cal.Exit != result.ExitOK {
		t.Errorf("got %+v", cal)
	}
}

func TestAnExcuseForOneCaseCoversNoOther(t *testing.T) {
	f := newFake(t, plain)
	f.base, f.candidate = always(times("A", 100, "A-8", 100)), always(times("A", 200, "A-8", 200))
	f.waive(2, "b/BenchmarkA")
	run := f.check(1)
	f.want(run, "b/A", result.Advisory, "")
	f.want(run, "b/A-8", result.Regression, "")
}

func TestAMuteStaysWithTheCaseThatWasStoredUnderItsName(t *testing.T) {
	f := newFake(t, plain)
	bandwidth := "# OSU MPI Bandwidth Test v7.1\n# Size Bandwidth (MB/s)\n8 100.00\n"
	f.candidate = always(bandwidth)
	f.refresh()
	f.mute("b/8")
	f.candidate = always(bandwidth + osuRun("MPI_CHAR", 1))
	f.refresh()
	f.candidate = always(strings.Replace(bandwidth, "100.00", "50.00", 1) + osuRun("MPI_CHAR", 10))
	run := f.check(1)
	f.want(run, "b/osu_bw/8", result.Advisory, "")
	f.want(run, "b/osu_latency/8", result.Regression, "")
}

func TestAMuteWithAWildcardCoversNoOtherCase(t *testing.T) {
	f := newFake(t, plain)
	f.candidate = always(times("A", 100, "A-8", 100))
	f.refresh()
	f.mute("*/BenchmarkA")
	f.candidate = always(times("A", 200, "A-8", 200))
	run := f.check(1)
	f.want(run, "b/A", result.Advisory, "")
	f.want(run, "b/A-8", result.Regression, "")
}

func latencyRecord(benchmark, variant string, seconds float64) string {
	return fmt.Sprintf(`{"test":%q,"variant":%q,"metric":"latency","unit":"s","value":%v}`+"\n", benchmark, variant, seconds)
}

func TestAMuteOfASettingCoversNoOtherBenchmark(t *testing.T) {
	windows := func(benchmark string, second float64) string {
		return latencyRecord(benchmark, "window=1", 1) + latencyRecord(benchmark, "window=2", second)
	}
	f := newFake(t, plain)
	f.candidate = always(windows("send", 1))
	f.refresh()
	f.mute("b/window=2")
	f.candidate = always(windows("send", 1) + windows("recv", 1))
	f.refresh()
	f.candidate = always(windows("send", 10) + windows("recv", 10))
	run := f.check(1)
	f.want(run, "b/send/window=2", result.Advisory, "")
	f.want(run, "b/recv/window=2", result.Regression, "")
}

func TestAMuteOfSeveralCasesHoldsWhenTheirLabelsChange(t *testing.T) {
	windows := func(seconds float64) string {
		records := latencyRecord("send", "window=1", seconds) + latencyRecord("send", "window=2", seconds)
		return strings.ReplaceAll(records, "{", `{"size":8,`)
	}
	f := newFake(t, plain)
	f.candidate = always(windows(1) + latencyRecord("recv", "", 1))
	f.refresh()
	f.mute("b/send/*/8")
	f.candidate, f.RequireAll = always(windows(2)), false
	run := f.check(0)
	f.want(run, "b/window=1/8", result.Advisory, "")
	f.want(run, "b/window=2/8", result.Advisory, "")
}

func TestARefreshReplacesAnotherVariantsBaselineOnlyByForce(t *testing.T) {
	f := newFake(t, plain)
	f.candidate = always(latencyRecord("send", "window=1", 10))
	f.refresh()
	f.candidate = always(latencyRecord("send", "window=2", 1))
	if refusal, ok := errors.AsType[*store.Refusal](f.tryRefresh()); !ok || refusal.Found || !strings.Contains(refusal.Why, "send [window=1] would lose") {
		t.Errorf("got %+v", refusal)
	}
	f.force = true
	f.refresh()
	if run := f.check(0); len(run.Cases[0].History) != 1 {
		t.Errorf("the other variant is in the history: %+v", run.Cases[0].History)
	}
}

func TestARefreshKnowsACaseWithASlashInItsName(t *testing.T) {
	for name, log := range map[string]struct{ before, after string }{
		"benchmark": {latencyRecord("net/send", "", 1), latencyRecord("net/send", "", 2) + latencyRecord("recv", "", 1)},
		"row":       {times("Route//api", 100), times("Route//api", 200) + osuRun("MPI_CHAR", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, plain)
			f.candidate = always(log.before)
			f.refresh()
			f.candidate = always(log.after)
			if refusal, ok := errors.AsType[*store.Refusal](f.tryRefresh()); !ok || !refusal.Found {
				t.Errorf("got %+v", refusal)
			}
		})
	}
}

func TestAWaiverForARemovedCaseCoversNoOther(t *testing.T) {
	f := newFake(t, plain)
	f.base, f.candidate = always(times("A", 100, "A-8", 100)), always(times("A-8", 120))
	f.waive(0, "b/BenchmarkA")
	run := f.check(1)
	f.want(run, "b/A", result.Skipped, "")
	f.want(run, "b/A-8", result.Regression, "")
}

func TestARefreshStoresNoRegressionUnderANewLabel(t *testing.T) {
	f := newFake(t, plain)
	f.candidate = always(osuRun("MPI_CHAR", 1))
	f.refresh()
	f.candidate = always(osuRun("MPI_INT", 5) + osuRun("MPI_CHAR", 2))
	if refusal, ok := errors.AsType[*store.Refusal](f.tryRefresh()); !ok || !refusal.Found || strings.Contains(refusal.Why, "MPI_INT") {
		t.Errorf("got %+v", refusal)
	}
}
