package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// acceptedWaivers gives those that the suite accepts, and a warning for each other one.
func acceptedWaivers(all []result.Waiver, policy suite.Waivers) (accepted []result.Waiver, warnings []string) {
	for _, w := range all {
		var patterns []string
		for _, pattern := range w.Cases {
			ignored := fmt.Sprintf("commit %.12s waives %q, which is ignored: the suite says waivers: %s", w.Commit, pattern, policy)
			switch {
			case policy == suite.NoWaivers:
				warnings = append(warnings, ignored)
			case policy == suite.NamedWaivers && hasWildcard(pattern):
				warnings = append(warnings, ignored+", so name each case or test without a *")
			default:
				patterns = append(patterns, pattern)
			}
		}
		if w.Cases = patterns; patterns != nil {
			accepted = append(accepted, w)
		}
	}
	return accepted, warnings
}

func hasWildcard(pattern string) bool { return strings.Contains(pattern, "*") }

// waiver gives the waiver that covers a case, or nil.
func (ch *checker) waiver(id string) *result.Excuse {
	for _, w := range ch.Source.Waivers {
		if slices.ContainsFunc(w.Cases, func(pattern string) bool { return result.Matches(pattern, id) }) {
			return &result.Excuse{Kind: "waived", Author: w.Author, Reason: w.Reason, Commit: w.Commit}
		}
	}
	return nil
}

// excuse gives the waiver or the mute that covers a case, or nil.
func (ch *checker) excuse(id string) *result.Excuse {
	if waiver := ch.waiver(id); waiver != nil || ch.store == nil {
		return waiver
	}
	return ch.store.Mute(id)
}

// needsBaseline reports whether a case without a baseline is an error. A waiver
// may name a benchmark that was renamed, but no wildcard hides a wiped store.
func (ch *checker) needsBaseline(id string) bool {
	names := func(pattern string) bool { return !hasWildcard(pattern) && result.Matches(pattern, id) }
	return ch.RequireBaseline && !slices.ContainsFunc(ch.Source.Waivers, func(w result.Waiver) bool { return slices.ContainsFunc(w.Cases, names) })
}

func idleWaivers(run *result.Run) (warnings []string) {
	for _, w := range run.Source.Waivers {
		for _, pattern := range w.Cases {
			if !slices.ContainsFunc(run.Cases, func(c result.Case) bool { return result.Matches(pattern, c.ID) }) {
				warnings = append(warnings, fmt.Sprintf("commit %.12s waives %q, which names no case; check its spelling", w.Commit, pattern))
			}
		}
	}
	return warnings
}
