package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// newFacts gives a case of which nothing is known yet. All of a test's cases have one key,
// which holds nothing of the hosts or the pattern, so one baseline serves them.
func (c *check) newFacts(test Test, instance string) gate.Facts {
	key := result.Key{ID: test.id(), Metric: test.metric(), Class: c.run.Machine.Class, Placement: c.run.Machine.Placement}
	driver, model := c.fleet.transport(test)
	if model != "" {
		key.Class += "+" + model
	}
	key.Params = digestOf(append([]string{test.Name, driver, strconv.FormatBool(test.Bidirectional)}, test.Args...)...)
	f := fleetFacts(result.Subject{
		Key: key, Instance: instance, Test: test.caseName(), Row: test.Links.Name, Size: test.Size, Unit: record.UnitOf(test.metric()),
		Relaxed: c.relaxation.Relaxed,
	}, c.Threshold)
	f.Policy.Advisory = c.relaxation.Advisory
	return f
}

// fleetFacts starts a case that is compared with the fleet. A host that cannot be
// judged has a cause that some other case names, so it is never missing.
func fleetFacts(subject result.Subject, threshold float64) gate.Facts {
	f := gate.Facts{Subject: subject, Policy: gate.Policy{MaySkip: true}}
	f.Compared, f.Threshold = result.ByFleet, threshold
	return f
}

// runTest measures and judges one test. After an error it has judged what there is.
func (c *check) runTest(ctx context.Context, test Test) error {
	began := time.Now()
	before := c.fleet.readPorts(ctx, test)
	readings, stopped := c.measure(ctx, test)
	blank := c.newFacts(test, "")
	if at := slices.IndexFunc(readings, func(r flow.Reading) bool { return r.Failure == nil }); at >= 0 {
		blank.Method = readings[at].Method
	}
	stored, err := c.Baselines.Lookup(blank.Key, blank.Kind())
	if err != nil {
		stored.Lack = cause.Cause{Kind: cause.StoreFailed, Text: err.Error()}
	}
	blank.Policy.Mute = c.Baselines.Mute(result.Name{Label: blank.ID}, result.Aliases{})

	f := diagnose.Fabric{
		Hosts: c.Plan.Hosts, Adapters: test.Links.Adapters, Topology: c.Plan.network, Unit: blank.Unit, Threshold: c.Threshold,
		Symmetric: test.Bidirectional || test.metric() == record.Latency,
		Readings:  readings, Alone: c.alone(test, stopped), Lost: c.fleet.lost,
	}
	if f.LinkRate = c.fleet.linkRate(test); test.fillsTheLink() {
		f.Floor = c.relaxation.Limits(result.Limits{Min: c.MinLinkShare * f.LinkRate}).Min
	}
	if len(stored.Samples) > 0 {
		f.Baseline = stats.Median(judge.Values(stored.Samples))
	}
	if stopped == nil {
		fmt.Fprintf(c.Log, "%s: running healthy and doubtful pairs again, alone\n", blank.ID)
	}
	d := diagnosed{check: c, test: test, fabric: f, Diagnosis: diagnose.Run(ctx, f), blank: blank, stored: stored}
	if stopped == nil {
		stopped = context.Cause(ctx)
	}
	d.partial = stopped != nil
	d.ports = comparePorts(c.Plan.Hosts, before, c.fleet.readPorts(ctx, test))
	err = errors.Join(err, d.ports.mergeWithJournal(c.journal, blank.ID))
	cases := d.cases()
	cases[0].Seconds = time.Since(began).Seconds()
	c.run.Cases = append(c.run.Cases, cases...)
	c.run.HeatMaps = append(c.run.HeatMaps, d.heatMaps()...)
	c.run.Fabric.Ports = append(c.run.Fabric.Ports, d.portFigures()...)
	for _, warning := range slices.Concat(d.warnings(), d.ports.warnings()) {
		if !slices.Contains(c.run.Warnings, warning) {
			c.run.Warnings = append(c.run.Warnings, warning)
		}
	}
	return errors.Join(stopped, err)
}

// alone gives the diagnosis its means to run one flow, within the budget.
func (c *check) alone(test Test, stopped error) func(context.Context, flow.Flow) (flow.Reading, error) {
	deadline := time.Now().Add(c.Budget)
	return func(ctx context.Context, f flow.Flow) (flow.Reading, error) {
		switch {
		case stopped != nil:
			return flow.Reading{}, errors.New("the run was stopped")
		case time.Now().After(deadline):
			return flow.Reading{}, fmt.Errorf("the budget of %v for reruns ended; raise --budget", c.Budget)
		}
		readings, err := c.fleet.measure(ctx, test, []flow.Flow{f})
		return readings[0], err
	}
}
