package bisect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// compareFunc measures one commit against another, on fresh launches each
// time. With a threshold of 0 the suite's holds. A commit that cannot be built
// or run gives an *Unmeasured.
type compareFunc func(ctx context.Context, base, candidate source.Commit, threshold float64) (*result.Case, error)

// state is what is known about a commit.
type state string

const (
	untried state = ""
	fast    state = "good"
	slow    state = "bad"
	skipped state = "skipped"
)

type search struct {
	repo    *source.Repo
	compare compareFunc
	log     io.Writer
}

// run searches a line of commits, whose ends it has yet to compare.
func (s *search) run(ctx context.Context, line []source.Commit, threshold float64) (*Answer, error) {
	answer := &Answer{good: line[0], bad: line[len(line)-1]}
	var err error
	if answer.total, err = s.compare(ctx, answer.good, answer.bad, threshold); err != nil || !worse(answer.total) {
		return answer, err
	}
	fmt.Fprintf(s.log, "%s: %s; %d commits to search\n", name(answer.total), figures(answer.total), len(line)-1)

	// A commit is bad if it has half of the slowdown, so one that has a third
	// stands well clear of that line, even where two commits share the blame.
	half, enough := answer.total.Threshold, answer.total.Threshold
	// A rise from zero has no half: the first commit that leaves zero is bad.
	if total := answer.total.Change; total != nil {
		half, enough = *total/2, min(enough, *total/3)
	}
	states := make([]state, len(line))
	states[0], states[len(line)-1] = fast, slow
	for attempt := 1; ; attempt++ {
		last, first, err := s.narrow(ctx, line, states, half)
		if err != nil {
			return nil, err
		}
		answer.before, answer.suspects = line[last], line[last+1:first+1]
		fmt.Fprintf(s.log, "confirming %s against %s\n", words.ShortID(line[first].ID), words.ShortID(line[last].ID))
		if answer.step, err = s.compare(ctx, line[last], line[first], enough); err != nil {
			return nil, err
		}
		if worse(answer.step) {
			return s.intoMerge(ctx, answer, enough)
		}
		if attempt == 2 {
			return answer, nil
		}
		// One wrong step leads here, to a boundary that it is one side of.
		fmt.Fprintf(s.log, "not confirmed: %s; measuring both again\n", figures(answer.step))
		states[last], states[first] = untried, untried
		states[0], states[len(line)-1] = fast, slow
	}
}

// narrow measures until only skipped commits lie between the last good commit
// and the first bad one, and gives the places of those two.
func (s *search) narrow(ctx context.Context, line []source.Commit, states []state, threshold float64) (last, first int, err error) {
	for {
		first = slices.Index(states, slow)
		for last = first; states[last] != fast; {
			last--
		}
		var open []int
		for i := last + 1; i < first; i++ {
			if states[i] == untried {
				open = append(open, i)
			}
		}
		if len(open) == 0 {
			return last, first, nil
		}
		next := open[len(open)/2]
		if states[next], err = s.try(ctx, line[0], line[next], threshold); err != nil {
			return 0, 0, err
		}
	}
}

// try measures one commit against the good one.
func (s *search) try(ctx context.Context, good, commit source.Commit, threshold float64) (state, error) {
	c, err := s.compare(ctx, good, commit, threshold)
	var found state
	var why string
	switch {
	case errors.As(err, new(*Unmeasured)):
		found, why = skipped, err.Error()
	case err != nil:
		return untried, err
	case worse(c):
		found, why = slow, figures(c)
	case !inDoubt(c):
		found, why = fast, figures(c)
	default:
		// The likelier side will do, since the culprit has to be confirmed.
		found, why = fast, figures(c)+", still in doubt"
		if change, measured := slowdown(c); !measured {
			found, why = skipped, figures(c)
		} else if change >= threshold {
			found = slow
		}
	}
	fmt.Fprintf(s.log, "%-7s %s: %s\n", found, title(commit), why)
	return found, nil
}

// intoMerge looks for the culprit in the branches that a slower merge brought
// in. Each is measured from where it forked: its commits lack what the main
// line has gained since, so they cannot be compared with good. If none is slower
// alone, the merge itself is to blame.
func (s *search) intoMerge(ctx context.Context, answer *Answer, threshold float64) (*Answer, error) {
	if !answer.Found() {
		return answer, nil
	}
	merge := answer.suspects[0]
	for _, tip := range merge.Parents {
		fork := s.repo.MergeBase(ctx, answer.before.ID, tip)
		if fork == tip {
			continue
		}
		inner, err := s.searchBranch(ctx, fork, tip, threshold)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			answer.notes = append(answer.notes, fmt.Sprintf("the merged branch at %s was not searched: %v", words.ShortID(tip), err))
		case !worse(inner.total):
			answer.notes = append(answer.notes, fmt.Sprintf("the merged branch at %s was not found slower by itself: %s", words.ShortID(tip), figures(inner.total)))
		case !worse(inner.step):
			answer.notes = append(answer.notes, fmt.Sprintf("the merged branch at %s is slower, but no one commit of it was confirmed", words.ShortID(tip)))
		default:
			answer.before, answer.suspects, answer.step = inner.before, inner.suspects, inner.step
			answer.notes = slices.Concat(inner.notes, []string{"it came in with " + title(merge)})
			return answer, nil
		}
	}
	return answer, nil
}

func (s *search) searchBranch(ctx context.Context, fork, tip string, threshold float64) (*Answer, error) {
	if fork == "" {
		return nil, errors.New("it shares no history with the main line")
	}
	fmt.Fprintf(s.log, "it is a merge; searching the branch from %s to %s\n", words.ShortID(fork), words.ShortID(tip))
	line, err := lineBetween(ctx, s.repo, fork, tip)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, line, threshold)
}

func worse(c *result.Case) bool { return c != nil && c.Verdict == result.Regression }

// inDoubt reports whether more time could settle a comparison.
func inDoubt(c *result.Case) bool {
	return c.Verdict == result.Inconclusive && !c.Cause.Is(cause.CountVaries) || c.TooFew
}

// slowdown gives a case's change, which is infinite for a move away from zero.
func slowdown(c *result.Case) (change float64, measured bool) {
	switch {
	case c.Change != nil:
		return *c.Change, true
	case len(c.ReferenceSamples) == 0 || c.Verdict == result.Error || c.Verdict == result.Corrupt:
		return 0, false
	case c.Value == c.Reference:
		return 0, true
	case c.Value > c.Reference == c.Kind().Higher():
		return math.Inf(-1), true
	}
	return math.Inf(1), true
}
