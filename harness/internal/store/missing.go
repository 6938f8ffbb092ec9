package store

import (
	"cmp"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
)

// whyNone says why a key has no baseline, by the nearest that there is.
func (b *Baselines) whyNone(key record.Key) (cause.Cause, error) {
	near, err := b.nearest(key)
	kind := cause.KeyChanged
	switch {
	case !b.ledger.Store.Exists():
		kind = cause.NoStore
	case len(b.known) == 0:
		kind = cause.EmptyStore
	case near.Entry == nil:
		kind = cause.NewCase
	case near.Metric != key.Metric:
		kind = cause.NewMetric
	case withoutCPU(near.Key).Class != withoutCPU(key).Class:
		kind = cause.NewClass
	case near.Class != key.Class:
		kind = cause.OtherCPU
	case near.Placement != key.Placement:
		kind = cause.NewPlacement
	case near.Key == key:
		kind = cause.NoneOnTarget
	}
	return b.lack(kind, key, near), err
}

// lack gives a cause with what it takes to say how the baseline could be made.
func (b *Baselines) lack(kind cause.Kind, key record.Key, near baselines.Summary) cause.Cause {
	s := &cause.Store{
		Path: b.ledger.Path, Wanted: key, Nearest: near.Key,
		Refresh: b.RefreshArgs, PullRequest: b.src.PullRequest != "", Target: b.src.Target,
	}
	if near.Entry != nil {
		s.Version, s.Branch, s.Metric = near.Entry.Version, near.Entry.Branch, near.Kind()
	}
	return cause.Cause{Kind: kind, Store: s}
}

// nearest gives the baseline of the same case, on any branch, whose key
// differs least.
func (b *Baselines) nearest(key record.Key) (near baselines.Summary, err error) {
	for _, other := range b.keysOf(key.ID) {
		found, err := b.ledger.Baselines(b.ctx, other, func(baselines.Summary) bool { return true })
		if err != nil {
			return near, err
		}
		if len(found) > 0 && (near.Entry == nil ||
			cmp.Or(distance(other, key)-distance(near.Key, key), near.Entry.Compare(found[0].Entry)) < 0) {
			near = found[0]
		}
	}
	return near, nil
}

func distance(a, b record.Key) int {
	switch {
	case a.Metric != b.Metric:
		return 4
	case a.Class != b.Class:
		return 3
	case a.Placement != b.Placement:
		return 2
	case a != b:
		return 1
	}
	return 0
}
