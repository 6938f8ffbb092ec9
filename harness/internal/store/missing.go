package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
)

// The reasons for a refresh that only adds to the store.
const (
	newCase   = "new case"
	newMetric = "new metric"
)

// whyMissing says why a key has no baseline, and how to make one.
func (b *Baselines) whyMissing(key record.Key) (why string, isNew bool, err error) {
	cause, reason, err := b.cause(key)
	return b.advise(cause, reason), reason == newCase || reason == newMetric, err
}

// advise adds to a cause the command that makes a baseline.
func (b *Baselines) advise(cause, reason string) string {
	command := slices.Concat([]string{"wiregauge", "baseline", "refresh"}, b.RefreshArgs, []string{"--reason", reason})
	where := ""
	if b.src.PullRequest != "" {
		where = " on a machine of this class, outside a pull-request build"
		if b.src.Target != "" {
			where = " on a machine of this class, with " + b.src.Target + " checked out"
		}
	}
	return fmt.Sprintf("%s; run%s: %s", cause, where, shellquote.Join(command...))
}

// cause explains the nearest miss, and words a reason for the refresh.
func (b *Baselines) cause(key record.Key) (cause, reason string, err error) {
	if !b.ledger.Store.Exists() {
		return "there is no baseline store at " + b.ledger.Path, "first baseline", nil
	}
	near, err := b.nearest(key)
	known, _ := b.known() // nearest has met any error
	switch {
	case err != nil:
		return "", "", err
	case near.Entry == nil && len(known) == 0:
		return b.ledger.Path + " holds no baselines", "first baseline", nil
	case near.Entry == nil:
		return "this case has no baseline", newCase, nil
	case near.Class != key.Class && near.Metric == key.Metric:
		return fmt.Sprintf("machine class %s is new: the case has a baseline for %s", key.Class, near.Class), "new machine class", nil
	case near.Metric != key.Metric:
		return fmt.Sprintf("the case has a baseline for %s, and none for %s", near.Metric, key.Metric), newMetric, nil
	case near.Placement != key.Placement:
		return fmt.Sprintf("the baseline is for placement %s, and this run's is %s", near.Placement, key.Placement), "new placement", nil
	case near.Key == key:
		return fmt.Sprintf("the target branch %s has no baseline, and that of %s does not stand in for it", b.src.Target, near.Entry.Branch),
			"first baseline of " + b.src.Target, nil
	}
	changed := KeyChange(near.Key, key)
	return fmt.Sprintf("%s changed since baseline version %d", changed, near.Entry.Version), "measured in a new way", nil
}

// nearest gives the baseline of the same case, on any branch, whose key
// differs least.
func (b *Baselines) nearest(key record.Key) (near baselines.Summary, err error) {
	keys, err := b.keysOf(key.ID)
	if err != nil {
		return near, err
	}
	for _, other := range keys {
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
