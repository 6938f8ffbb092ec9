package format

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

func recordsStage(text string) stage {
	if strings.HasPrefix(text, `{"format":`) || strings.HasPrefix(text, "{") && strings.Contains(text, `"metric"`) ||
		strings.HasPrefix(text, `{"test"`) && !strings.HasSuffix(text, "}") {
		return alone
	}
	return unknown
}

var formatNumber = lazy.Compile(`^\{"format":\s*\d`)

func isRecord(object string) bool {
	return hasKeys("metric")(object) || formatNumber().MatchString(object)
}

var zeroValue = lazy.Compile(`(?i)"value"\s*:\s*-?0`)

func readRecords(d *document, runs []run) error {
	first := len(d.out.Records)
	for i, run := range runs {
		l := run.first
		if i == 0 || l.stream != runs[i-1].first.stream {
			d.begin(l)
		}
		var r record.Record
		if err := d.decode(l, l.text, "a record", &r); err != nil {
			return err
		}
		// Zero is a value, so one that is missing must not be taken for it.
		if r.Status == record.Measured && r.Value == 0 && !zeroValue().MatchString(l.text) && r.Format <= record.Format && !r.Kind().Standard() {
			return d.badInput(l, `the record has no "value"`)
		}
		r, err := inBaseUnits(r)
		if err != nil {
			return d.badInput(l, "%v", err)
		}
		if err := d.countRow(); err != nil {
			return err
		}
		d.out.Records = append(d.out.Records, r)
		if r.Launch != nil {
			d.out.Version = r.Launch.Engine
		}
	}
	choosePrimaries(d.out.Records[first:])
	return nil
}

// inBaseUnits checks a record, and converts its figure.
func inBaseUnits(r record.Record) (record.Record, error) {
	standard, known := record.Known(r.Metric)
	unit, scale := record.BaseUnit(cmp.Or(r.Unit, standard.Unit))
	switch {
	case r.Format > record.Format:
		return r, fmt.Errorf("record format %d is newer than this program's %d; upgrade wiregauge", r.Format, record.Format)
	case r.Test == "":
		return r, errors.New(`the record has no "test"`)
	case r.Status == record.Skipped || r.Status == record.Invalid || r.Status == record.Corrupt || r.Status == record.Verified:
		r.Unit = unit
		return r, nil
	case r.Status != record.Measured:
		return r, fmt.Errorf("unknown status %q; use skipped, invalid, corrupt or verified", r.Status)
	case r.Metric == "":
		return r, errors.New(`the record has no "metric"`)
	case known && unit != standard.Unit:
		return r, fmt.Errorf("%s must be given in %q or a unit that converts to it, not %q", r.Metric, standard.Unit, r.Unit)
	case known && cmp.Or(r.Better, standard.Better) != standard.Better:
		return r, fmt.Errorf("a %s %s is always better; give the metric another name", standard.Better, r.Metric)
	case !known && r.Better != record.Lower && r.Better != record.Higher && r.Better != record.Unknown:
		return r, fmt.Errorf(`the metric %q needs "better": "lower" or "higher"`, r.Metric)
	}
	r.Unit = unit
	if scale != 1 {
		r.Value = exact(r.Value * scale)
	}
	if !r.Kind().Accepts(r.Value) {
		r.Status, r.Reason, r.Value = record.Invalid, fmt.Sprintf("the %s cannot be %g", r.Metric, r.Value), 0
	}
	return r, nil
}

// choosePrimaries leaves each case with one primary metric: the first that is
// marked, else the first without a suffix, else the first.
func choosePrimaries(records []record.Record) {
	rank := func(r record.Record) int {
		switch {
		case r.Primary:
			return 2
		case r.Metric == record.Latency || r.Metric == record.Bandwidth || r.Metric == record.Rate || r.Metric == record.Faults:
			return 1
		}
		return 0
	}
	best := map[subject]record.Record{}
	for _, r := range records {
		s := subjectOf(r)
		if held, ok := best[s]; !ok || rank(r) > rank(held) {
			best[s] = r
		}
	}
	for i, r := range records {
		records[i].Primary = r.Metric == best[subjectOf(r)].Metric
	}
}
