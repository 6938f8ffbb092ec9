package fabric

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

// logEvery spaces the lines of progress.
const logEvery = 5 * time.Second

// rounds gives the flows that run at once: each round of the plan on every
// adapter, and then the same reversed.
func (c *check) rounds(test Test) iter.Seq[[]flow.Flow] {
	return func(yield func([]flow.Flow) bool) {
		for round := range c.Plan.Rounds(len(test.Links.Adapters)) {
			for _, flows := range c.directions(test, round) {
				// Only a cap below the number of adapters still cuts a round here.
				for part := range slices.Chunk(flows, cmp.Or(c.Plan.options.MaxPairs, len(flows))) {
					if !yield(part) {
						return
					}
				}
			}
		}
	}
}

func (c *check) directions(test Test, round pattern.Round) [][]flow.Flow {
	var planned, reversed []flow.Flow
	for _, pair := range round {
		for adapter := range test.Links.Adapters {
			f := flow.Flow{From: pair.Client, To: pair.Server, Adapter: adapter}
			if test.pulls() {
				f = f.Reversed()
			}
			planned, reversed = append(planned, f), append(reversed, f.Reversed())
		}
	}
	if c.OneWay || test.Bidirectional {
		return [][]flow.Flow{planned}
	}
	return [][]flow.Flow{planned, reversed}
}

// measure runs a test's rounds. With an error, it gives those that finished.
func (c *check) measure(ctx context.Context, test Test) ([]flow.Reading, error) {
	total := 0
	for range c.rounds(test) {
		total++
	}
	fmt.Fprintf(c.Log, "%s: %d rounds of %v\n", test.id(), total, test.Duration)
	var all []flow.Reading
	hung := make(timeouts)
	round, logged := roundID{Test: test.id()}, time.Now()
	for flows := range c.rounds(test) {
		round.Number++
		readings, err := c.measureRound(ctx, test, round, flows, hung)
		if err != nil {
			return all, fmt.Errorf("%w, in round %d of %d of %s", err, round.Number, total, round.Test)
		}
		all = append(all, readings...)
		if time.Since(logged) > logEvery {
			fmt.Fprintf(c.Log, "%s: round %d of %d is done\n", round.Test, round.Number, total)
			logged = time.Now()
		}
	}
	return all, nil
}

// measureRound runs what the journal lacks of a round. That includes the flows
// that failed before, since their host may be back.
func (c *check) measureRound(ctx context.Context, test Test, round roundID, flows []flow.Flow, hung timeouts) ([]flow.Reading, error) {
	earlier, readings := c.journal.take(round), flow.Together(flows)
	var due []flow.Flow
	var places []int
	for i, f := range flows {
		if len(earlier) == len(flows) && earlier[i].Flow == f && earlier[i].Final() {
			readings[i] = earlier[i]
		} else if end, given := hung.givenUp(f); given {
			readings[i].Failure = &flow.Failure{
				Cause: fmt.Sprintf("not run: %s timed out %d times in a row", c.Plan.Hosts[end.Host], maxTimeouts), NotRun: true,
			}
		} else {
			due, places = append(due, f), append(places, i)
		}
	}
	if len(due) == 0 {
		return readings, context.Cause(ctx)
	}
	fresh, err := c.fleet.measure(ctx, test, due)
	if err != nil {
		return nil, err
	}
	hung.note(fresh)
	for n, i := range places {
		readings[i] = fresh[n]
	}
	return readings, c.journal.add(journalEntry{roundID: round, Readings: readings})
}

// timeouts counts how often in a row each end has timed out. A host whose agent
// answers while its traffic hangs would otherwise cost every round a time-out.
// An end that has neither worked nor been blamed is absent.
type timeouts map[flow.End]int

const maxTimeouts = 3

// note counts a time-out only against an end whose peer is known to work, or a
// healthy host would be given up for meeting three hosts of one dead switch.
func (t timeouts) note(readings []flow.Reading) {
	var blamed, working []flow.End
	for _, r := range readings {
		ends := r.Ends()
		for i, end := range ends {
			if r.Failure == nil {
				working = append(working, end)
			} else if times, known := t[ends[1-i]]; r.Failure.TimedOut && known && times == 0 {
				blamed = append(blamed, end)
			}
		}
	}
	for _, end := range blamed {
		t[end]++
	}
	for _, end := range working {
		t[end] = 0
	}
}

func (t timeouts) givenUp(f flow.Flow) (flow.End, bool) {
	for _, end := range f.Ends() {
		if t[end] >= maxTimeouts {
			return end, true
		}
	}
	return flow.End{}, false
}
