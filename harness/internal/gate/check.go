package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/report/reason"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store/lookup"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Check measures and judges. It never writes to the store. An error means bad
// input; whatever goes wrong in a launch is that case's verdict.
func Check(ctx context.Context, opt Options) (*result.Run, error) {
	c := &checker{Options: opt}
	if opt.DB != "" {
		var err error
		if c.store, err = lookup.Open(ctx, opt.DB, opt.Source); err != nil {
			return nil, err
		}
		defer c.store.Close()
		c.store.RefreshArgs = opt.RefreshFlags
		if opt.Base == "" {
			opt.Method = c.store.Method
		}
	}
	s, err := newSession(opt, c.open, opt.Base != "")
	if err != nil {
		return nil, err
	}
	run, err := s.measure(ctx)
	if err != nil {
		return nil, err
	}
	if opt.Filter == nil && run.Stopped == "" {
		run.Warnings = append(run.Warnings, idleWaivers(run)...)
	}
	if c.store != nil && !s.paired {
		err = c.addAbsent(run)
		run.Warnings = append(run.Warnings, c.store.Warnings()...)
	}
	return run, err
}

type checker struct {
	Options
	store *lookup.Baselines
}

func (ch *checker) open(c *result.Case, spec judge.Spec, compared bool) (evidence, error) {
	c.Excuse = ch.excuse(c.ID)
	if ch.Base == "" && compared && ch.store != nil {
		var err error
		if spec.Stored, err = ch.store.Lookup(c.Key, spec.Metric); err != nil {
			return nil, err
		}
		c.History = spec.Stored.History
	}
	t := trial{Trial: judge.NewTrial(spec)}
	if compared && !spec.Paired && len(spec.Stored.Samples) == 0 {
		t.missing, t.required = spec.Stored.Missing, ch.RequireBaseline && ch.Base == ""
	}
	return t, nil
}

// trial is the evidence of a case that is judged.
type trial struct {
	*judge.Trial
	missing  string // if set, why there is no baseline or base build to compare with
	required bool
}

func (t trial) Conclude(c *result.Case, reach int) {
	reason.Write(c, t.Trial.Conclude(c, reach))
	switch {
	case t.missing == "":
	case t.required && !c.Verdict.Failed():
		c.Verdict, c.Reason, c.TooFew = result.Error, "--require-baseline: "+t.missing, false
	case c.Verdict == result.NoBaseline:
		c.Reason = t.missing
	default:
		c.Warnings = append(c.Warnings, "held to its limits alone: "+t.missing)
	}
}

func (ch *checker) excuse(id string) *result.Excuse {
	for _, w := range ch.Source.Waivers {
		if slices.ContainsFunc(w.Cases, func(pattern string) bool { return result.Matches(pattern, id) }) {
			return &result.Excuse{Kind: "waived", Author: w.Author, Reason: w.Reason, Commit: w.Commit}
		}
	}
	if ch.store == nil {
		return nil
	}
	return ch.store.Mute(id)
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

// addAbsent shows the cases that have a baseline but gave no result, so that
// none drops out of the gate unseen.
func (ch *checker) addAbsent(run *result.Run) error {
	keys, err := ch.store.Keys(run.Machine.Class)
	if err != nil {
		return err
	}
	type name struct{ id, metric string }
	present := make(map[name]bool)
	var unmeasured []string // tests that have already said why they have no result
	for _, c := range run.Cases {
		present[name{c.ID, c.Metric}] = true
		if len(c.Samples) == 0 && c.Row == "" {
			unmeasured = append(unmeasured, c.Test+"/")
		}
	}
	for _, key := range keys {
		explained := slices.ContainsFunc(unmeasured, func(test string) bool { return strings.HasPrefix(key.ID+"/", test) })
		if present[name{key.ID, key.Metric}] || explained || !ch.Filter.Matches(key.ID, key.ID) {
			continue
		}
		present[name{key.ID, key.Metric}] = true
		run.Cases = append(run.Cases, result.Case{
			Key: key, Test: key.ID, Unit: record.UnitOf(key.Metric), Verdict: result.Skipped, Compared: result.ByStored,
			Reason: "has a baseline, but this run gave no result for it; if it is gone for good, see 'wiregauge baseline retire' or 'rename'",
		})
	}
	return nil
}

// again gives the command that repeats one case.
func (s *session) again(id string) string {
	filter := "'" + strings.ReplaceAll(suite.Exactly(id), "'", `'\''`) + "'"
	return strings.TrimSpace("wiregauge check --filter " + filter + " " + shellquote.Join(s.Flags...))
}
