package judge

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// repeats gives five close samples, as one process prints them.
func repeats(value float64) (samples []record.Sample) {
	for _, factor := range []float64{1, 1.004, 0.997, 1.006, 0.998} {
		samples = append(samples, record.Sample{Value: value * factor})
	}
	return samples
}

// judgeLog judges a sweep whose sizes changed by the given percentages.
func judgeLog(history []result.Point, percents ...float64) []Comparison {
	build := &Build{Cases: len(percents)}
	var trials []*Trial
	for i, percent := range percents {
		trial := NewTrial(Spec{
			Build: build, Metric: latency, Threshold: 0.05, Saved: true,
			Sweep: SweepID{test: "sweep"}, Size: record.Bytes(int64(i + 1)),
			Stored: result.Stored{Samples: repeats(100), History: history},
		})
		for _, sample := range repeats(100 + percent) {
			trial.Add(Step{Candidate: sample})
		}
		trials = append(trials, trial)
	}
	compared := make([]Comparison, len(trials))
	for i, trial := range trials {
		compared[i] = trial.Compare(0)
	}
	return compared
}

// historyOf gives a baseline of 100 and later runs, each of its own commit.
func historyOf(values ...float64) []result.Point {
	points := []result.Point{{Commit: "first", Value: 100, Baseline: true}}
	for i, value := range values {
		points = append(points, result.Point{Commit: strconv.Itoa(i), Value: value})
	}
	return points
}

func found(compared []Comparison, finding Finding) (indexes []int) {
	for i, c := range compared {
		if c.Finding == finding {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestRepeatsInALogAreNotTheNoiseBetweenRuns(t *testing.T) {
	c := judgeLog(nil, 12)[0]
	if want(t, c, Unclear, cause.TooFewSaved); !c.Grounds.Baseline.Assumed || c.Interval.Low > 0.025 {
		t.Errorf("the guess does not show: %+v, %+v", c.Grounds.Baseline, c.Interval)
	}
	want(t, judgeLog(nil, -12)[0], Unclear, cause.TooFewSaved)
	want(t, judgeLog(nil, 0)[0], Same, cause.Confirmed)
	want(t, judgeLog(nil, 25)[0], Worse, cause.Confirmed)
	want(t, judgeLog(nil, -25)[0], Better, cause.Confirmed)
}

func TestRecordedRunsShowALogsNoise(t *testing.T) {
	quiet := historyOf(100.5, 99.6, 100.3, 99.8, 100.6, 100)
	want(t, judgeLog(quiet, 8)[0], Worse, cause.Confirmed)
	want(t, judgeLog(quiet[:3], 8)[0], Unclear, cause.TooFewSaved)
	want(t, judgeLog(historyOf(101, 101, 101, 101, 101, 101), 8)[0], Unclear, cause.TooFewSaved)
	noisy := historyOf(112, 95, 108, 88, 104, 116)
	want(t, judgeLog(noisy, 25)[0], Unclear, cause.TooFewSaved)
	want(t, judgeLog(noisy, 0)[0], Unclear, cause.TooFewSaved)
}

func TestTwoLevelsAreNoiseOnlyOnOneCommit(t *testing.T) {
	onOneCommit := func(points []result.Point) []result.Point {
		for i := range points {
			points[i].Commit = "same"
		}
		return points
	}
	want(t, judgeLog(historyOf(100.2, 114, 114.3, 113.9, 99.9), 14)[0], Worse, cause.Confirmed)
	want(t, judgeLog(onOneCommit(historyOf(100.2, 114, 114.3, 113.9, 99.9)), 14)[0], Unclear, cause.TooFewSaved)
	want(t, judgeLog(onOneCommit(historyOf(100, 200, 200, 200, 100)), 100)[0], Worse, cause.Confirmed)
}

func TestASweepsScatterIsNoiseButItsSlowdownsAreNot(t *testing.T) {
	for _, c := range []struct {
		name     string
		percents []float64
		worse    []int
	}{
		{"scatter", []float64{12, -20, 45, -8, 20, -30, 5, 38, -15, 10}, nil},
		{"a disturbance of several sizes", []float64{60, 75, 55, 30, 10, -10, -25, -35, -40, -30}, nil},
		{"spikes both ways", []float64{1, -1, 0, -45, 1, -2, 50, 0, -1, 1}, nil},
		{"a size far past the spikes", []float64{1, -1, 0, -25, 1, -2, 90, 0, -1, 1}, []int{6}},
		{"one size", []float64{1, -1, 0, 2, 35, -2, 1, 0, -1, 1}, []int{4}},
		{"two sizes apart", []float64{1, 40, 0, 2, -1, -2, 1, 40, -1, 1}, []int{1, 7}},
		{"a band", []float64{1, -1, 0, 35, 33, 36, 1, 0, -1, 1}, []int{3, 4, 5}},
		{"a hump", []float64{0, -1, 40, 80, 130, 80, 40, 1}, []int{2, 3, 4, 5, 6}},
		{"a band beside a gain", []float64{1, -1, -50, -49, -50, 70, 71, 69, 0, 1}, []int{5, 6, 7}},
		{"too few sizes to show scatter", []float64{-40, 40, -40}, []int{1}},
	} {
		if worse := found(judgeLog(nil, c.percents...), Worse); !slices.Equal(worse, c.worse) {
			t.Errorf("%s: sizes %v are worse, want %v", c.name, worse, c.worse)
		}
	}
}

func TestANoisySweepNeitherPassesNorImproves(t *testing.T) {
	compared := judgeLog(nil, 12, -20, 45, 0, 20, -35, 5, 38, -15, 10)
	if unclear := found(compared, Unclear); len(unclear) != len(compared) {
		t.Errorf("only sizes %v are unclear", unclear)
	}
}

func TestASpikeIsGivenAsTheReason(t *testing.T) {
	compared := judgeLog(nil, 1, -1, 0, -45, 1, -2, 50, 0, -1, 1)
	if !compared[6].Grounds.Baseline.Spike || compared[0].Grounds.Baseline.Spike {
		t.Error("the spike should explain the slow size, and no other")
	}
}

func TestABandShowsThroughScatter(t *testing.T) {
	percents := make([]float64, 20)
	for i := range percents {
		percents[i] = 100 * math.Expm1(0.5+0.15*math.Pow(-1, float64(i)))
	}
	percents[0] = -30
	compared := judgeLog(nil, percents...)
	want(t, compared[10], Worse, cause.InBand)
	want(t, compared[0], Unclear, cause.TooFewSaved)
}
