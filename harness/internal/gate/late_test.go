package gate_test

import (
	"fmt"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// row gives a record with these further fields.
func row(name, fields string) string {
	return fmt.Sprintf(`{"test": "t", "row": "%s", %s}`+"\n", name, fields)
}

func seconds(value float64) string {
	return fmt.Sprintf(`"metric": "latency", "unit": "s", "value": %g`, value)
}

const skippedRow = `"metric": "latency", "unit": "s", "status": "skipped", "reason": "no GPU"`

func TestAWaivedSlowdownHidesNoCrash(t *testing.T) {
	f := newFake(t, plain)
	const allocations = `"metric": "allocs", "unit": "", "better": "lower", "value": `
	f.base, f.candidate = always(row("a", allocations+"1")), changing(2, row("a", allocations+"2"), crash)
	f.waive(1, "b")
	f.want(f.check(3), "b/a", result.Error, "SIGSEGV")
}

func TestALaterSkipErasesNoRegression(t *testing.T) {
	f := newFake(t, plain)
	f.base = always(row("a", seconds(1)) + row("b", seconds(1)) + row("c", skippedRow))
	f.candidate = changing(4, row("a", seconds(100))+row("b", seconds(1)), row("a", skippedRow)+row("b", seconds(1)))
	run := f.check(1)
	f.want(run, "b/a", result.Regression, "")
	if len(run.Cases) != 2 {
		t.Errorf("a row that the base never measured is missed: %v", run.Count())
	}
}

func TestALimitIsNeverDroppedInSilence(t *testing.T) {
	f := newFake(t, "tests: [{name: b, command: [./bench], limits: {latency: {max: 2s}, bandwidth: {min: 1GB/s}}}]")
	f.candidate = always(row("a", seconds(1)) + row("a", `"metric": "bandwidth", "unit": "B/s", "value": 0`))
	f.check(3)
}

func TestACrashOfTheBaseAloneIsNotRed(t *testing.T) {
	f := newFake(t, `tests: [{name: "{t}", command: [./bench], matrix: {t: [at-once, later, never]}}]`)
	f.candidate = always(times("A", 1000))
	f.base = func(t *measure.Target, n int) string {
		if n == map[string]int{"at-once": 1, "later": 3}[t.Test.Name] {
			return crash
		}
		return times("A", 1000)
	}
	run := f.check(0)
	f.want(run, "at-once/A", result.NoBaseline, "in the base build, "+crash)
	f.want(run, "later/A", result.NoBaseline, "(launch 3)")
	f.want(run, "never/A", result.Pass, "")
}

func TestACrashOfTheBaseAcquitsNoSuspect(t *testing.T) {
	f := newFake(t, plain)
	f.base, f.candidate = changing(2, times("A", 100), crash), always(times("A", 300))
	f.want(f.check(3), "b/A", result.Error, crash)
}
