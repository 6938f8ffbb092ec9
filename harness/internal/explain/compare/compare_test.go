package compare_test

import (
	"math"
	"math/rand/v2"
	"slices"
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
}

var names = []string{"first", "second", "third", "set_up", "new_set_up"}

const period = 1e-4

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
		end.Stacks = append(end.Stacks, observe.Stack{})
		end.Frames = append(end.Frames, []symbols.Frame{{Function: symbols.Function{Name: name, Library: "libmodel.so"}}})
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

func risen(rng *rand.Rand, base, candidate program, pairs int) []result.Function {
	in := compare.Input{
		Least: 0.02, Changed: func(symbols.Function) bool { return false }, Touched: func(symbols.Frame) bool { return false },
	}
	for range pairs {
		in.Sampled.Base, in.Sampled.Candidate = append(in.Sampled.Base, base.launch(rng)), append(in.Sampled.Candidate, candidate.launch(rng))
	}
	return compare.Compare(in).Functions
}

func TestOnlyTheFunctionThatRoseIsNamedWithItsTime(t *testing.T) {
	for name, base := range map[string]program{
		"a fixed count":                      {setUp: 0.005, operations: 2e5},
		"a fixed time":                       {setUp: 0.005},
		"a set-up much longer than the loop": {setUp: 0.2, operations: 2e5},
		"a crowded machine":                  {setUp: 0.005, operations: 2e5, crowded: true},
		"a loop that pauses":                 {setUp: 0.005, operations: 2e5, pauses: true},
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
		for range 60 {
			named += min(1, len(risen(rng, same, same, pairs)))
		}
		if named > 1 {
			t.Errorf("with %d pairs, %d of 60 unchanged programs had a function named", pairs, named)
		}
	}
}
