// Package layout finds out whether a slowdown comes from where the code lies.
//
// One binary is one layout, however often it is launched, and an edit anywhere moves the
// functions behind it. So for each confirmed slowdown this package samples both builds,
// and compares the machine code in which the time lies. If that only moved, it has both
// builds made again with their functions aligned alike, checks that in the files, and
// measures the case once more. It only gathers facts: gate.Decide gives the verdict.
package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Rebuild makes both sides again, with each function at a multiple of so many bytes,
// and gives their prefixes.
type Rebuild func(alignment int) (base, candidate string, err error)

// leastSamplingTime is allowed for all cases together, if half the budget is less.
const leastSamplingTime = 15 * time.Second

// suspect is a failing case whose time lies in code that only moved.
type suspect struct {
	*gate.Facts
	hot hotCode
}

// Examine fills in the Layout of each case that needs it. With no such case it does
// nothing. Rebuild is nil where the builds were given.
func Examine(ctx context.Context, plan *gate.Plan, facts []gate.Facts, rebuild Rebuild) {
	// This reads other people's files. After a panic, what was not yet excused stays red.
	defer func() {
		if bug := recover(); bug != nil {
			fmt.Fprintf(plan.Log, "examining the layout stopped at a bug in wiregauge: %v\n", bug)
		}
	}()
	defer plan.Interrupted(ctx)
	table := new(symbols.Table)
	defer table.Close()
	suspects := findSuspects(ctx, plan, facts, table)
	if len(suspects) == 0 {
		return
	}
	if rebuild == nil {
		for _, s := range suspects {
			s.Layout.Moved = s.hot.moved(s.hot.alignment())
		}
		hinder(suspects, cause.Cause{Kind: cause.LayoutNotBuilt})
		return
	}
	// One pair of builds serves all the cases.
	alignment := 0
	for _, s := range suspects {
		alignment = max(alignment, s.hot.alignment())
	}
	for _, s := range suspects {
		s.Layout.Moved = s.hot.moved(alignment)
	}
	fmt.Fprintf(plan.Log, "the hot code of %s lies at other addresses; to see whether that is the cause, building both sides again, with functions aligned at %d bytes\n",
		words.Count(len(suspects), "slower case"), alignment)
	opt := plan.Options
	var err error
	if opt.Base, opt.Candidate, err = rebuild(alignment); err != nil {
		hinder(suspects, cause.Cause{Kind: cause.LayoutFailed, Text: err.Error()})
		return
	}
	var aligned []suspect
	for _, s := range suspects {
		if fault := s.hot.verify(table, prefixes{opt.Base, opt.Candidate}, alignment); fault.Is() {
			hinder([]suspect{s}, fault)
		} else {
			aligned = append(aligned, s)
		}
	}
	if err := measureAgain(ctx, opt, aligned); err != nil {
		hinder(aligned, cause.Cause{Kind: cause.LayoutFailed, Text: err.Error()})
	}
}

func findSuspects(ctx context.Context, plan *gate.Plan, facts []gate.Facts, table *symbols.Table) (suspects []suspect) {
	ctx, cancel := context.WithTimeoutCause(ctx, max(plan.Budget/2, leastSamplingTime), errors.New("the time for sampling ran out; a longer --budget gives more"))
	defer cancel()
	s := newSampler(plan, table)
	for i := range facts {
		f := &facts[i]
		if !f.NeedsSecondLayout() {
			continue
		}
		switch hot, err := s.hotCodeOf(ctx, f); {
		case err != nil:
			f.Layout.Obstacle = cause.Cause{Kind: cause.LayoutNotExamined, Text: err.Error()}
		case hot.alignment() == 0:
		case hot.loosened().Is():
			f.Layout.Obstacle = hot.loosened()
		default:
			suspects = append(suspects, suspect{f, hot})
		}
	}
	return suspects
}

// hinder says why some cases get no second measurement.
func hinder(suspects []suspect, why cause.Cause) {
	for _, s := range suspects {
		why.Because = &s.Layout.Moved
		s.Layout.Obstacle = why
	}
}

// measureAgain checks the suspects alone, once, with a budget of their own.
func measureAgain(ctx context.Context, opt gate.Options, suspects []suspect) (err error) {
	if len(suspects) == 0 {
		return nil
	}
	var ids []string
	for _, s := range suspects {
		ids = append(ids, suite.Exactly(s.ID))
	}
	if opt.Filter, err = suite.NewFilter(strings.Join(slices.Compact(ids), "|")); err != nil {
		return err
	}
	opt.KeepBuild = false
	plan, err := gate.NewPlan(ctx, opt)
	if err != nil {
		return err
	}
	defer plan.Close()
	if err := errors.Join(plan.Launch(ctx, nil), context.Cause(ctx)); err != nil {
		return err
	}
	again := plan.Compare()
	for _, s := range suspects {
		if i := slices.IndexFunc(again, func(f gate.Facts) bool { return f.Key == s.Key && f.Instance == s.Instance }); i >= 0 {
			s.Layout.Second = &again[i]
		} else {
			hinder([]suspect{s}, cause.Cause{Kind: cause.LayoutFailed, Text: "the new builds gave no result for this case"})
		}
	}
	return nil
}
