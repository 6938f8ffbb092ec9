package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// names reports whether a waiver's pattern counts for a case. Where the suite
// refuses wildcards, a * stands only for itself, as in a Go benchmark's name.
func (ch *checker) names(pattern, id string) bool {
	switch {
	case ch.Suite.Waivers == suite.NoWaivers:
		return false
	case ch.Suite.Waivers == suite.NamedWaivers && hasWildcard(pattern):
		return pattern == id
	}
	return result.Matches(pattern, id)
}

func hasWildcard(pattern string) bool { return strings.Contains(pattern, "*") }

// waiversOf gives the waivers that name a case.
func (ch *checker) waiversOf(id string) []result.Waiver {
	return slices.DeleteFunc(slices.Clone(ch.Source.Waivers), func(w result.Waiver) bool { return !ch.isFor(w, id) })
}

func (ch *checker) isFor(w result.Waiver, id string) bool {
	return slices.ContainsFunc(w.Cases, func(pattern string) bool { return ch.names(pattern, id) })
}

func excuseOf(w result.Waiver) *result.Excuse {
	return &result.Excuse{Kind: "waived", Author: w.Author, Reason: w.Reason, Commit: w.Commit}
}

// excuse gives a judged case the waiver or the mute that covers it, if there is one.
func (ch *checker) excuse(c *result.Case) {
	waivers := ch.waiversOf(c.ID)
	if i := slices.IndexFunc(waivers, func(w result.Waiver) bool { return w.Covers(c) }); i >= 0 {
		c.Excuse = excuseOf(waivers[i])
		return
	}
	for _, w := range waivers {
		c.Evidence = append(c.Evidence, fmt.Sprintf("the waiver in commit %s covers only up to %s", words.ShortID(w.Commit), words.ExactPercent(w.Size())))
	}
	if ch.store != nil {
		c.Excuse = ch.store.Mute(c.ID)
	}
}

// removalWaiver gives the waiver that lets a case go missing, or nil. One with a
// size is about a slowdown alone.
func (ch *checker) removalWaiver(id string) *result.Excuse {
	for _, w := range ch.waiversOf(id) {
		if w.UpTo == 0 {
			return excuseOf(w)
		}
	}
	return nil
}

// waivesBaseline reports whether a waiver names a case, as it may one that was
// renamed. No wildcard hides a wiped store.
func (ch *checker) waivesBaseline(id string) bool {
	return slices.ContainsFunc(ch.waiversOf(id), func(w result.Waiver) bool {
		return slices.ContainsFunc(w.Cases, func(pattern string) bool {
			return pattern == id || !hasWildcard(pattern) && result.Matches(pattern, id)
		})
	})
}

// waiversInUse gives those that count for some case of the run.
func (ch *checker) waiversInUse(run *result.Run) []result.Waiver {
	return slices.DeleteFunc(slices.Clone(ch.Source.Waivers), func(w result.Waiver) bool {
		return !slices.ContainsFunc(run.Cases, func(c result.Case) bool { return ch.isFor(w, c.ID) })
	})
}

// idleWaivers gives a warning for each pattern that counts for no case.
func (ch *checker) idleWaivers(run *result.Run) (warnings []string) {
	for _, w := range ch.Source.Waivers {
		for _, pattern := range w.Cases {
			start := fmt.Sprintf("commit %s waives %q, which ", words.ShortID(w.Commit), pattern)
			switch {
			case slices.ContainsFunc(run.Cases, func(c result.Case) bool { return ch.names(pattern, c.ID) }):
			case ch.Suite.Waivers == suite.NoWaivers:
				warnings = append(warnings, start+"is ignored: the suite says waivers: off")
			case ch.Suite.Waivers == suite.NamedWaivers && hasWildcard(pattern):
				warnings = append(warnings, start+"is ignored: the suite has waivers: named, so name each case or test without a *")
			case ch.Filter == nil:
				warnings = append(warnings, start+"names no case; check its spelling")
			}
		}
	}
	return warnings
}
