package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// oversize is how many times the slowdown a rise may be by noise alone.
const oversize = 1.5

// claim is a rise that asks for a part of the slowdown.
type claim struct {
	seconds float64
	part    *result.Part
}

// apportion shares the slowdown out among the work and the time that no sample
// shows. An end that waits polls for as long as it must, so whatever is added to
// its loop gains much time there, and only displaces other polling. Samples do
// not say which of a function's calls were such. But if the rises are too large
// for the slowdown, some were. Then a rise counts in full only if its stack shows
// it to be work, and the others share what is left.
func (c *comparer) apportion(found Comparison, work, waiting []rise) (causes, symptoms []rise) {
	// A lock and its unlock are one addition, and are too large or not together.
	byOwner := make(map[symbols.Function]float64)
	var total float64
	for _, r := range work {
		byOwner[r.owner()] += r.rise()
		total += r.rise()
	}
	limit := oversize * max(found.Slowdown, c.slowdown)
	displaces := total > limit && c.hasPeer()
	anyNew := slices.ContainsFunc(work, c.isNew)
	stretch := c.stretch()
	var sure, doubtful []claim
	ask := func(seconds float64, part *result.Part, inDoubt bool) {
		if part.AtMost = inDoubt; inDoubt {
			doubtful = append(doubtful, claim{seconds, part})
		} else {
			sure = append(sure, claim{seconds, part})
		}
	}
	for i, r := range work {
		mayPoll := len(r.site) == 1 || slices.ContainsFunc(r.site, func(f symbols.Frame) bool { return pollingName.MatchString(f.Name) })
		// Beside new code that is more than enough, the old claims nothing.
		if !displaces || !anyNew || c.isNew(r) {
			ask(stretch*r.rise(), &work[i].part, byOwner[r.owner()] > limit || displaces && mayPoll)
		}
	}
	for i, counter := range found.Counters {
		if seconds := counter.Candidate - counter.Base; counter.Rose && !counter.Waiting && c.unsampled(counter) {
			ask(seconds, &found.Counters[i].Part, seconds > limit && c.hasPeer())
		}
	}
	grant(doubtful, grant(sure, found.Slowdown))

	for _, r := range work {
		if displaces && r.part.Accounts == 0 {
			r.part = result.Part{}
			waiting = append(waiting, r)
		} else {
			causes = append(causes, r)
		}
	}
	slices.SortStableFunc(causes, func(a, b rise) int { return cmp.Compare(b.part.Accounts, a.part.Accounts) })
	return causes, waiting
}

// stretch gives how much of the benchmark's time a second of CPU time takes. It is
// more than one where other programs had turns, and the benchmark's clock ran on.
func (c *comparer) stretch() float64 {
	if !c.crowded {
		return 1
	}
	return max(1, stats.Median(c.series(func(l timed) float64 {
		ran := max(l.ran, math.SmallestNonzeroFloat32)
		return min(l.took*float64(l.threads), ran+l.queued) / ran
	}).candidate))
}

// grant meets claims in full or, if they ask for too much, in proportion. It
// gives what is left.
func grant(claims []claim, seconds float64) float64 {
	var asked float64
	for _, c := range claims {
		asked += c.seconds
	}
	for _, c := range claims {
		c.part.Accounts = c.seconds * min(1, seconds/asked)
	}
	return max(0, seconds-asked)
}
