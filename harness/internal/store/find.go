package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// A baseline is stored under the label that its case had, and with its experiment.
// The label may have been another than today's, so a case looks under each that it
// could have had, and the experiment says whether what it finds there is its own.

// mostLabels bounds the lookups for one case of a log with very many variants.
const mostLabels = 64

// Log is the cases of one test's outputs, by each of their short labels.
type Log map[string][]result.Name

// Add enters a case that it does not have yet.
func (l Log) Add(name result.Name) {
	for _, label := range name.ShortLabels() {
		l[label] = append(l[label], name)
	}
}

// Find gives the baseline of a case in a log. The branch counts first, then how well
// the experiment fits, and then the age. The key's ID is the case's label.
func (b *Baselines) Find(name result.Name, log Log, key record.Key, kind record.Metric) (result.Stored, error) {
	var best match
	var own []string
	for _, label := range b.labelsOf(name) {
		labelled := key
		labelled.ID = label
		chosen, err := b.chooseByAnyName(labelled)
		if err != nil {
			return result.Stored{}, err
		}
		fit, doubt, err := b.fitFor(name, log, label, chosen)
		if err != nil {
			return result.Stored{}, err
		}
		if fit != result.Unfit || doubt.Is(cause.SeveralMatch, cause.SeveralPooled) {
			b.Claim(labelled)
		}
		next := match{chosen, fit, doubt}
		if (fit != result.Unfit || doubt.Is()) && (best.Entry == nil || next.before(best)) {
			best = next
		}
		if fit == result.Exactly {
			own = append(own, label)
		}
	}
	if best.doubt.Is() {
		return result.Stored{Lack: best.doubt}, nil
	}
	stored, err := b.load(key, kind, best.choice)
	stored.Labels = own
	return stored, err
}

// match is a baseline under one of a case's labels. One in doubt is never used, but
// still keeps that of a less suitable branch from standing in.
type match struct {
	choice
	experiment result.Fit
	doubt      cause.Cause
}

// before prefers, of two labels that were stored together, the longer, which says more.
func (m match) before(other match) bool {
	return cmp.Or(cmp.Compare(m.fit, other.fit), cmp.Compare(m.experiment, other.experiment),
		other.Entry.Time.Compare(m.Entry.Time), len(other.ID)-len(m.ID)) < 0
}

// IsOfAnother reports whether a label has a baseline for some other experiment.
func (b *Baselines) IsOfAnother(label string, e result.Experiment) bool {
	return slices.ContainsFunc(b.keysOf(label), func(key record.Key) bool {
		chosen, err := b.chooseOnce(key)
		return err != nil || chosen.Entry != nil && e.Fit(chosen.Experiment) == result.Unfit
	})
}

// Claim notes that some case of the run accounts for a baseline, as Find does.
func (b *Baselines) Claim(key record.Key) { b.claimed[[2]string{key.ID, key.Metric}] = true }

// Claimed reports whether a baseline is accounted for.
func (b *Baselines) Claimed(key record.Key) bool { return b.claimed[[2]string{key.ID, key.Metric}] }

// labelsOf lists the labels that a case's baseline may have, today's first.
func (b *Baselines) labelsOf(name result.Name) []string {
	labels := []string{name.Label}
	for _, short := range append(name.ShortLabels(), name.WithoutNumber()...) {
		others := []string{short}
		if name.Variant != "" {
			others = append(others, b.longer[short]...)
		}
		for _, label := range others {
			if label != name.Label && len(b.keysOf(label)) > 0 && len(labels) < mostLabels {
				labels = append(labels, label)
			}
		}
	}
	return labels
}

func byShortLabel(keys []record.Key) map[string][]string {
	longer := make(map[string][]string)
	for i, key := range keys {
		stem, size := result.SplitLabel(key.ID)
		if end := strings.LastIndexByte(stem, '/'); end > 0 && (i == 0 || keys[i-1].ID != key.ID) {
			short := record.CaseID(stem[:end], "", size)
			longer[short] = append(longer[short], key.ID)
		}
	}
	return longer
}

// fitFor says how well the baseline under some label fits a case. One that could as
// well be another run's is never guessed at: it is unfit, and doubt says why.
func (b *Baselines) fitFor(name result.Name, log Log, label string, chosen choice) (fit result.Fit, doubt cause.Cause, err error) {
	fit = name.FitUnder(label, chosen.Experiment)
	isOwn := label == name.Label
	if chosen.Entry == nil || fit == result.Unnamed && !isOwn && !slices.Contains(name.ShortLabels(), label) {
		return result.Unfit, doubt, nil
	}
	if fit <= result.OtherPlace {
		return fit, doubt, nil
	}
	rivals := b.rivals(name, log, label, chosen)
	taken := slices.ContainsFunc(rivals, func(rival result.Name) bool { return rival.FitUnder(label, chosen.Experiment) < fit })
	switch {
	case (fit == result.Unfit || taken) && !isOwn:
		return result.Unfit, doubt, nil
	case fit == result.Unfit || taken:
		doubt = b.lack(cause.OtherExperiment, chosen.Key, chosen.Summary)
		doubt.Names = []string{chosen.Experiment, name.Text()}
	case len(rivals) > 0:
		doubt = b.lack(cause.SeveralMatch, chosen.Key, chosen.Summary)
		doubt.Count = 1 + len(rivals)
	case fit == result.Unnamed:
		doubt, err = b.ifPooled(chosen)
	}
	if doubt.Is() {
		fit = result.Unfit
	}
	return fit, doubt, err
}

// rivals lists the log's other cases that a baseline could be for.
func (b *Baselines) rivals(name result.Name, log Log, label string, chosen choice) []result.Name {
	return slices.DeleteFunc(slices.Clone(log[label]), func(other result.Name) bool {
		if other.Label == name.Label || other.FitUnder(label, chosen.Experiment) == result.Unfit {
			return true
		}
		if chosen.Experiment == "" {
			return other.Label != label && b.hasOwn(other.Label, chosen)
		}
		return other.DiffersOnlyInPlace(name.Experiment)
	})
}

// hasOwn reports whether a label has a baseline from as suitable a branch as another's.
func (b *Baselines) hasOwn(label string, other choice) bool {
	key := other.Key
	key.ID = label
	own, err := b.chooseOnce(key)
	return err == nil && own.Entry != nil && own.fit <= other.fit
}

// pooledSpread is how far apart saved figures must be to be of different experiments.
const pooledSpread = 1.5

// ifPooled refuses an unnamed baseline of a saved log that holds several runs. One
// that a rename left unnamed is known to hold one.
func (b *Baselines) ifPooled(chosen choice) (cause.Cause, error) {
	if !chosen.FromLog() || chosen.Launches < 2 || len(b.ledger.formerNames(chosen.ID)) > 1 {
		return cause.Cause{}, nil
	}
	samples, err := b.ledger.Store.Samples(b.ctx, chosen.Summary)
	values := judge.Values(samples)
	if err != nil || slices.Max(values) <= pooledSpread*slices.Min(values) {
		return cause.Cause{}, err
	}
	return b.lack(cause.SeveralPooled, chosen.Key, chosen.Summary), nil
}
