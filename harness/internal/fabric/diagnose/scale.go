package diagnose

import (
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// scale turns figures into relative speeds: 1 is the fleet's median, and less
// is worse, for latency too.
type scale struct {
	fabric     *Fabric
	higher     bool
	fleet      float64         // the median speed
	byDistance map[int]float64 // the same for each number of hops, for latency
	credit     map[flow.Others]float64
	relative   []float64 // of each reading; 0 where it failed
	bar        float64   // the threshold, as a relative speed
	noise      float64   // the spread of a reading's logarithm
}

// fewestForMedian keeps a few flows from being compared only with themselves.
const fewestForMedian = 6

func newScale(f *Fabric) scale {
	s := scale{fabric: f, higher: record.HigherIsBetter(f.Unit), relative: make([]float64, len(f.Readings))}
	s.bar = 1 / (1 + f.Threshold)
	if s.higher {
		s.bar, s.credit = 1-f.Threshold, credits(f.Readings)
	}
	s.centre(func(flow.Flow) bool { return true })
	// In a small fleet, one slow host is in half of the pairs or more, and
	// would drag the median down to itself.
	ends := s.byEnd()
	s.noise = noiseWithin(ends)
	slow := slowEnds(ends, min(s.bar, math.Exp(-3*s.noise)))
	s.centre(func(f flow.Flow) bool {
		ends := f.Ends()
		return !slow[ends[0]] && !slow[ends[1]]
	})
	return s
}

// credits gives the factors that make up for sharing an end. They are measured,
// since a shared end need not be the bottleneck: each lifts its readings to the
// best-placed ones, but by no more than the number of sharers.
func credits(readings []flow.Reading) map[flow.Others]float64 {
	values := make(map[flow.Others][]float64)
	for _, r := range readings {
		if r.Failure == nil {
			values[r.Others] = append(values[r.Others], r.Value)
		}
	}
	credit, best := make(map[flow.Others]float64), 0.0
	for others, class := range values {
		credit[others] = stats.Median(class)
		best = max(best, credit[others])
	}
	for others, median := range credit {
		credit[others] = min(best/median, others.Sharers())
	}
	return credit
}

// centre takes the medians of the chosen flows, and sets all against them.
func (s *scale) centre(chosen func(flow.Flow) bool) {
	var all []float64
	groups := make(map[int][]float64)
	for _, r := range s.fabric.Readings {
		if r.Failure == nil && chosen(r.Flow) {
			all = append(all, s.speed(r))
			if hops := s.hops(r.Flow); hops > 0 {
				groups[hops] = append(groups[hops], s.speed(r))
			}
		}
	}
	if len(all) == 0 {
		return
	}
	s.fleet, s.byDistance = stats.Median(all), make(map[int]float64)
	for hops, speeds := range groups {
		if len(speeds) >= fewestForMedian {
			s.byDistance[hops] = stats.Median(speeds)
		}
	}
	for i, r := range s.fabric.Readings {
		s.relative[i] = s.relate(r)
	}
}

// hops is 0 where distance is unknown or, as for bandwidth, no excuse.
func (s *scale) hops(f flow.Flow) int {
	if s.higher || s.fabric.Topology == nil {
		return 0
	}
	return max(0, s.fabric.Topology.Distance(f.From, f.To))
}

// speed credits a flow with the bandwidth that it had to share.
func (s *scale) speed(r flow.Reading) float64 {
	if s.higher {
		return r.Value * max(1, s.credit[r.Others])
	}
	return 1 / r.Value
}

func (s *scale) relate(r flow.Reading) float64 {
	if r.Failure != nil {
		return 0
	}
	if usual, ok := s.byDistance[s.hops(r.Flow)]; ok {
		return s.speed(r) / usual
	}
	return s.speed(r) / s.fleet
}

// value turns a relative speed back into a figure.
func (s *scale) value(relative float64) float64 {
	if s.higher || s.fleet == 0 {
		return relative * s.fleet
	}
	return 1 / (relative * s.fleet)
}

// change turns a relative speed into a slowdown, as the threshold is given.
func (s *scale) change(relative float64) float64 {
	if s.higher {
		return 1 - relative
	}
	return 1/relative - 1
}

// outlierBar is what a single reading must fall under to be worth a retest of
// its own: past the threshold, and past the worst that noise is likely to make
// of that many readings.
func (s *scale) outlierBar() float64 {
	deviations := math.Sqrt(2 * math.Log(float64(max(2, len(s.relative)))))
	return min(s.bar, math.Exp(-deviations*s.noise))
}

func (s *scale) byEnd() map[flow.End][]float64 {
	ends := make(map[flow.End][]float64)
	for i, r := range s.fabric.Readings {
		if r.Failure == nil {
			for _, end := range r.Ends() {
				ends[end] = append(ends[end], s.relative[i])
			}
		}
	}
	return ends
}

// noiseWithin measures how much the readings of one end differ, which leaves
// out how much the ends do. It takes the steps between neighbours in time, so
// that a slow peer or a slow switch spoils only a few.
func noiseWithin(ends map[flow.End][]float64) float64 {
	var steps []float64
	for _, speeds := range ends {
		for i := 1; i < len(speeds); i++ {
			steps = append(steps, math.Abs(math.Log(speeds[i]/speeds[i-1])))
		}
	}
	if len(steps) < fewestForNoise {
		return 0
	}
	// Most steps may touch a faulty part; the smallest quarter will not.
	return stats.Quantile(steps, 0.25) / lowerQuartileOfStep
}

const (
	fewestForNoise = 24
	// The lower quartile of |x - y|, for x and y of a standard normal distribution.
	lowerQuartileOfStep = 0.4506
)

// slowEnds finds the ends whose good readings are far below other ends' good
// readings. It holds as long as a quarter of the fleet is healthy.
func slowEnds(ends map[flow.End][]float64, bar float64) map[flow.End]bool {
	if len(ends) == 0 {
		return nil
	}
	best := make(map[flow.End]float64, len(ends))
	var all []float64
	for end, speeds := range ends {
		best[end] = stats.Quantile(speeds, 0.9)
		all = append(all, best[end])
	}
	level := stats.Quantile(all, 0.8)
	slow := make(map[flow.End]bool)
	for end, speed := range best {
		slow[end] = speed < bar*level
	}
	return slow
}

// spread estimates the standard deviation of the speeds' logarithms.
func spread(speeds []float64) float64 {
	logs := make([]float64, len(speeds))
	for i, speed := range speeds {
		logs[i] = math.Log(speed)
	}
	return stats.Spread(logs)
}
