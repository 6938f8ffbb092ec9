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
// changed to the case. It takes at most half of the case's time.
func (s *study) countExactly(ctx context.Context) {
	target := s.target.Counting()
	if target == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Until(s.turnEnds)/2)
	defer cancel()
	var sites [2]*record.Sites
	var tallies []*judge.Tally
	for _, metric := range catalog.Counts() {
		tallies = append(tallies, &judge.Tally{Metric: record.NewMetric(metric, record.Count, record.Lower), Counted: true})
	}
	for slices.ContainsFunc(tallies, func(t *judge.Tally) bool { return !t.Settled() }) {
		var counts [2]map[string]float64
		var both sync.WaitGroup
		for side, build := range s.builds {
			both.Go(func() { counts[side] = countOnce(ctx, target, build, &sites[side]) })
		}
		if both.Wait(); counts[base] == nil || counts[candidate] == nil {
			break
		}
		for _, t := range tallies {
			t.Base, t.Candidate = append(t.Base, counts[base][t.Metric.Name]), append(t.Candidate, counts[candidate][t.Metric.Name])
		}
	}
	for _, tally := range tallies {
		if count, changed := tally.Change(); changed {
			count.Sources = sources(s.symbols, s.edits, count.Metric, result.Sites{Base: sites[base], Candidate: sites[candidate]})
			if calls := risenCalls(count.Sources); len(calls) > 0 {
				s.exactCalls = calls // these get a line of the explanation, with their time
			} else if !s.shownAlready(count.Metric) {
				s.c.Counts = append(s.c.Counts, count)
			}
		}
	}
}

// countOnce gives the counts of one launch by their metric, or nil if it gave none.
func countOnce(ctx context.Context, target *measure.Target, build measure.Build, sites **record.Sites) map[string]float64 {
	inspection, failure := target.Inspect(ctx, build, measure.Hook{})
	counts := make(map[string]float64)
	for _, r := range inspection.Records {
		if r.Status == record.Measured {
			counts[r.Metric] = r.Value
		}
		if r.Launch != nil {
			*sites = (*sites).OrFewer(r.Launch.Sites)
		}
	}
	if failure != nil || len(counts) < len(catalog.Counts()) {
		return nil
	}
	return counts
}

// shownAlready reports whether the suite counts the case too, and found this count changed.
func (s *study) shownAlready(metric string) bool {
	return slices.ContainsFunc(s.run.Cases, func(c result.Case) bool {
		return c.ID == s.c.ID && c.Instance == s.c.Instance && slices.ContainsFunc(c.Counts, func(count result.CountChange) bool { return count.Metric == metric })
	})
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
