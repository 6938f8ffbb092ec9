package explain

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// countExactly has the engine count a case that was timed, and adds the counts that
// changed to the case. Where it cannot, or not in a third of the case's time, it adds none.
func (s *study) countExactly(ctx context.Context) {
	target := s.target.Counting()
	if target == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Until(s.turnEnds)/3)
	defer cancel()
	var sites [2]*record.Sites
	values := [2]map[string][]float64{{}, {}}
	var both sync.WaitGroup
	for side, build := range s.builds {
		both.Go(func() {
			for range judge.CountedLaunches {
				inspection, failure := target.Inspect(ctx, build, measure.Hook{})
				for _, r := range inspection.Records {
					if failure != nil || r.Status != record.Measured {
						return
					}
					if values[side][r.Metric] = append(values[side][r.Metric], r.Value); r.Launch != nil {
						sites[side] = sites[side].OrFewer(r.Launch.Sites)
					}
				}
			}
		})
	}
	both.Wait()
	for _, metric := range catalog.Counts() {
		tally := judge.Tally{Metric: record.NewMetric(metric, record.Count, record.Lower), Counted: true, Base: values[base][metric], Candidate: values[candidate][metric]}
		if count, changed := tally.Change(); changed {
			count.Sources = sources(s.symbols, s.edits, metric, result.Sites{Base: sites[base], Candidate: sites[candidate]})
			if calls := risenCalls(count.Sources); len(calls) > 0 {
				s.exactCalls = calls // these get a line of the explanation, with their time
			} else {
				s.c.Counts = append(s.c.Counts, count)
			}
		}
	}
}

// risenCalls gives the system calls that are made more often, the largest rise first.
func risenCalls(sources []result.CountSource) (calls []result.Syscall) {
	for _, s := range sources {
		if s.Syscall == "" || s.Base == nil {
			continue
		}
		i := slices.IndexFunc(calls, func(call result.Syscall) bool { return call.Name == s.Syscall })
		if i < 0 {
			i, calls = len(calls), append(calls, result.Syscall{Name: s.Syscall, Within: s.Name, Callers: result.Callers{Caller: s.Caller}})
		}
		calls[i].Base, calls[i].Candidate = calls[i].Base+*s.Base, calls[i].Candidate+s.Value
	}
	slices.SortStableFunc(calls, func(a, b result.Syscall) int { return cmp.Compare(b.Candidate-b.Base, a.Candidate-a.Base) })
	return slices.DeleteFunc(calls, func(call result.Syscall) bool { return call.Candidate <= call.Base })
}
