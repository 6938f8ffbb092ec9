package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wiregauge/wiregauge/engine/record"
)

// sameState is the most that probe readings may differ by within a pair. A host
// that moves virtual CPUs about changes them severalfold.
const sameState = 1.25

// result is the pairs of one match.
type result struct {
	against      string
	ours, theirs []float64 // of the pairs that count
	launched     int
}

// play launches each of a row's matches in turn, until the row's time is up.
func (b *bench) play(r row) ([]result, error) {
	results := make([]result, len(r.matches))
	for start := time.Now(); len(results) > 0 && (results[0].launched == 0 || time.Since(start) < r.time); {
		for i, m := range r.matches {
			figures, counts, err := b.pair(m, r.steady)
			if err != nil {
				return nil, err
			}
			res := &results[i]
			res.against = m.against
			res.launched++
			if counts {
				res.ours, res.theirs = append(res.ours, figures[0]), append(res.theirs, figures[1])
			}
		}
	}
	return results, nil
}

// pair launches both sides in random order, and gives ours and theirs.
func (b *bench) pair(m match, steady bool) (figures [2]float64, counts bool, err error) {
	probes := make([]float64, 3)
	if probes[0], err = b.probe(); err != nil {
		return figures, false, err
	}
	for i, side := range rand.Perm(2) {
		if figures[side], err = []measure{m.ours, m.theirs}[side](); err != nil {
			return figures, false, err
		}
		if probes[i+1], err = b.probe(); err != nil {
			return figures, false, err
		}
	}
	return figures, steady || slices.Max(probes) <= sameState*slices.Min(probes), nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// interval gives the order statistics that hold the median at least 95 times in
// 100, whatever the distribution. Fewer than six values have none.
func interval(values []float64) (low, high float64, ok bool) {
	coin := distuv.Binomial{N: float64(len(values)), P: 0.5}
	outside := -1
	for coin.CDF(float64(outside+1)) <= 0.025 {
		outside++
	}
	if outside < 0 {
		return 0, 0, false
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[outside], sorted[len(sorted)-1-outside], true
}

const layout = "%-31s %-16s %10s %10s  %-22s %7s  %-8s %s\n"

func (res result) print(r row) {
	pairs := fmt.Sprintf("%d/%d", len(res.ours), res.launched)
	target, meets := fmt.Sprintf("<= %g", r.target), func(ratio float64) bool { return ratio <= r.target }
	if record.HigherIsBetter(r.unit) {
		target, meets = fmt.Sprintf(">= %g", r.target), func(ratio float64) bool { return ratio >= r.target }
	}
	if len(res.ours) == 0 {
		fmt.Printf(layout, r.name, res.against, "", "", "", pairs, target, "the machine never held still")
		return
	}
	ratios := make([]float64, len(res.ours))
	for i := range ratios {
		ratios[i] = res.ours[i] / res.theirs[i]
	}
	ratio, verdict := fmt.Sprintf("%#.3g", median(ratios)), "met"
	if !meets(median(ratios)) {
		verdict = "MISSED"
	}
	if low, high, ok := interval(ratios); !ok {
		verdict += ", on too few pairs for an interval"
	} else if ratio += fmt.Sprintf(" (%#.3g-%#.3g)", low, high); meets(low) != meets(high) {
		verdict += ", within the noise"
	}
	fmt.Printf(layout, r.name, res.against, record.FormatValue(median(res.ours), r.unit),
		record.FormatValue(median(res.theirs), r.unit), ratio, pairs, target, verdict)
}
