package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The functions here narrow a command's launch: to the cases in doubt, and to one case for
// a profile. The first launch is always whole, since only its output shows the cases.

// narrowing is what a target needs for that.
type narrowing struct {
	shown  map[place]record.Record   // a record of each line of the first output
	alone  map[place]*measure.Target // those that aloneFor has made
	spent  time.Duration             // on narrowed pairs
	failed bool                      // a narrowed launch has, so all later ones are whole
}

func (n *narrowing) show(at place, rec record.Record) {
	if n.shown == nil {
		n.shown, n.alone = make(map[place]record.Record), make(map[place]*measure.Target)
	}
	n.shown[at] = rec
}

// newTrial starts a case's evidence in a check. Baselines, limits and the sizes of waivers
// are about whole launches, so a case that has any of them gets no other kind.
func (t *plannedTarget) newTrial(spec judge.Spec) evidence {
	if t.Test.Command != nil && t.plan.Paired() && spec.Paired && spec.Limits == (result.Limits{}) && spec.Waived == 0 {
		return judge.NewNarrowable(spec)
	}
	return judge.NewTrial(spec)
}

// narrowed gives the target for the next pair and the cases in doubt, or nil if that pair
// is to be whole.
func (t *plannedTarget) narrowed() (*measure.Target, []*trackedCase) {
	if t.narrowing.failed || !t.paired() || t.ended {
		return nil, nil
	}
	var open []*trackedCase
	var records []record.Record
	for _, c := range t.cases {
		if c.state() == judge.Settled {
			continue
		}
		rec, shown := t.narrowing.shown[c.at.place]
		if trial, ok := c.evidence.(*judge.Narrowable); !ok || !shown || trial.NeedsWhole(2*t.narrowing.spent > t.spent) {
			return nil, nil
		}
		if open = append(open, c); !slices.Contains(records, rec) {
			records = append(records, rec)
		}
	}
	// A small saving is not worth the risk of a figure that changes.
	if 2*len(records) > len(t.narrowing.shown) {
		return nil, nil
	}
	target := t.Narrowed(records)
	if target == nil || !target.Selection().KeepsFigures() {
		return nil, nil
	}
	return target, open
}

// gettingCheaper reports whether the launches so far overstate what the next will cost.
func (t *plannedTarget) gettingCheaper() bool {
	if t.steps >= judge.UsualLaunches {
		return false
	}
	target, _ := t.narrowed()
	return target != nil
}

// launchNarrowed launches a pair of only the cases in doubt. It reports false if a whole
// pair is needed.
func (t *plannedTarget) launchNarrowed(ctx context.Context) bool {
	target, open := t.narrowed()
	if target == nil {
		return false
	}
	base, _ := t.plan.Builds()
	began := t.plan.launcher.Clock()
	ours, theirs := t.plan.pair(ctx, []*measure.Target{target}, base)
	t.narrowing.spent += t.plan.launcher.Clock() - began
	if ctx.Err() != nil {
		return true
	}
	// The base shows whether our flags work. If they do, what goes wrong is the candidate's.
	var tables [2]*table
	for i, reading := range []*measure.Reading{&theirs[0], &ours[0]} {
		if failure := reading.Failure; i == 1 && failure.Of(proc.Exited, proc.Signalled, proc.TimedOut) {
			failure.Reason = "with only the cases in doubt: " + failure.Reason
			t.endInFailure(reading, &theirs[0])
			return true
		} else if failure != nil {
			t.stopNarrowing(failure.Reason)
			return false
		}
		records, _ := target.Selection().Find(reading.Outputs[0])
		reading.Narrowed = true
		tables[i] = t.tabulate(reading, records)
		for _, c := range open {
			if f := tables[i].figure(c.at); f == nil || f.status == record.Skipped || i == 0 && f.status != record.Measured {
				t.stopNarrowing("it gave no result for " + c.ID)
				return false
			}
		}
	}
	t.steps++
	for _, c := range open {
		if f := tables[1].figure(c.at); f.status == record.Measured {
			t.feed(c, f, tables[1], tables[0])
		} else {
			c.befall(f.event())
		}
	}
	return true
}

func (t *plannedTarget) stopNarrowing(why string) {
	t.narrowing.failed = true
	t.plan.warn(fmt.Sprintf("%s: a launch of only the cases in doubt failed, so later launches ran them all: %s", t.Test.Name, why))
	for _, c := range t.cases {
		if trial, ok := c.evidence.(*judge.Narrowable); ok {
			trial.Abandon()
		}
	}
}

// aloneFor gives the target that launches one case alone, which is the same for each metric
// of a line. It is the whole target where the tool is not known, or where the case has been
// seen to need the others.
func (t *plannedTarget) aloneFor(c *trackedCase) *measure.Target {
	n, at := &t.narrowing, c.at.place
	rec, shown := n.shown[at]
	if trial, ok := c.evidence.(*judge.Narrowable); !shown || n.failed || ok && trial.Disagrees() {
		return t.Target
	}
	if n.alone[at] == nil {
		n.alone[at] = cmp.Or(t.Narrowed([]record.Record{rec}), t.Target)
	}
	return n.alone[at]
}
