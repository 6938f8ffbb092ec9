package format

import (
	"iter"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// recordsByRun yields each run's first line and its records.
func (d *document) recordsByRun() iter.Seq2[line, []record.Record] {
	return func(yield func(line, []record.Record) bool) {
		for i, s := range d.starts {
			end := len(d.out.Records)
			if i+1 < len(d.starts) {
				end = d.starts[i+1].record
			}
			if !yield(s.line, d.out.Records[s.record:end]) {
				return
			}
		}
	}
}

// nameStreams puts a run's host into its instance. A rank or a container says
// nothing about where a run was, so it is named only where several of them ran
// the same thing, and a slow one would hide among the others.
func (d *document) nameStreams() {
	if !slices.ContainsFunc(d.starts, func(s start) bool { return s.line.stream != "" }) {
		return
	}
	printer, shared := map[subject]string{}, map[subject]bool{}
	for l, records := range d.recordsByRun() {
		for _, r := range records {
			s := subjectOf(r)
			s.size = record.Size{}
			if stream, seen := printer[s]; seen && stream != l.stream {
				shared[s] = true
			}
			printer[s] = l.stream
		}
	}
	for l, records := range d.recordsByRun() {
		for i, r := range records {
			s := subjectOf(r)
			if s.size = (record.Size{}); l.host || shared[s] {
				records[i].Instance = strings.Trim(l.stream+":"+r.Instance, ":")
			}
		}
	}
}

// plainlyDifferent is the ratio past which two runs are unlikely to be repeats
// of one experiment.
const plainlyDifferent = 1.5

// warnOfPooling finds runs that count as samples of the same cases, though most
// of their figures are far apart.
func (d *document) warnOfPooling() {
	if len(d.starts) < 2 {
		return
	}
	type earlier struct {
		value float64
		line  int32
	}
	first, warned := map[subject]earlier{}, map[string]bool{}
	for l, records := range d.recordsByRun() {
		var common, apart int
		var example record.Record
		for _, r := range records {
			if !r.Primary || r.Status != record.Measured {
				continue
			}
			before, seen := first[subjectOf(r)]
			if !seen {
				first[subjectOf(r)] = earlier{r.Value, l.number}
			} else if before.line != l.number {
				if common++; max(r.Value, before.value) > plainlyDifferent*min(r.Value, before.value)+r.Resolution {
					apart, example = apart+1, r
				}
			}
		}
		if before := first[subjectOf(example)]; apart > 0 && 2*apart >= common && !warned[example.Test] {
			warned[example.Test] = true
			d.warn("the runs at lines %d and %d are pooled as samples of %s, but they gave %s and %s. "+
				"The log does not say what differs; if they are different experiments, save each to a file of its own and name it with TEST=FILE",
				before.line, l.number, record.CaseID(example.Test, example.Row, example.Size),
				record.FormatValue(before.value, example.Unit), record.FormatValue(example.Value, example.Unit))
		}
	}
}

// warnOfShortSweeps finds a sweep that stops sooner than a repeat of it. The
// repeat supplies the missing sizes, so no later check would notice.
func (d *document) warnOfShortSweeps() {
	type sweep struct {
		line int32
		last int64
	}
	longest := map[subject]sweep{}
	for l, records := range d.recordsByRun() {
		if len(records) == 0 {
			continue
		}
		s, this := subjectOf(records[0]), sweep{l.number, records[len(records)-1].Size.Int64()}
		other, seen := longest[s]
		if !seen || this.last > other.last {
			longest[s], this, other = this, other, this
		}
		if seen && this.last < other.last {
			d.warn("the run at line %d stops at %s, and the one at line %d went on to %s", this.line, record.Bytes(this.last), other.line, record.Bytes(other.last))
		}
	}
}
