package format

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/record"
)

// A document is one output while it is being read.
type document struct {
	name  string
	opt   Options
	lines []line
	out   Output
}

// A subject is what a row of figures is about.
type subject struct {
	test, row, instance string
	size                record.Size
}

func (s subject) record(metric string) record.Record {
	return record.Record{
		Test: s.test, Row: s.row, Instance: s.instance, Size: s.size,
		Metric: metric, Unit: record.UnitOf(metric),
	}
}

// A figure is a number as it was printed, with the factor to its base unit.
type figure struct {
	metric string
	text   string
	scale  float64
}

// add records a row. Programs print zero for what they did not measure, so a
// zero is left out, unless it is the primary metric and the row thus has no
// result.
func (d *document) add(s subject, primary string, figures []figure) {
	for _, f := range figures {
		r := s.record(f.metric)
		r.Primary = f.metric == primary
		v, ok := number(f.text)
		switch {
		case record.Usable(v * f.scale):
			r.Value = exact(v * f.scale)
		case !r.Primary && (!ok || v == 0):
			continue
		default:
			r.Status, r.Reason = record.Invalid, fmt.Sprintf("the %s was printed as %s", f.metric, quote(f.text))
		}
		d.out.Records = append(d.out.Records, r)
	}
}

// addOwn records a figure of any metric, which says for itself whether zero is
// a value.
func (d *document) addOwn(s subject, m record.Metric, f figure, primary bool) {
	r := s.record(m.Name)
	r.Unit, r.Primary = m.Unit, primary
	if !m.Standard() {
		r.Better = m.Better
	}
	if v, ok := number(f.text); ok && m.Accepts(v*f.scale) {
		r.Value = exact(v * f.scale)
	} else {
		r.Status, r.Reason = record.Invalid, fmt.Sprintf("the %s was printed as %s", m.Name, quote(f.text))
	}
	d.out.Records = append(d.out.Records, r)
}

func (d *document) tooManyRows() error {
	return fmt.Errorf("%s: more than the limit of %d rows of figures", d.name, maxRows)
}

// flag records a row that has a status in place of figures.
func (d *document) flag(s subject, primary string, status record.Status, reason string) {
	r := s.record(primary)
	r.Primary, r.Status, r.Reason = true, status, reason
	d.out.Records = append(d.out.Records, r)
}

// corruptSince marks as corrupt the results from the first-th record on.
func (d *document) corruptSince(first int, reason string) {
	for i := first; i < len(d.out.Records); i++ {
		if r := &d.out.Records[i]; r.Primary {
			r.Status, r.Reason = record.Corrupt, reason
		}
	}
}

// dropSoleRows clears Row where it names a setting, such as the data type, that
// has one value throughout a test.
func (d *document) dropSoleRows() {
	first, varies := map[string]string{}, map[string]bool{}
	for _, r := range d.out.Records {
		if row, seen := first[r.Test]; !seen {
			first[r.Test] = r.Row
		} else if row != r.Row {
			varies[r.Test] = true
		}
	}
	for i, r := range d.out.Records {
		if !varies[r.Test] {
			d.out.Records[i].Row = ""
		}
	}
}

const maxWarnings = 20

func (d *document) warn(format string, args ...any) {
	text := d.name + ": " + fmt.Sprintf(format, args...)
	if len(d.out.Warnings) < maxWarnings && !slices.Contains(d.out.Warnings, text) {
		d.out.Warnings = append(d.out.Warnings, text)
	}
}

// finish completes the records. A case's id takes the suite's name in place of
// Test, so where one output holds several tests their names move into Row.
func (d *document) finish() Output {
	records := d.out.Records
	several := d.out.Format != ownFormat &&
		slices.ContainsFunc(records, func(r record.Record) bool { return r.Test != records[0].Test })
	for i := range records {
		r := &records[i]
		if several {
			r.Test, r.Row = d.out.Format, path.Join(r.Test, r.Row)
		}
		if !r.Size.Known() {
			r.Size = d.opt.Size
		}
	}
	return d.out
}

// number reads what C's printf makes of a double, which includes "-nan".
func number(text string) (float64, bool) {
	if text == "-nan" || text == "-NAN" {
		text = "nan"
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil || errors.Is(err, strconv.ErrRange)
}

func isNumber(text string) bool {
	_, ok := number(text)
	return ok
}

// exact removes the binary rounding error that scaling a decimal leaves, so
// that 9104.8 us is 0.0091048 s.
func exact(v float64) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 14, 64), 64)
	if err != nil {
		return v
	}
	return rounded
}

// firstMetric gives the first of the wanted metrics that the row has, or "".
func firstMetric(figures []figure, wanted ...string) string {
	for _, metric := range wanted {
		if slices.ContainsFunc(figures, func(f figure) bool { return f.metric == metric }) {
			return metric
		}
	}
	return ""
}
