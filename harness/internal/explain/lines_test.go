package explain

import (
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestEachLineGivesItsPartOfTheSlowdown(t *testing.T) {
	function := func(name string, part float64, atMost bool) result.Function {
		return result.Function{Name: name, Candidate: 200e-9, Part: result.Part{Accounts: part, AtMost: atMost}}
	}
	for _, test := range []struct {
		found result.Explanation
		want  []string
	}{{
		result.Explanation{Functions: []result.Function{function("lock", 14.9e-9, true), function("unlock", 8.1e-9, true)}},
		[]string{
			"lock: up to 14 ns more a message, 60% of the slowdown. Its other time only displaces other work, such as polling.",
			"unlock: up to 8.1 ns more a message, 35% of the slowdown.",
		},
	}, {
		result.Explanation{
			Functions: []result.Function{function("getpid", 5e-9, false)},
			Syscalls:  []result.Syscall{{Name: "getpid", Candidate: 0.02, AtLeast: true, Within: "getpid"}},
		},
		[]string{
			"System call getpid: new, and made very often. About 5 ns more a message, 20% of the slowdown.",
			"These lines leave about 80% of the slowdown unexplained.",
		},
	}, {
		result.Explanation{
			Functions: []result.Function{function("send", 3e-9, false)},
			Syscalls:  []result.Syscall{{Name: "write", Base: 1, Candidate: 2}},
			Counters:  []result.Counter{{Name: compare.InKernel, Unit: record.Seconds, Candidate: 20e-9, Rose: true, Part: result.Part{Accounts: 20e-9}}},
		},
		[]string{
			"System call write: 1 -> 2 a message. About 20 ns more a message, 85% of the slowdown.",
			"send: about 3 ns more a message, 10% of the slowdown.",
		},
	}} {
		test.found.Per, test.found.Slowdown = perMessage, 23e-9
		if got := lines(&test.found, nil); !slices.Equal(got, test.want) {
			t.Errorf("got  %q\nwant %q", got, test.want)
		}
	}
}
