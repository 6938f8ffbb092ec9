package gate_test

import (
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Four pairs confirm so large a slowdown, and these four read 4% too high.
func TestAWaiverIsNotJudgedOnAFewPairs(t *testing.T) {
	f := newFake(t, "tests: [{name: b, command: [bench]}]")
	f.base = always(times("A", 1000))
	for level, exit := range map[int]int{1950: 0, 2050: 1} {
		f.candidate = func(_ *measure.Target, n int) string {
			if n <= 4 {
				return times("A", 2030+20*(n%2)-10)
			}
			return times("A", level+20*(n%2)-10)
		}
		f.Source.Waivers = nil
		f.waive(1, "b")
		f.want(f.check(exit), "b/A", []result.Verdict{result.Advisory, result.Regression}[exit], "slower")
	}
}
