package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// fewLaunches is the number below which a baseline may miss a machine's usual states.
const fewLaunches = 30

// Accept makes the chosen cases of an earlier run the baselines, worse or not:
// that is what the maintainer has decided. All instances of a chosen case go
// in, since they share its baseline.
func (w Writer) Accept(ctx context.Context, run *result.Run, chosen func(id string) bool) (*Update, error) {
	if err := w.NeedReason(); err != nil {
		return nil, err
	}
	part := Earlier(run, func(c result.Case) bool { return chosen(c.ID) })
	part.Stopped = "" // a case that was finished is whole even if the run was not
	if len(part.Cases) == 0 {
		var ids []string
		for _, c := range run.Cases {
			ids = append(ids, c.ID)
		}
		if len(ids) == 0 {
			return nil, errors.New("the run has no cases")
		}
		return nil, fmt.Errorf("no case of the run is chosen; it has %s", some(slices.Compact(ids)))
	}
	part.Cases = withoutUnsampled(part.Cases)
	u, err := w.plan(ctx, baselines.Accept, part)
	if err != nil {
		return u, err
	}
	var thin []string
	for _, m := range u.Cases {
		if len(m.Samples) < fewLaunches && m.Build == "" && m.Method != catalog.CountingMethod && !judge.Survey(m.Samples, m.Kind()).Constant {
			thin = append(thin, m.ID)
		}
	}
	if len(thin) > 0 {
		u.Warnings = append(u.Warnings, fmt.Sprintf("%s: fewer than %d launches make a weak baseline; a refresh measures for longer", some(thin), fewLaunches))
	}
	if len(u.displaced) > 0 {
		u.Warnings = append(u.Warnings, some(u.displaced)+": loses its baseline to a run with other settings and the same id; to undo this, run: "+Command(w.Path, "rollback"))
	}
	if left := failing(run, chosen); left != nil {
		u.Warnings = append(u.Warnings, "not accepted, and still failing: "+words.List(left, 10))
	}
	w.keepBuild(ctx, u, run, u.Entry)
	u.warnOfLostBuilds(run, u.Entry)
	_, err = w.append(ctx, u.Entry)
	return u, err
}

// withoutUnsampled drops the instances that have no samples where another of
// the same case has: one dead host does not spoil a fleet's figure.
func withoutUnsampled(cases []result.Case) []result.Case {
	sampled := make(map[result.Key]bool)
	for _, c := range cases {
		sampled[c.Key] = sampled[c.Key] || len(c.Samples) > 0 && !failed(c)
	}
	return slices.DeleteFunc(cases, func(c result.Case) bool {
		return len(c.Samples) == 0 && sampled[c.Key] && c.Verdict != result.Corrupt
	})
}

// failing lists the ids that fail in a run, and are not chosen.
func failing(run *result.Run, chosen func(id string) bool) (ids []string) {
	for _, c := range run.Cases {
		if c.Verdict.Failed() && !chosen(c.ID) && !slices.Contains(ids, c.ID) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
