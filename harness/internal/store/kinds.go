package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// The instances of a case share one baseline, so that it serves hosts and adapters
// that it has never met. But one machine may have adapters of two speeds, or GPUs with
// and without a link between them. So a baseline's instances are sorted into kinds by
// their figures, and each is judged against its own.

const (
	// leastGap and gapNoises bound the gap between two kinds: in log figures, and in
	// standard deviations of the instances within a kind.
	leastGap  = 0.05
	gapNoises = 4
	// An instance's figure is taken to vary by a share of the spread of its launches
	// or, if they are too few to show one, by a guess.
	launchShare  = 0.4
	guessedNoise = 0.05
)

// instance is the launches of one adapter, host or pair in one run.
type instance struct {
	name    string
	samples []record.Sample
	cost    float64 // the logarithm of its median, signed so that more is worse
}

// instancesIn groups launches by instance. With split, each launch that names none
// stands alone, since an older release stored several instances that way.
func instancesIn(samples []record.Sample, metric record.Metric, split bool) (all []instance) {
	index := make(map[string]int)
	for _, s := range samples {
		i, seen := index[s.Instance]
		if !seen || split && s.Instance == "" {
			i = len(all)
			index[s.Instance] = i
			all = append(all, instance{name: s.Instance})
		}
		all[i].samples = append(all[i].samples, s)
	}
	for i := range all {
		all[i].cost = costOf(metric, stats.Median(judge.Values(all[i].samples)))
	}
	return all
}

func costOf(metric record.Metric, figure float64) float64 {
	cost := math.Log(max(figure, math.SmallestNonzeroFloat64))
	if metric.Higher() {
		return -cost
	}
	return cost
}

// noise gives how far the instance's cost may be from that of another of its kind.
func (in instance) noise(metric record.Metric) float64 {
	if len(in.samples) < 3 {
		return guessedNoise
	}
	costs := make([]float64, len(in.samples))
	for i, s := range in.samples {
		costs[i] = costOf(metric, s.Value)
	}
	return launchShare * stats.Spread(costs)
}

// kinds is a baseline's instances, in groups of like figures.
type kinds struct {
	metric record.Metric
	groups [][]instance // best first
	gap    float64      // the least that two groups are apart
	// byName gives an instance's group. byPart gives the groups that have an adapter of
	// some name, on whichever host.
	byName map[string]int
	byPart map[string][]int
}

// kindsOf sorts a baseline's launches. It gives nil if they are all of one kind.
// A baseline from before store format 3 names no instances, and so is one kind until
// it is refreshed.
func kindsOf(samples []record.Sample, metric record.Metric) *kinds {
	if !slices.ContainsFunc(samples, func(s record.Sample) bool { return s.Instance != samples[0].Instance }) {
		return nil
	}
	all := instancesIn(samples, metric, false)
	slices.SortStableFunc(all, func(a, b instance) int { return cmp.Compare(a.cost, b.cost) })
	var own float64
	for _, in := range all {
		own += math.Pow(in.noise(metric), 2) / float64(len(all))
	}
	// Joining two groups shows more noise within a kind, which may join others.
	k := &kinds{metric: metric, gap: leastGap, groups: splitAt(all, leastGap)}
	for {
		k.gap = max(k.gap, gapNoises*noiseWithin(k.groups, own))
		joined := splitAt(all, k.gap)
		if len(joined) == len(k.groups) {
			break
		}
		k.groups = joined
	}
	if len(k.groups) == 1 {
		return nil
	}
	k.byName, k.byPart = make(map[string]int), make(map[string][]int)
	for i, group := range k.groups {
		for _, in := range group {
			part := withoutHost(in.name)
			k.byName[in.name] = i
			k.byPart[part] = slices.Compact(append(k.byPart[part], i))
		}
	}
	return k
}

// splitAt cuts sorted instances wherever two neighbours are more than gap apart.
func splitAt(sorted []instance, gap float64) (groups [][]instance) {
	from := 0
	for to := 1; to <= len(sorted); to++ {
		if to == len(sorted) || sorted[to].cost-sorted[to-1].cost > gap {
			groups = append(groups, sorted[from:to])
			from = to
		}
	}
	return groups
}

// noiseWithin gives the standard deviation of instances around their groups' means.
// The variance that their own launches suggest counts as one more of them.
func noiseWithin(groups [][]instance, own float64) float64 {
	squares, count := own, 1
	for _, group := range groups {
		var mean float64
		for _, in := range group {
			mean += in.cost / float64(len(group))
		}
		for _, in := range group {
			squares += (in.cost - mean) * (in.cost - mean)
		}
		count += len(group) - 1
	}
	return math.Sqrt(squares / float64(count))
}

// withoutHost gives the adapter or the pair in a name such as node01:mlx5_0.
func withoutHost(name string) string { return name[strings.IndexAny(name, ": ")+1:] }

// of gives an instance's kind. Where its name does not tell, that is a guess: the
// slowest kind that it does not plainly beat, so that a fall between two is seen.
func (k *kinds) of(name string, cost float64) (kind int, guessed bool) {
	if kind, known := k.byName[name]; known {
		return kind, false
	}
	possible := k.byPart[withoutHost(name)]
	if len(possible) == 1 {
		return possible[0], false
	}
	for i, group := range k.groups {
		if possible != nil && !slices.Contains(possible, i) {
			continue
		}
		if !guessed || cost >= group[0].cost-k.gap/2 {
			kind, guessed = i, true
		}
	}
	return kind, true
}

// narrow keeps of a baseline and its other runs only the launches of one kind.
func (k *kinds) narrow(stored result.Stored, kind int) result.Stored {
	stored.Samples = slices.DeleteFunc(slices.Clone(stored.Samples), func(s record.Sample) bool { return k.byName[s.Instance] != kind })
	runs := stored.Runs
	// The history's points are medians of all the kinds together.
	stored.Runs, stored.History = nil, nil
	for _, run := range runs {
		var samples []record.Sample
		for _, in := range instancesIn(run, k.metric, true) {
			if of, _ := k.of(in.name, in.cost); of == kind {
				samples = append(samples, in.samples...)
			}
		}
		if samples != nil {
			stored.Runs = append(stored.Runs, samples)
		}
	}
	return stored
}

// ForInstance gives the part of a case's baseline that is of an instance's own kind.
// The figure is the instance's first in this run.
func (b *Baselines) ForInstance(stored result.Stored, c *result.Subject, figure float64) result.Stored {
	k := kindsOf(stored.Samples, c.Kind())
	if k == nil {
		return stored
	}
	kind, guessed := k.of(c.Instance, costOf(k.metric, figure))
	if guessed {
		b.warn(c.Test + ": the baseline's instances are unlike each other, and some in this run have other names, so their kinds were guessed " +
			"from their figures; a fall from one kind to another would go unseen until the baseline is refreshed")
	}
	return k.narrow(stored, kind)
}

// warnOfKinds says which new baselines have unlike instances, since a faulty one looks
// just like one of a slower kind.
func (u *Update) warnOfKinds() {
	var ids []string
	var example string
	for _, s := range u.Entry.Series {
		k := kindsOf(s.Samples, s.Kind())
		if k == nil {
			continue
		}
		ids = append(ids, s.ID)
		example = cmp.Or(example, k.describe(0)+" and "+k.describe(len(k.groups)-1))
	}
	if ids != nil {
		u.Warnings = append(u.Warnings, fmt.Sprintf("%s: the instances are of unlike kinds, such as %s; each will be judged against its own kind, so make sure that none is faulty",
			some(slices.Compact(ids)), example))
	}
}

func (k *kinds) describe(kind int) string {
	in := k.groups[kind][len(k.groups[kind])/2]
	return in.name + " at " + record.FormatValue(stats.Median(judge.Values(in.samples)), k.metric.Unit)
}
