package naming

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Store is the baselines that a run is compared with.
type Store interface {
	Lookup(key record.Key, kind record.Metric) (result.Stored, error)
}

// Finder finds baselines under whichever id they were stored.
type Finder struct {
	store Store
	ids   map[string]bool
	// under lists ids by what they would be without the last part of their row.
	under map[string][]string
	sized map[string][]record.Key // by id without its size
	taken map[[2]string]bool      // by id and metric
	apart map[string]bool         // by id without its size: whether its baselines pool experiments
}

// NewFinder takes a store, and the keys that have a baseline in it.
func NewFinder(store Store, keys []record.Key) *Finder {
	f := &Finder{store, map[string]bool{}, map[string][]string{}, map[string][]record.Key{}, map[[2]string]bool{}, map[string]bool{}}
	for _, key := range keys {
		stem, size := cutSize(key.ID)
		if size.Known() {
			f.sized[stem] = append(f.sized[stem], key)
		}
		if f.ids[key.ID] {
			continue
		}
		f.ids[key.ID] = true
		if i := strings.LastIndexByte(stem, '/'); i > 0 {
			short := record.CaseID(stem[:i], "", size)
			f.under[short] = append(f.under[short], key.ID)
		}
	}
	return f
}

func cutSize(id string) (stem string, size record.Size) {
	i := strings.LastIndexByte(id, '/')
	if n, err := strconv.ParseUint(id[i+1:], 10, 53); err == nil && i > 0 {
		return id[:i], record.Bytes(int64(n))
	}
	return id, record.Size{}
}

// Taken reports whether a baseline belongs to a case that was looked up.
func (f *Finder) Taken(key record.Key) bool { return f.taken[[2]string{key.ID, key.Metric}] }

// Found is a case's baseline, or why it has none.
type Found struct {
	result.Stored
	ID string // that the baseline is stored under
	// Doubt is set where a baseline does not say which of several runs it is for.
	Doubt string
}

// The fits of a baseline to a case, best first.
const (
	exactly   = iota
	elsewhere // in other circumstances
	unsaid    // the baseline does not say what was run
	unfit
)

func fit(stored result.Stored, e experiment) int {
	switch {
	case stored.Baseline == nil:
		return unfit
	case stored.Experiment == "":
		return unsaid
	case stored.Experiment == e.String():
		return exactly
	case parseExperiment(stored.Experiment).sameAs(e):
		return elsewhere
	}
	return unfit
}

// Find gives the baseline that fits a case best, and of those the newest.
func (f *Finder) Find(names *Names, name Name, key record.Key, size record.Size, kind record.Metric) (Found, error) {
	e, best, bestFit, own := name.experiment, Found{}, unfit, key
	stems := names.stems(e)
	for i, id := range f.candidates(key.ID, stems, size, e.variant != "") {
		key.ID = id
		stored, err := f.store.Lookup(key, kind)
		if err != nil {
			return Found{}, err
		}
		found, how := Found{Stored: stored, ID: id}, fit(stored, e)
		stem := strings.TrimSuffix(id, record.CaseID("", "", size))
		if how == unsaid && i > 0 && !slices.Contains(stems, stem) {
			how = unfit // it is another row's
		}
		if how == unsaid || how == elsewhere {
			if found, err = f.settle(names, e, stem, size, key, found); err != nil {
				return Found{}, err
			} else if found.Baseline == nil {
				how = unfit
			}
		}
		if how == unfit && found.Baseline != nil {
			found = Found{Stored: result.Stored{Missing: fmt.Sprintf(
				"the baseline of %s is for %s, and this run is %s; refresh the baseline if that is meant", id, stored.Experiment, e)}}
		}
		if how != unfit {
			f.taken[[2]string{id, key.Metric}] = true
		}
		// Of two ids that were stored together, the longer says more.
		newer := how == bestFit && how != unfit && cmp.Or(found.Baseline.Time.Compare(best.Baseline.Time), len(id)-len(best.ID)) > 0
		if i == 0 || how < bestFit || newer || bestFit == unfit && found.Doubt != "" {
			best, bestFit = found, how
		}
	}
	if best.Baseline != nil || e.test != "gobench" || kind.Standard() || f.ids[own.ID] {
		return best, nil
	}
	released, err := f.hasReleased(names, own)
	if released {
		best.Doubt = "the baselines were stored by a version that did not read " + own.ID + "; refresh them"
		best.Missing = best.Doubt
	}
	return best, err
}

// hasReleased reports whether the first release stored a log's baselines. It
// passed over a Go benchmark whose only figure has a unit of its own.
func (f *Finder) hasReleased(names *Names, key record.Key) (bool, error) {
	for _, e := range names.order {
		if key.ID, key.Metric = names.stems(e)[0], record.Latency; f.ids[key.ID] {
			stored, err := f.store.Lookup(key, record.Metric{})
			return stored.Baseline != nil && stored.Experiment == "", err
		}
	}
	return false, nil
}

// candidates lists the ids that a case's baseline may have, its own first.
func (f *Finder) candidates(own string, stems []string, size record.Size, hasSettings bool) []string {
	ids := []string{own}
	for _, stem := range stems {
		id := record.CaseID(stem, "", size)
		if f.ids[id] && id != own {
			ids = append(ids, id)
		}
		for _, longer := range f.under[id] {
			if hasSettings && longer != own && len(ids) < mostCandidates {
				ids = append(ids, longer)
			}
		}
	}
	return ids
}

// mostCandidates bounds the lookups for one case of a log with very many variants.
const mostCandidates = 64

// heirs holds what is needed to share out baselines that fit several runs.
type heirs struct {
	byStem map[string][]experiment
	stored map[experiment]int // by test and variant: how many of its cases have some baseline
}

func (f *Finder) heirsOf(names *Names) *heirs {
	if names.heirs == nil {
		names.heirs = &heirs{map[string][]experiment{}, map[experiment]int{}}
		for _, e := range names.order {
			for _, stem := range names.stems(e) {
				names.heirs.byStem[stem] = append(names.heirs.byStem[stem], e)
				if slices.ContainsFunc(names.lines[e], func(l Line) bool { return f.ids[record.CaseID(stem, "", l.Size)] }) {
					names.heirs.stored[experiment{test: e.test, variant: e.variant}]++
				}
			}
		}
	}
	return names.heirs
}

// settle decides a baseline that may fit other runs of the log as well.
func (f *Finder) settle(names *Names, e experiment, stem string, size record.Size, key record.Key, found Found) (Found, error) {
	h := f.heirsOf(names)
	rivals := slices.DeleteFunc(slices.Clone(h.byStem[stem]), func(rival experiment) bool {
		own := names.stems(rival)[0]
		return fit(found.Stored, rival) == unfit || !slices.ContainsFunc(names.lines[rival], func(l Line) bool { return l.Size == size }) ||
			found.Experiment == "" && rival != e && own != stem && f.ids[record.CaseID(own, "", size)]
	})
	if len(rivals) < 2 || !slices.Contains(rivals, e) {
		return found, nil
	}
	alike := func(a, b experiment) bool {
		return a.test == b.test && a.row == b.row && names.kind(a, a.variant) == names.kind(b, b.variant)
	}
	if !slices.ContainsFunc(rivals, func(r experiment) bool { return !alike(r, e) }) {
		return found, nil
	}
	// The first release pooled only the runs that it gave one id.
	if found.Experiment == "" && !slices.ContainsFunc(rivals, func(r experiment) bool { return names.stems(r)[0] != names.stems(e)[0] }) {
		pooled, err := f.pooled(stem, key, found.Samples)
		if own := names.share(found.Samples, rivals, e, size); err != nil || pooled && own != nil {
			found.Samples, found.Runs = own, nil
			return found, err
		}
	}
	// The run that it is for most likely says the same, has the most other
	// baselines, has the usual settings, or comes first.
	stored := parseExperiment(found.Experiment).variant
	differs := func(r experiment) int {
		if found.Experiment != "" && names.kind(r, stored) == names.kind(r, r.variant) {
			return 0
		}
		return 1
	}
	heir := slices.MinFunc(rivals, func(a, b experiment) int {
		return cmp.Or(fit(found.Stored, a)-fit(found.Stored, b), differs(a)-differs(b),
			h.stored[experiment{test: b.test, variant: b.variant}]-h.stored[experiment{test: a.test, variant: a.variant}],
			a.unusual()-b.unusual())
	})
	switch {
	case differs(heir) == 0 && alike(e, heir):
		return found, nil
	case differs(heir) == 0:
		return Found{Stored: result.Stored{Missing: "this case has no baseline; that of " + found.ID + " is for " + heir.String()}}, nil
	case !alike(e, heir):
		found = Found{ID: found.ID}
	}
	found.Doubt = fmt.Sprintf("the baseline of %s does not say which of this log's %d runs it is for, and was taken for %s; refresh it",
		found.ID, len(rivals), heir)
	if found.Baseline == nil {
		found.Missing = found.Doubt
	}
	return found, nil
}

// pooledSpread is how far apart samples must be to be of different experiments.
const pooledSpread = 1.5

func farApart(samples []record.Sample) bool {
	byValue := func(a, b record.Sample) int { return cmp.Compare(a.Value, b.Value) }
	return len(samples) > 1 && slices.MaxFunc(samples, byValue).Value >= pooledSpread*slices.MinFunc(samples, byValue).Value
}

// pooled reports whether a baseline of the first release holds several
// experiments. Two that meet at one size may be far apart at others.
func (f *Finder) pooled(stem string, key record.Key, samples []record.Sample) (bool, error) {
	if _, known := f.apart[stem]; !known {
		sizes := 0
		for _, other := range f.sized[stem] {
			key.ID, key.Metric = other.ID, other.Metric
			stored, err := f.store.Lookup(key, record.Metric{})
			if err != nil {
				return false, err
			} else if stored.Experiment == "" && farApart(stored.Samples) {
				sizes++
			}
		}
		f.apart[stem] = sizes > 0 && 4*sizes >= len(f.sized[stem]) // a few may be noise
	}
	return f.apart[stem] || farApart(samples), nil
}

// share gives one experiment's samples from a baseline of the first release,
// which pooled the runs of a log in their order. It gives nil if the baseline
// does not look like that.
func (n *Names) share(samples []record.Sample, rivals []experiment, e experiment, size record.Size) (own []record.Sample) {
	type turn struct {
		place int
		own   bool
	}
	var turns []turn
	for _, rival := range rivals {
		for _, l := range n.lines[rival] {
			if l.Size == size {
				turns = append(turns, turn{l.place, rival == e})
			}
		}
	}
	if len(samples) == 0 || len(samples)%len(turns) != 0 || samples[0].At != samples[len(samples)-1].At {
		return nil
	}
	slices.SortFunc(turns, func(a, b turn) int { return a.place - b.place })
	for i, s := range samples {
		if turns[i%len(turns)].own {
			own = append(own, s)
		}
	}
	return own
}

// openEnded lists the tests whose programs print nothing after their last row,
// so that even one row may be the start of a sweep.
var openEnded = []string{"osu", "imb", "fi_pingpong", "fabtests", "ucc_", "nixlbench"}

// A Gap is a size and metric that has a baseline and no result.
type Gap struct {
	Size   record.Size
	Metric string
}

// Beyond lists the baselines past the end of a sweep, if the case is that end.
// Sizes that an older baseline had, and a later refresh left out, do not count.
func (f *Finder) Beyond(names *Names, name Name, at Line, key record.Key, found Found) (gaps []Gap, err error) {
	stem, size := cutSize(found.ID)
	if found.Baseline == nil || !size.Known() || size != at.Size {
		return nil, nil
	}
	sweeps := slices.ContainsFunc(openEnded, func(test string) bool { return strings.HasPrefix(name.experiment.test, test) })
	sizes := map[int]record.Size{}
	for _, l := range names.lines[name.experiment] {
		if at.Instance != "" && l.Instance != at.Instance {
			continue
		} else if l.Size.Int64() > size.Int64() {
			return nil, nil
		}
		first, seen := sizes[l.output]
		sweeps, sizes[l.output] = sweeps || seen && first != l.Size, l.Size
	}
	for _, other := range f.sized[stem] {
		_, larger := cutSize(other.ID)
		if !sweeps || larger.Int64() <= size.Int64() || other.Params != key.Params || other.Class != key.Class || other.Placement != key.Placement {
			continue
		}
		stored, err := f.store.Lookup(other, record.Metric{})
		if err != nil {
			return nil, err
		}
		if fit(stored, name.experiment) != unfit && !stored.Baseline.Time.Before(found.Baseline.Time) {
			gaps, f.taken[[2]string{other.ID, other.Metric}] = append(gaps, Gap{larger, other.Metric}), true
		}
	}
	return gaps, nil
}
