package history

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

const threshold = 0.03

func findings(runs [][]record.Sample, unit string) []Finding {
	c := Case{Unit: unit, Runs: make([]Run, len(runs))}
	c.analyse(runs, threshold)
	return c.Findings
}

// simulated gives runs of one launch around 100 x shape(run).
func simulated(seed uint64, n int, noise float64, shape func(int) float64) [][]record.Sample {
	rng := rand.New(rand.NewPCG(seed, 1))
	runs := make([][]record.Sample, n)
	for i := range runs {
		runs[i] = []record.Sample{{Value: 100 * shape(i) * math.Exp(noise*rng.NormFloat64())}}
	}
	return runs
}

func flat(int) float64 { return 1 }

func stepAt(at int, factor float64) func(int) float64 {
	return func(i int) float64 {
		if i < at {
			return 1
		}
		return factor
	}
}

func strayAt(at int, factor float64) func(int) float64 {
	return func(i int) float64 { return stepAt(at, factor)(i) / stepAt(at+1, factor)(i) }
}

func TestShapes(t *testing.T) {
	type want struct {
		kind   Shape
		change float64
		at     int // a run that the range must hold
	}
	for name, tc := range map[string]struct {
		runs  int
		noise float64
		shape func(int) float64
		want  []want
	}{
		"flat":                   {60, 0.02, flat, nil},
		"few flat":               {8, 0.02, flat, nil},
		"identical":              {20, 0, flat, nil},
		"under the threshold":    {60, 0.001, stepAt(30, 1.02), nil},
		"one stray run":          {30, 0.01, strayAt(15, 3), nil},
		"stray last run":         {30, 0.01, stepAt(29, 3), nil},
		"step":                   {30, 0.01, stepAt(17, 1.15), []want{{Step, 0.15, 17}}},
		"exact step":             {6, 0, stepAt(3, 1.15), []want{{Step, 0.15, 3}}},
		"recent step":            {30, 0.01, stepAt(27, 1.2), []want{{Step, 0.2, 27}}},
		"improvement":            {30, 0.01, stepAt(10, 0.8), []want{{Step, -0.2, 10}}},
		"step after a stray run": {10, 0.01, func(i int) float64 { return stepAt(6, 1.3)(i) * strayAt(2, 9)(i) }, []want{{Step, 0.3, 6}}},
		"stray run after a step": {8, 0.005, func(i int) float64 { return stepAt(3, 1.2)(i) * strayAt(6, 0.5)(i) }, []want{{Step, 0.2, 3}}},
		"step and two stray runs": {14, 0.01, func(i int) float64 { return stepAt(7, 1.2)(i) * strayAt(2, 2)(i) * strayAt(10, 3)(i) },
			[]want{{Step, 0.2, 7}}},
		"two speeds":           {12, 0.005, func(i int) float64 { return strayAt(1, 1.3)(i) * strayAt(5, 1.3)(i) * stepAt(9, 1.3)(i) }, nil},
		"long and flat":        {300, 0.05, flat, nil},
		"step of three sigmas": {50, 0.035, stepAt(25, 1.12), []want{{Step, 0.12, 25}}},
		"step of 1.5 sigmas":   {300, 0.04, stepAt(150, 1.06), []want{{Step, 0.06, 150}}},
		"small, broken and mended": {120, 0.03, func(i int) float64 { return stepAt(40, 1.09)(i) / stepAt(80, 1.09)(i) },
			[]want{{Step, 0.09, 40}, {Step, -0.08, 80}}},
		"broken and mended": {40, 0.01, func(i int) float64 { return stepAt(15, 1.25)(i) / stepAt(22, 1.25)(i) },
			[]want{{Step, 0.25, 15}, {Step, -0.2, 22}}},
		"ten times 1%": {11, 0.002, func(i int) float64 { return math.Pow(1.01, float64(i)) }, []want{{Drift, 0.10, 5}}},
		"slow drift":   {100, 0.015, func(i int) float64 { return 1 + 0.0015*float64(i) }, []want{{Drift, 0.15, 50}}},
		"drift after calm": {60, 0.005, func(i int) float64 { return 1 + 0.005*float64(max(0, i-30)) },
			[]want{{Drift, 0.145, 45}}},
		"staircase": {50, 0.001, func(i int) float64 { return math.Pow(1.02, float64(i/10)) }, []want{{Drift, 0.08, 25}}},
	} {
		t.Run(name, func(t *testing.T) {
			const seeds = 200
			wrong := 0
			for seed := range uint64(seeds) {
				got := findings(simulated(seed, tc.runs, tc.noise, tc.shape), record.Seconds)
				if !slices.EqualFunc(got, tc.want, func(f Finding, w want) bool {
					return f.Shape == w.kind && math.Abs(float64(f.Change)-w.change) < 0.035 && f.First < w.at && w.at <= f.Last
				}) {
					if wrong++; wrong == 1 {
						t.Logf("seed %d: %+v", seed, got)
					}
				}
			}
			if wrong > seeds/20 {
				t.Errorf("wrong for %d of %d seeds; want %+v", wrong, seeds, tc.want)
			}
		})
	}
}

func TestClearStepNamesOneCommit(t *testing.T) {
	got := findings(simulated(1, 30, 0.01, stepAt(17, 0.7)), record.BytesPerSecond)
	if len(got) != 1 || got[0].First != 16 || got[0].Last != 17 || math.Abs(float64(got[0].Change)-0.3) > 0.02 {
		t.Errorf("got %+v, want a bandwidth 30%% worse between runs 16 and 17", got)
	}
}

// The code gets 20% slower just as the machine goes over to its other state.
func TestStepIsToldFromAChangeOfState(t *testing.T) {
	for _, tc := range []struct{ noise, stateCost, step float64 }{{0, 1, 1.2}, {0.01, 1, 1.2}, {0.01, 3, 1.2}, {0.01, 3, 1}} {
		rng := rand.New(rand.NewPCG(1, 2))
		runs := make([][]record.Sample, 20)
		for i := range runs {
			for launch := range 10 {
				value, probe := stepAt(10, tc.step)(i)*(1+tc.noise*rng.NormFloat64()), record.Probe{PingPong: 70}
				if i >= 10 || tc.noise > 0 && i == 4 && launch < 3 {
					value, probe.PingPong = value*tc.stateCost, 280
				}
				runs[i] = append(runs[i], record.Sample{Value: value, Conditions: record.Conditions{Before: probe, After: probe}})
			}
		}
		change := 0.0
		for _, f := range findings(runs, record.Seconds) {
			change += float64(f.Change)
		}
		if math.Abs(change-(tc.step-1)) > 0.025 {
			t.Errorf("%+v: found a change of %v", tc, change)
		}
	}
}

// recordings gives the launches of each unchanged program, in their order.
func recordings(t *testing.T) map[string][]record.Sample {
	t.Helper()
	rows := func(name string) [][]string {
		f, err := os.Open(testenv.Data(t, "noise", name))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		all, err := csv.NewReader(f).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return all[1:]
	}
	number := func(text string) float64 {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	probed := func(value, before, after string) record.Sample {
		return record.Sample{Value: number(value), Conditions: record.Conditions{
			Before: record.Probe{PingPong: number(before)}, After: record.Probe{PingPong: number(after)},
		}}
	}
	byName := make(map[string][]record.Sample)
	for _, row := range rows("ucx-launches.csv") {
		byName[row[1]] = append(byName[row[1]], probed(row[2], row[3], row[4]))
	}
	short := rows("short-launches.csv")
	for i, row := range short[:len(short)-1] {
		// The ping-pongs on either side of a ring are its probes.
		byName["ring"] = append(byName["ring"], probed(row[2], row[1], short[i+1][1]))
	}
	return byName
}

// cut makes runs of a given length, with the later half slower by a factor.
func cut(launches []record.Sample, length int, factor float64) [][]record.Sample {
	var runs [][]record.Sample
	for run := range slices.Chunk(slices.Clone(launches), length) {
		if len(run) == length {
			runs = append(runs, run)
		}
	}
	for _, run := range runs[len(runs)/2:] {
		for i := range run {
			run[i].Value *= factor
		}
	}
	return runs
}

// runLengths gives numbers of launches that make runs of 3 s to 2 minutes.
func runLengths(name string) []int {
	if name == "ring" {
		return []int{150, 300, 600}
	}
	return []int{5, 10, 24, 48, 96, 200}
}

func TestRecordedNoiseHasNoFindings(t *testing.T) {
	for name, probed := range recordings(t) {
		bare := make([]record.Sample, len(probed))
		for i := range bare {
			bare[i].Value = probed[i].Value
		}
		for _, length := range runLengths(name) {
			for from := 0; from < len(probed)/2; from += len(probed) / 14 {
				for _, to := range []int{len(probed), from + len(probed)/2} {
					if got := findings(cut(probed[from:to], length, 1), record.Seconds); len(got) > 0 {
						t.Errorf("%s, launches %d to %d in runs of %d: %+v", name, from, to, length, got)
					}
				}
			}
			if got := findings(cut(bare, length, 1), record.Seconds); len(got) > 0 {
				t.Errorf("%s with no probes, in runs of %d: %+v", name, length, got)
			}
		}
	}
}

// The machine's states differ threefold, so this needs the probes.
func TestStepIsFoundInRecordedNoise(t *testing.T) {
	for name, launches := range recordings(t) {
		for _, length := range runLengths(name) {
			runs := cut(launches, length, 1.35)
			got, at := findings(runs, record.Seconds), len(runs)/2
			if len(got) != 1 || got[0].Shape != Step || got[0].First >= at || got[0].Last < at {
				t.Errorf("%s in runs of %d: got %+v, want one step at run %d", name, length, got, at)
			}
		}
	}
}
