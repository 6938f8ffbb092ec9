package compare

import (
	"cmp"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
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
// not say which of a function's calls were such. But a rise that is too large for
// the slowdown must hold some, and so it gets only what the others leave over.
// If that is next to nothing, it was only waiting.
func (c *comparer) apportion(found Comparison, work, waiting []rise) (causes, symptoms []rise) {
	// A lock and its unlock are one addition, and are too large or not together.
	byOwner := make(map[symbols.Function]float64)
	var total float64
	for _, r := range work {
		byOwner[r.owner()] += r.rise()
		total += r.rise()
	}
	limit := oversize * max(found.Slowdown, c.slowdown)
	var fitting, oversized []claim
	ask := func(seconds float64, part *result.Part, tooLarge bool) {
		if part.AtMost = tooLarge; tooLarge {
			oversized = append(oversized, claim{seconds, part})
		} else {
			fitting = append(fitting, claim{seconds, part})
		}
	}
	for i, r := range work {
		inPoll := slices.ContainsFunc(r.site, func(f symbols.Frame) bool { return pollingName.MatchString(f.Name) })
		ask(r.rise(), &work[i].part, byOwner[r.owner()] > limit || total > limit && inPoll && c.hasPeer())
	}
	for i, counter := range found.Counters {
		if seconds := counter.Candidate - counter.Base; counter.Rose && !counter.Waiting && c.unsampled(counter) {
			ask(seconds, &found.Counters[i].Part, seconds > limit)
		}
	}
	grant(oversized, grant(fitting, found.Slowdown))

	for _, r := range work {
		if r.part.AtMost && c.hasPeer() && (r.part.Accounts < found.Slowdown/20 || !c.isNew(r) && !c.Changed(r.owner())) {
			r.part = result.Part{}
			waiting = append(waiting, r)
		} else {
			causes = append(causes, r)
		}
	}
	slices.SortStableFunc(causes, func(a, b rise) int { return cmp.Compare(b.part.Accounts, a.part.Accounts) })
	return causes, waiting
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
