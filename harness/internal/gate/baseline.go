package gate

import (
	"fmt"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// findBaseline gives a case its baseline, whatever id that was stored under.
func (j *job) findBaseline(d *draftCase, name naming.Name) error {
	finder := j.session.baselines
	found, err := finder.Find(j.names, name, d.Key, d.Size, d.spec.Metric)
	if err != nil {
		return err
	}
	d.spec.Stored, d.History = found.Stored, found.History
	if found.Doubt != "" {
		j.session.warn(found.Doubt)
		// The first release had a baseline for it, so --require-baseline must not fail it.
		d.spec.Stored.NewCase = true
		if found.Baseline == nil && d.spec.Limits == (result.Limits{}) {
			d.settle(result.Inconclusive, found.Doubt)
		}
	}
	if j.Size.Known() {
		return nil // the suite chose the size, so there is no sweep
	}
	beyond, err := finder.Beyond(j.names, name, naming.Line{Instance: d.at.instance, Size: d.Size}, d.Key, found)
	for _, size := range beyond {
		at := cell{place{d.at.row, d.at.instance, size.Size}, size.Metric}
		if j.byCell[at] == nil && j.wants(at.place) {
			j.note(at, result.Error, fmt.Sprintf(
				"the sweep stopped at %s, short of its baseline's sizes; if that is meant, waive the size or refresh the baseline", d.Size))
			j.byCell[at].Missing = true
		}
	}
	return err
}

// nameCases settles the ids of a job's cases, from the outputs that show them.
func (j *job) nameCases(outputs ...[]record.Record) {
	j.names = naming.New(j.Test.Name, j.paired(), outputs...)
}
