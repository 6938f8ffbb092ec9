package compare_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// program is a model of a benchmark: a set-up, and then a loop in which each
// function takes some nanoseconds an operation.
type program struct {
	setUp      float64 // seconds
	loop       [3]float64
	operations float64 // zero for a loop of fixed length
	// newSetUp is the share of the set-up that is in a function of its own.
	newSetUp float64
	// crowded has other programs take a varying share of the CPU, which the
	// benchmark's figure leaves out, as a median does.
	crowded bool
	// pauses has the loop stand still for half the time, as between the engine's
	// slices. The launch then says how many operations it made.
	pauses bool
	// startsIn names the function in which the set-up spins, if not its own.
	startsIn string
}

var names = []string{"first", "second", "third", "set_up", "new_set_up", "sched_yield"}

const period = 1e-4

// addStack adds a stack, innermost first. Functions with a known name are the C library's.
func addStack(end *compare.End, functions ...string) {
	var frames []symbols.Frame
	for _, name := range functions {
		library := "libmodel.so"
		if name == "sched_yield" || strings.HasPrefix(name, "pthread_") {
			library = "libc.so"
		}
		frames = append(frames, symbols.Frame{Function: symbols.Function{Name: name, Library: library}})
	}
	end.Stacks, end.Frames = append(end.Stacks, observe.Stack{}), append(end.Frames, frames)
}

// launch samples the program on a machine whose speed now and then drops threefold.
func (p program) launch(rng *rand.Rand) compare.Observed {
	speed := math.Exp(0.05 * rng.NormFloat64())
	if rng.IntN(8) == 0 {
		speed *= 3
	}
	var sum float64
	for i := range p.loop {
		p.loop[i] *= 1e-9 * speed * math.Exp(0.05*rng.NormFloat64())
		sum += p.loop[i]
	}
	end := compare.End{Name: "client", Observation: &observe.Observation{Period: period, Seconds: p.setUp + 0.05}}
	if p.operations > 0 {
		end.Seconds = p.setUp + p.operations*sum
	}
	for _, name := range names {
		addStack(&end, name)
	}
	stretch := 1.0
	if p.crowded {
		stretch = 2 + 8*rng.Float64()
	}
	var known float64
	if p.pauses {
		stretch = 2
		known = p.operations
	}
	for time := 0.0; time < end.Seconds; time += period {
		stack := len(p.loop)
		if p.startsIn != "" {
			stack = slices.Index(names, p.startsIn)
		}
		if time < p.newSetUp*p.setUp {
			stack++
		} else if time >= p.setUp {
			stack = 0
			for at := rng.Float64()*sum - p.loop[0]; at > 0; at -= p.loop[stack] {
				stack++
			}
		}
		sample := observe.Sample{Time: time * stretch, Stack: stack, Ran: time}
		if p.pauses {
			sample.Slept = time
		}
		end.Samples = append(end.Samples, sample)
	}
	end.Seconds *= stretch
	return compare.Observed{PerOperation: sum, Operations: known, Ends: []compare.End{end}}
}

func compared(in compare.Input, rng *rand.Rand, base, candidate func(*rand.Rand) compare.Observed, pairs int) compare.Comparison {
	in.Least = 0.02
	in.Changed = func(symbols.Function) bool { return false }
	in.Touched = func(symbols.Frame) bool { return false }
	for range pairs {
		in.Sampled.Base, in.Sampled.Candidate = append(in.Sampled.Base, base(rng)), append(in.Sampled.Candidate, candidate(rng))
	}
	return compare.Compare(in)
}

func risen(rng *rand.Rand, base, candidate program, pairs int) []result.Function {
	return compared(compare.Input{}, rng, base.launch, candidate.launch, pairs).Functions
}

func TestOnlyTheFunctionThatRoseIsNamedWithItsTime(t *testing.T) {
	for name, base := range map[string]program{
		"a fixed count":                       {setUp: 0.005, operations: 2e5},
		"a fixed time":                        {setUp: 0.005},
		"a set-up much longer than the loop":  {setUp: 0.2, operations: 2e5},
		"a long start that yields":            {setUp: 0.2, operations: 2e5, startsIn: "sched_yield"},
		"a start that polls as the loop does": {setUp: 0.2, operations: 2e5, startsIn: "first"},
		"a crowded machine":                   {setUp: 0.005, operations: 2e5, crowded: true},
		"a loop that pauses":                  {setUp: 0.005, operations: 2e5, pauses: true},
	} {
		base.loop = [3]float64{100, 20, 40}
		candidate := base
		candidate.loop[1] = 120
		got := risen(rand.New(rand.NewPCG(1, 2)), base, candidate, 20)
		if len(got) != 1 || got[0].Name != "second" || math.Abs(got[0].Base/20e-9-1) > 0.2 || math.Abs(got[0].Candidate/120e-9-1) > 0.2 {
			t.Errorf("%s: got %+v, want second from 20 to 120 ns", name, got)
		}
	}
}

func TestASlowerStartIsNotTakenForTheLoop(t *testing.T) {
	base := program{setUp: 0.005, loop: [3]float64{100, 20, 40}, operations: 2e5}
	candidate := program{setUp: 0.2, newSetUp: 0.975, loop: [3]float64{100, 120, 40}, operations: 2e5}
	if got := risen(rand.New(rand.NewPCG(7, 8)), base, candidate, 20); len(got) != 1 || got[0].Name != "second" {
		t.Errorf("got %+v, want only second", got)
	}
}

func TestInALaunchOfManyCasesOnlyNewCodeInALoopIsNamed(t *testing.T) {
	whole := func(p program) func(*rand.Rand) compare.Observed {
		return func(rng *rand.Rand) compare.Observed { return compare.Observed{Ends: p.launch(rng).Ends} }
	}
	base := program{setUp: 0.005, loop: [3]float64{100, 0, 40}, operations: 2e5}
	for name, candidate := range map[string]program{
		"a start that yields": {setUp: 0.3, startsIn: "sched_yield"},
		"a new set-up":        {setUp: 0.015, newSetUp: 0.7},
	} {
		candidate.loop, candidate.operations = [3]float64{100, 60, 40}, 2e5
		got := compared(compare.Input{Was: 140, Now: 200, Mixed: true}, rand.New(rand.NewPCG(1, 2)), whole(base), whole(candidate), 10)
		if len(got.Functions) != 1 || got.Functions[0].Name != "second" || len(got.Waiting) > 0 || got.Slowdown != 0 {
			t.Errorf("%s: got %+v and %+v, want only second", name, got.Functions, got.Waiting)
		}
	}
}

// pingPong samples two threads that never sleep. It is given the nanoseconds that
// both together spend on a message, by function and caller.
func pingPong(times map[string]float64) func(*rand.Rand) compare.Observed {
	return func(rng *rand.Rand) compare.Observed {
		end := compare.End{Name: "client", Observation: &observe.Observation{Period: period, Seconds: 0.1}}
		upTo := []float64{0}
		for _, stack := range slices.Sorted(maps.Keys(times)) {
			addStack(&end, strings.Fields(stack)...)
			upTo = append(upTo, upTo[len(upTo)-1]+times[stack])
		}
		total := upTo[len(upTo)-1]
		for time := 0.0; time < end.Seconds; time += period {
			for thread := range 2 {
				stack, _ := slices.BinarySearch(upTo[1:], rng.Float64()*total)
				end.Samples = append(end.Samples, observe.Sample{Time: time, Thread: thread, Stack: stack, Ran: time})
			}
		}
		return compare.Observed{PerOperation: 1e-9 * total / 2, Ends: []compare.End{end}}
	}
}

func TestALockThatPollingSharesGetsOnlyWhatIsLeftOfTheSlowdown(t *testing.T) {
	base := pingPong(map[string]float64{"send": 300, "cq_progress": 700})
	for _, checksum := range []float64{0, 20, 40} {
		candidate := pingPong(map[string]float64{
			"send": 300, "checksum send": checksum, "cq_progress": 464 - checksum,
			"pthread_mutex_lock cq_progress": 200, "pthread_mutex_unlock cq_progress": 116,
		})
		got := compared(compare.Input{Was: 500e-9, Now: 540e-9}, rand.New(rand.NewPCG(1, 2)), base, candidate, 20)
		var locks, others float64
		for _, fn := range got.Functions {
			if fn.AtMost != (fn.Library == "libc.so") {
				t.Errorf("%+v: only a lock's part is a bound", fn)
			}
			if fn.AtMost {
				locks += 1e9 * fn.Accounts
			} else {
				others += 1e9 * fn.Accounts
			}
		}
		if math.Abs(others-checksum) > 4 || math.Abs(locks-(40-checksum)) > 4 || locks+others > 40.001 {
			t.Errorf("with a checksum of %g ns in a slowdown of 40, it got %.1f and the locks %.1f", checksum, others, locks)
		}
	}
}

func TestTwoLaunchesASideShowANewFunction(t *testing.T) {
	got := risen(rand.New(rand.NewPCG(3, 4)), program{loop: [3]float64{100, 0, 40}}, program{loop: [3]float64{100, 30, 40}}, 2)
	if !slices.ContainsFunc(got, func(fn result.Function) bool { return fn.Name == "second" }) {
		t.Errorf("got %+v, want second", got)
	}
}

func TestNoiseIsRarelyNamed(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	same := program{setUp: 0.002, loop: [3]float64{100, 20, 40}, operations: 1e5}
	for _, pairs := range []int{5, 10, 20} {
		named := 0
		for range 30 {
			named += min(1, len(risen(rng, same, same, pairs)))
		}
		if named > 1 {
			t.Errorf("with %d pairs, %d of 30 unchanged programs had a function named", pairs, named)
		}
	}
}
