package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wiregauge/wiregauge/engine/record"
)

// sameState is the most that probe readings may differ by within a pair. A host
// that moves virtual CPUs about changes them severalfold, and otherState is the
// least gap between two readings that shows such a move.
const (
	sameState  = 1.25
	otherState = 1.6
)

// pair is one launch of each side.
type pair struct {
	ours, theirs float64
	probes       [3]float64 // before, between and after
}

func (p pair) probe() float64 { return median(p.probes[:]) }

// result is the pairs of one match.
type result struct {
	against  string
	pairs    []pair // those that count
	launched int
}

// play launches each of a row's matches in turn, until the row's time is up.
func (b *bench) play(r row) ([]result, error) {
	results := make([]result, len(r.matches))
	for start := time.Now(); len(results) > 0 && (results[0].launched == 0 || time.Since(start) < r.time); {
		for i, m := range r.matches {
			p, err := b.launchPair(m)
			if err != nil {
				return nil, err
			}
			res := &results[i]
			res.against = m.against
			res.launched++
			if r.steady || slices.Max(p.probes[:]) <= sameState*slices.Min(p.probes[:]) {
				res.pairs = append(res.pairs, p)
			}
		}
	}
	return results, nil
}

// launchPair launches both sides in random order.
func (b *bench) launchPair(m match) (p pair, err error) {
	if p.probes[0], err = b.probe(); err != nil {
		return p, err
	}
	var figures [2]float64
	for i, side := range rand.Perm(2) {
		if figures[side], err = []measure{m.ours, m.theirs}[side](); err != nil {
			return p, err
		}
		if p.probes[i+1], err = b.probe(); err != nil {
			return p, err
		}
	}
	p.ours, p.theirs = figures[0], figures[1]
	return p, nil
}

// byState groups pairs by the machine's state, the fastest first.
func byState(pairs []pair) (states [][]pair) {
	sorted := slices.SortedFunc(slices.Values(pairs), func(a, b pair) int { return cmp.Compare(a.probe(), b.probe()) })
	for i, p := range sorted {
		if i == 0 || p.probe() > otherState*sorted[i-1].probe() {
			states = append(states, nil)
		}
		states[len(states)-1] = append(states[len(states)-1], p)
	}
	return states
}

func figuresOf(pairs []pair, figure func(pair) float64) (values []float64) {
	for _, p := range pairs {
		values = append(values, figure(p))
	}
	return values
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

const layout = "%-31s %-16s %10s %10s  %-22s %7s  %-9s %s\n"

func (res result) print(r row) {
	printLine(r, r.name, res.against, res.pairs, fmt.Sprintf("%d/%d", len(res.pairs), res.launched))
	if states := byState(res.pairs); !r.steady && len(states) > 1 {
		for _, pairs := range states {
			probe := record.FormatValue(median(figuresOf(pairs, pair.probe)), record.Seconds)
			printLine(r, "    with the probe at "+probe, "", pairs, strconv.Itoa(len(pairs)))
		}
	}
}

func printLine(r row, name, against string, pairs []pair, count string) {
	target, meets := fmt.Sprintf("<= %g", r.target), func(ratio float64) bool { return ratio <= r.target }
	if record.HigherIsBetter(r.unit) {
		target, meets = fmt.Sprintf(">= %g", r.target), func(ratio float64) bool { return ratio >= r.target }
	}
	if r.most > 0 {
		target, meets = fmt.Sprintf("%g-%g", r.target, r.most), func(ratio float64) bool { return ratio >= r.target && ratio <= r.most }
	}
	if len(pairs) == 0 {
		fmt.Printf(layout, name, against, "", "", "", count, target, "the machine never held still")
		return
	}
	ratios := figuresOf(pairs, func(p pair) float64 { return p.ours / p.theirs })
	ratio, verdict := fmt.Sprintf("%#.3g", median(ratios)), "met"
	if !meets(median(ratios)) {
		verdict = "MISSED"
	}
	if low, high, ok := interval(ratios); !ok {
		verdict += ", on too few pairs for an interval"
	} else if ratio += fmt.Sprintf(" (%#.3g-%#.3g)", low, high); meets(low) != meets(median(ratios)) || meets(high) != meets(median(ratios)) {
		verdict += ", within the noise"
	}
	ours := median(figuresOf(pairs, func(p pair) float64 { return p.ours }))
	theirs := median(figuresOf(pairs, func(p pair) float64 { return p.theirs }))
	fmt.Printf(layout, name, against, record.FormatValue(ours, r.unit), record.FormatValue(theirs, r.unit), ratio, count, target, verdict)
}
