package format

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// A document is one log while it is being read.
type document struct {
	name    string
	opt     Options
	lines   []line
	marks   map[line]mark // the lines that a reader knows
	marked  []int32       // their numbers
	tests   testCases
	starts  []start
	rows    int
	lastRow int32 // the number of the line that readRow took last
	out     Output

	directions map[string]record.Better
}

// A start says where a run's records begin.
type start struct {
	line   line
	record int
}

// begin notes that the records which follow are those of the run at a line.
func (d *document) begin(l line) { d.starts = append(d.starts, start{l, len(d.out.Records)}) }

// beginWithin begins a run inside the last one, and so of the same stream.
func (d *document) beginWithin(l line) {
	outer := d.starts[len(d.starts)-1].line
	l.stream, l.host = outer.stream, outer.host
	d.begin(l)
}

// gaveNothing reports whether the run that began last has no record yet.
func (d *document) gaveNothing() bool { return d.starts[len(d.starts)-1].record == len(d.out.Records) }

// A subject is what a row of figures is about.
type subject struct {
	test, row, instance string
	cpu                 string
	variant             variant
	size                record.Size
}

func subjectOf(r record.Record) subject {
	return subject{r.Test, r.Row, r.Instance, r.CPU, variant(r.Variant), r.Size}
}

func (s subject) record(metric string) record.Record {
	return record.Record{
		Test: s.test, Row: s.row, Variant: string(s.variant), Instance: s.instance, CPU: s.cpu, Size: s.size,
		Metric: metric, Unit: record.UnitOf(metric),
	}
}

// A variant lists the settings that a run's header states: "pairs=8,window=64".
type variant string

// with adds a setting, unless it has no value or is there already.
func (v variant) with(name, value string) variant {
	if value == "" || strings.Contains(","+string(v), ","+name+"=") {
		return v
	}
	return variant(strings.TrimPrefix(string(v)+","+oneItem.Replace(name+"="+value), ","))
}

var oneItem = strings.NewReplacer(",", "+", " ", "-", "\t", "-")

// A figure is a number as it was printed, with the factor to its base unit.
type figure struct {
	metric string
	text   string
	scale  float64
}

// unrounded is for a number that was not printed to a fixed count of decimals.
func unrounded(metric string, v, scale float64) figure {
	return figure{metric, strconv.FormatFloat(v, 'e', -1, 64), scale}
}

// coarse is the share of a figure from which its last digit is worth recording.
const coarse = 0.01

// add records a row. Programs print zero for what they did not measure, so a
// zero is left out, unless it is the primary metric and the row thus has no
// result.
func (d *document) add(s subject, primary string, figures []figure) {
	for _, f := range figures {
		if v, ok := number(f.text); f.metric == primary || ok && v != 0 {
			d.addFigure(s, record.NewMetric(f.metric, "", ""), f, f.metric == primary)
		}
	}
}

// addFigure records a figure of any metric, which says for itself whether zero
// is a value.
func (d *document) addFigure(s subject, m record.Metric, f figure, primary bool) {
	r := s.record(m.Name)
	r.Unit, r.Primary = m.Unit, primary
	if !m.Standard() {
		r.Better = m.Better
	}
	v, ok := number(f.text)
	if ok && m.Accepts(v*f.scale) {
		r.Value = exact(v * f.scale)
		if step := math.Pow10(-decimals(f.text)); step < 1 && step >= coarse*v && !strings.ContainsAny(f.text, "eE") && m.Standard() {
			r.Resolution = exact(step * f.scale)
		}
	} else {
		r.Status, r.Reason = record.Invalid, fmt.Sprintf("the %s was printed as %s", m.Name, quote(strings.TrimSuffix(f.text, "e+00")))
	}
	d.out.Records = append(d.out.Records, r)
}

// countRow fails once the log has more rows than it may.
func (d *document) countRow() error {
	if d.rows++; d.rows > maxRows {
		return d.tooManyRows()
	}
	return nil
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
// has one value throughout the run.
func (d *document) dropSoleRows() {
	records := d.out.Records[d.starts[len(d.starts)-1].record:]
	if !slices.ContainsFunc(records, func(r record.Record) bool { return r.Row != records[0].Row }) {
		for i := range records {
			records[i].Row = ""
		}
	}
}

const maxWarnings = 20

func (d *document) warn(format string, args ...any) {
	if len(d.out.Warnings) > maxWarnings {
		return
	}
	text := d.name + ": " + fmt.Sprintf(format, args...)
	if len(d.out.Warnings) == maxWarnings {
		text = d.name + ": further warnings are left out"
	}
	if !slices.Contains(d.out.Warnings, text) {
		d.out.Warnings = append(d.out.Warnings, text)
	}
}

func (d *document) dropped(l line) {
	d.warn("line %d is not a whole row, and was left out: %s", l.number, quote(l.text))
}

func (d *document) finish() Output {
	for i := range d.out.Records {
		if r := &d.out.Records[i]; !r.Size.Known() {
			r.Size = d.opt.Size
		}
	}
	d.nameTestCases()
	d.nameStreams()
	if len(d.starts) > 1 {
		var repeats Repeats
		for l, records := range d.recordsByRun() {
			for _, warning := range repeats.Add(fmt.Sprintf("the run at line %d", l.number), records) {
				d.warn("%s", warning)
			}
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
