package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/baselines"
)

// whyMissing says why a key has no baseline, and gives the command that makes
// one.
func (s *Set) whyMissing(key baselines.Key) (string, error) {
	cause, reason, err := s.cause(key)
	command := slices.Concat([]string{"wiregauge", "baseline", "refresh"}, s.RefreshArgs, []string{"--reason", reason})
	where := ""
	if s.src.PullRequest != "" {
		where = " on a machine of this class, outside a pull-request build"
		if s.src.Target != "" {
			where = " on a machine of this class, with " + s.src.Target + " checked out"
		}
	}
	return fmt.Sprintf("%s; run%s: %s", cause, where, shellquote.Join(command...)), err
}

// cause explains the nearest miss, and words a reason for the refresh.
func (s *Set) cause(key baselines.Key) (cause, reason string, err error) {
	if !s.ledger.Store.Exists() {
		return "there is no baseline store at " + s.ledger.Path, "first baseline", nil
	}
	near, err := s.nearest(key)
	switch {
	case err != nil:
		return "", "", err
	case near.Entry == nil && len(s.known) == 0:
		return s.ledger.Path + " holds no baselines", "first baseline", nil
	case near.Entry == nil:
		return "this case has no baseline", "new case", nil
	case near.Class != key.Class:
		return fmt.Sprintf("machine class %s is new: the case has a baseline for %s", key.Class, near.Class), "new machine class", nil
	case near.Metric != key.Metric:
		return fmt.Sprintf("the case has a baseline for %s, and none for %s", near.Metric, key.Metric), "new metric", nil
	case near.Placement != key.Placement:
		return fmt.Sprintf("the baseline is for placement %s, and this run's is %s", near.Placement, key.Placement), "new placement", nil
	case near.Key == key:
		return fmt.Sprintf("the target branch %s has no baseline, and that of %s does not stand in for it", s.src.Target, near.Entry.Branch),
			"first baseline of " + s.src.Target, nil
	}
	changed := Changed(near.Key, key)
	return fmt.Sprintf("%s changed since baseline version %d", changed, near.Entry.Version), "measured in a new way", nil
}

// Changed names what makes two keys of one case incomparable, or gives "".
func Changed(old, now baselines.Key) string {
	var changed []string
	if old.Params != now.Params {
		changed = append(changed, "the test's parameters")
	}
	if old.Method != now.Method {
		changed = append(changed, fmt.Sprintf("the engine's method (version %d to %d)", old.Method, now.Method))
	}
	if old.ProbeVersion != now.ProbeVersion {
		changed = append(changed, fmt.Sprintf("the reference probe (version %d to %d)", old.ProbeVersion, now.ProbeVersion))
	}
	return strings.Join(changed, " and ")
}

// nearest gives the baseline of the same case, on any branch, whose key
// differs least.
func (s *Set) nearest(key baselines.Key) (near baselines.Summary, err error) {
	known, err := s.knownKeys()
	if err != nil {
		return near, err
	}
	first, _ := slices.BinarySearchFunc(known, key.ID, func(k baselines.Key, id string) int { return cmp.Compare(k.ID, id) })
	for _, other := range known[first:] {
		if other.ID != key.ID {
			break
		}
		found, err := s.ledger.newest(s.ctx, other, true, func(baselines.Summary, int) (take, more bool) { return true, false })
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

func distance(a, b baselines.Key) int {
	switch {
	case a.Class != b.Class:
		return 4
	case a.Metric != b.Metric:
		return 3
	case a.Placement != b.Placement:
		return 2
	case a != b:
		return 1
	}
	return 0
}
