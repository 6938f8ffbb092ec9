package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// engineCounts prints as the engine does: a latency, or else the counts.
func engineCounts(instructions, atomics, syscalls float64) program {
	return func(t *measure.Target, _ int) string {
		line := func(metric, unit string, value float64, primary bool) string {
			return fmt.Sprintf(`{"test":"tag_lat","size":8,"metric":%q,"unit":%q,"better":"lower","value":%v,"primary":%v}`+"\n", metric, unit, value, primary)
		}
		if !t.Test.Counted {
			return line("latency", "s", 1e-6, true)
		}
		return line("instructions", "1", instructions, true) + line("atomics", "1", atomics, false) +
			line("syscalls", "1", syscalls, false) + line("allocations", "1", 0, false)
	}
}

func engineSuite(keys string) string {
	return "tests: [{name: t, engine: {test: tag_lat, sizes: [8]}, " + keys + "}]"
}

func (f *fake) printed(run *result.Run) string {
	var text strings.Builder
	if err := report.NewView(run).Terminal(&text, false); err != nil {
		f.Fatal(err)
	}
	return text.String()
}

func verdictsByMetric(run *result.Run) string {
	var all []string
	for _, c := range run.Cases {
		all = append(all, c.Metric+" "+string(c.Verdict))
	}
	return strings.Join(all, ", ")
}

func TestACountThatIsNotGatedIsShownOnceAndCannotFail(t *testing.T) {
	f := newFake(t, engineSuite("metric: [syscalls, allocations]"))
	f.base, f.candidate = engineCounts(800, 4, 0), engineCounts(1600, 6, 0)
	run := f.check(0)
	text := f.printed(run)
	f.contains("the log", text, "t/8: 800 more instructions a message; now 1600, was 800")
	if n := strings.Count(text, "2 more atomics a message"); n != 1 {
		t.Errorf("the atomics are shown %d times", n)
	}
	f.candidate = f.base
	if c := f.check(0).Cases[0]; len(c.Samples) != judge.CountedLaunches || c.Counts != nil {
		t.Errorf("an unchanged build took %d pairs, and has %+v", len(c.Samples), c.Counts)
	}
}

func TestATestIsBothTimedAndCounted(t *testing.T) {
	for keys, want := range map[string]string{
		"metric: [latency, Syscalls]":                     "latency pass, syscalls regression",
		"limits: {syscalls: {max: 0}}":                    "latency pass, syscalls regression",
		"metric: syscalls, limits: {latency: {max: 2us}}": "latency pass, syscalls regression",
		"metric: [instructions, syscalls]":                "instructions pass, syscalls regression",
	} {
		t.Run(keys, func(t *testing.T) {
			f := newFake(t, engineSuite(keys))
			f.base, f.candidate = engineCounts(800, 4, 0), engineCounts(805, 4, 1)
			run := f.check(1)
			if got := verdictsByMetric(run); got != want || len(run.Cases[1].Samples) < judge.FewestLaunches {
				t.Errorf("got %s on %d pairs, want %s", got, len(run.Cases[1].Samples), want)
			}
			f.contains("the log", f.printed(run), "5 more instructions a message; now 805, was 800")
		})
	}
}

func TestOddLaunchesNeitherHideNorMakeAChangedCount(t *testing.T) {
	for name, usual := range map[string]float64{"changed": 805, "unchanged": 800} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, engineSuite("metric: syscalls"))
			f.base = engineCounts(800, 4, 0)
			f.candidate = func(target *measure.Target, n int) string {
				if n <= 2 {
					return engineCounts(usual+8, 4, 0)(target, n)
				}
				return engineCounts(usual, 4, 0)(target, n)
			}
			counts := f.check(0).Cases[0].Counts
			if changed := usual != 800; (len(counts) == 1 && counts[0].Value == usual) != changed || !changed && counts != nil {
				t.Errorf("got %+v", counts)
			}
		})
	}
}

func TestAStoredCountThatChangedIsShown(t *testing.T) {
	f := newFake(t, engineSuite("metric: instructions"))
	f.candidate = engineCounts(800, 4, 0)
	f.refresh()
	f.candidate = engineCounts(795, 4, 0)
	f.contains("the log", f.printed(f.check(0)), "5 fewer instructions a message; now 795, was 800")
	f.candidate = engineCounts(900, 4, 0)
	f.check(1)
}

func TestABenchmarksOwnCountIsShownUnlessItVaries(t *testing.T) {
	line := func(time, allocations int) program {
		return func(_ *measure.Target, n int) string {
			return fmt.Sprintf("BenchmarkA 1000 %d ns/op %d B/op %d allocs/op\n", time, 100*allocations+n%3, allocations)
		}
	}
	for exit, time := range []int{100, 150} {
		t.Run(fmt.Sprint("exit ", exit), func(t *testing.T) {
			f := newFake(t, goSuite)
			f.base, f.candidate = line(100, 2), line(time, 3)
			text := f.printed(f.check(exit))
			if strings.Count(text, "allocs/op is now 3, was 2") != 1 || strings.Contains(text, "B/op") {
				t.Errorf("want allocs/op once, and no B/op:\n%s", text)
			}
		})
	}
}

func TestAllocationsThatVaryWildlyAreNoFinding(t *testing.T) {
	wild := func(counts ...int) program {
		return func(_ *measure.Target, n int) string {
			return fmt.Sprintf("BenchmarkA 1000 100 ns/op %d allocs/op\n", counts[(n-1)%len(counts)])
		}
	}
	// These are unchanged launches of a real benchmark.
	base := wild(20, 12, 22, 1, 1, 433, 4, 358, 1276, 16)
	t.Run("unchanged", func(t *testing.T) {
		f := newFake(t, "tests: [{name: t, command: [bench], metric: allocs/op}]")
		f.base, f.candidate = base, wild(4, 433, 358, 1276, 16, 20, 12, 22, 1, 1)
		f.want(f.check(0), "t/A", result.Inconclusive, "the base build alone gave from 1 allocs/op to 1276")
	})
	t.Run("far more than a flicker, in a few pairs", func(t *testing.T) {
		f := newFake(t, "tests: [{name: t, command: [bench], metric: allocs/op}]")
		f.base, f.candidate, f.Budget = wild(0, 1), wild(1000), 400*time.Millisecond
		f.check(1)
	})
	t.Run("always more", func(t *testing.T) {
		f := newFake(t, "tests: [{name: t, command: [bench], metric: allocs/op}]")
		f.base, f.candidate = base, wild(5000)
		f.check(1)
	})
}

func TestTheWaiverForAnAllocationDoesNotCoverTime(t *testing.T) {
	f := newFake(t, "tests: [{name: t, command: [bench], metric: [latency, allocs/op]}]")
	f.Source.PullRequest = "1"
	f.base, f.candidate = always("BenchmarkA 1 100 ns/op 1 allocs/op\n"), always("BenchmarkA 1 100 ns/op 2 allocs/op\n")
	f.contains("the log", f.printed(f.check(1)), "Wiregauge-Waive: t/BenchmarkA allocs/op up to 110%")
	f.waive(1.1, "t/BenchmarkA allocs/op")
	f.check(0)
	f.candidate = always("BenchmarkA 1 150 ns/op 2 allocs/op\n")
	f.check(1)
}
