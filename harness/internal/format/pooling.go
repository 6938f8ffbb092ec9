package format

import (
	"fmt"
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

// Repeats looks over runs whose figures are pooled as samples of the same cases: those
// of one log, or several files.
type Repeats struct {
	first   map[subject]sample
	longest map[subject]sample // by a sweep's first row, with its last size as the value
	warned  map[string]bool    // by test
	added   int
}

type sample struct {
	run   string
	added int // tells apart two runs of one name
	value float64
}

// Add takes the records of a run, which the warnings call by the name given. They say
// where it does not look like a repeat of the runs before it.
func (p *Repeats) Add(run string, records []record.Record) []string {
	if p.first == nil {
		p.first, p.longest, p.warned = map[subject]sample{}, map[subject]sample{}, map[string]bool{}
	}
	if p.added++; len(records) == 0 {
		return nil
	}
	return slices.DeleteFunc([]string{p.farApart(run, records), p.stopsSooner(run, records)}, func(s string) bool { return s == "" })
}

// farApart finds a run that has most of some test's figures far from an earlier run's.
func (p *Repeats) farApart(run string, records []record.Record) string {
	common, apart, examples := map[string]int{}, map[string]int{}, []record.Record{}
	for _, r := range records {
		if !r.Primary || r.Status != record.Measured {
			continue
		}
		before, seen := p.first[subjectOf(r)]
		if !seen {
			p.first[subjectOf(r)] = sample{run, p.added, r.Value}
		} else if before.added != p.added {
			if common[r.Test]++; max(r.Value, before.value) > plainlyDifferent*min(r.Value, before.value)+r.Resolution {
				apart[r.Test], examples = apart[r.Test]+1, append(examples, r)
			}
		}
	}
	for _, r := range examples {
		if before := p.first[subjectOf(r)]; 2*apart[r.Test] >= common[r.Test] && !p.warned[r.Test] {
			p.warned[r.Test] = true
			return fmt.Sprintf("%s and %s are pooled as samples of %s, but they gave %s and %s. "+
				"If they are different experiments, save each to a file of its own and name it with TEST=FILE",
				before.run, run, record.CaseID(r.Test, r.Row, r.Size), record.FormatValue(before.value, r.Unit), record.FormatValue(r.Value, r.Unit))
		}
	}
	return ""
}

// stopsSooner finds a sweep that is shorter than a repeat of it. The repeat supplies
// the missing sizes, so no later check would notice.
func (p *Repeats) stopsSooner(run string, records []record.Record) string {
	s, this := subjectOf(records[0]), sample{run: run}
	for _, r := range records {
		if r.Test == s.test && r.Row == s.row {
			this.value = float64(r.Size.Int64())
		}
	}
	other, seen := p.longest[s]
	if !seen || this.value > other.value {
		p.longest[s], this, other = this, other, this
	}
	if !seen || this.value == other.value {
		return ""
	}
	return fmt.Sprintf("%s stops at %s, and %s went on to %s", this.run, record.Bytes(int64(this.value)), other.run, record.Bytes(int64(other.value)))
}
