package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// place is one line of a benchmark's output, and cell one figure on it.
type (
	place struct {
		row, instance string
		size          record.Size
	}
	cell struct {
		place
		metric string
	}
)

func (at place) withoutSize() place { return place{row: at.row, instance: at.instance} }

// figure is what an output says about one cell.
type figure struct {
	values     []float64 // more than one where the output repeats a measurement
	slices     []float64 // where the engine measured in slices
	kind       record.Metric
	resolution float64 // one unit of the last digit that was printed
	status     record.Status
	reason     string
}

var eventKinds = map[record.Status]cause.Kind{
	record.Skipped: cause.CannotRun, record.Invalid: cause.InvalidFigure, record.Corrupt: cause.CorruptData, record.Verified: cause.DataVerified,
}

// event says what the output gave in place of a measurement.
func (f *figure) event() cause.Cause { return cause.Cause{Kind: eventKinds[f.status], Text: f.reason} }

// table is one output's records, arranged by line and metric.
type table struct {
	*measure.Reading
	places  []place // in the output's order
	figures map[place]map[string]*figure
	primary map[place][]string // the metrics that are gated by default; never empty
	names   map[place]result.Name
	sites   *record.Sites // of a launch that counts
	sizes   map[place]int // how many each row has, by its place without a size
}

func (t *plannedTarget) tabulate(r *measure.Reading, records []record.Record) *table {
	tab := &table{
		Reading: r, figures: make(map[place]map[string]*figure), primary: make(map[place][]string),
		names: make(map[place]result.Name), sizes: make(map[place]int),
	}
	first := make(map[place]string)
	for _, rec := range records {
		name, at := t.identify(rec)
		tab.add(at, rec)
		first[at], tab.names[at] = cmp.Or(first[at], rec.Metric), cmp.Or(tab.names[at], name)
	}
	for at, metric := range first {
		tab.sizes[at.withoutSize()]++
		if tab.primary[at] == nil {
			tab.primary[at] = []string{metric}
		}
	}
	return tab
}

func (t *table) add(at place, rec record.Record) {
	if t.figures[at] == nil {
		t.places, t.figures[at] = append(t.places, at), make(map[string]*figure)
	}
	if rec.Primary && !slices.Contains(t.primary[at], rec.Metric) {
		t.primary[at] = append(t.primary[at], rec.Metric)
	}
	f := t.figures[at][rec.Metric]
	if f == nil {
		f = &figure{kind: rec.Kind()}
		t.figures[at][rec.Metric] = f
	}
	if rec.Status == record.Measured && !f.kind.Accepts(rec.Value) {
		rec.Status, rec.Reason = record.Invalid, fmt.Sprintf("the output gives %g, which no %s can be", rec.Value, rec.Metric)
	}
	f.resolution = max(f.resolution, rec.Resolution)
	if rec.Status != record.Measured && f.status != record.Corrupt {
		f.status, f.reason = rec.Status, rec.Reason
	}
	f.values = append(f.values, rec.Value)
	if rec.Launch != nil {
		f.slices, t.sites = rec.Launch.Slices, rec.Launch.Sites
	}
}

// figure gives a cell's figure, or nil. A line that was skipped, failed or
// corrupt is so in all its metrics.
func (t *table) figure(at cell) *figure {
	line := t.figures[at.place]
	for _, metric := range slices.Sorted(maps.Keys(line)) {
		if line[metric].status == record.Corrupt {
			return line[metric]
		}
	}
	if main := t.primary[at.place]; len(main) == 1 && line[main[0]].status != record.Measured {
		return line[main[0]]
	}
	return line[at.metric]
}

// reference gives the base build's measurement of a cell, or why it has none.
// The table is nil once that build has failed.
func (t *table) reference(at cell) (f *figure, lack cause.Cause) {
	if t != nil {
		f = t.figure(at)
	}
	switch {
	case f == nil:
		return nil, cause.Cause{Kind: cause.NotInBase}
	case f.status != record.Measured:
		return nil, cause.Cause{Kind: cause.BaseCannotRun, Text: f.reason}
	}
	return f, lack
}

// spell gives the suite's names of metrics as the output writes them.
func (t *table) spell(names []string) []string {
	spelt, has := slices.Clone(names), t.metrics()
	for i, name := range names {
		if at := slices.IndexFunc(has, func(m string) bool { return strings.EqualFold(m, name) }); at >= 0 && !slices.Contains(has, name) {
			spelt[i] = has[at]
		}
	}
	return spelt
}

// has reports whether any line gives a metric, or a reason why not.
func (t *table) has(metric string) bool {
	return slices.ContainsFunc(t.places, func(at place) bool { return t.figure(cell{at, metric}) != nil })
}

// metrics lists those that the output has.
func (t *table) metrics() []string {
	all := make(map[string]*figure)
	for _, line := range t.figures {
		maps.Copy(all, line)
	}
	return slices.Sorted(maps.Keys(all))
}

// sample is the launch as one case sees it. Repeats within a launch are not
// independent, so they count once.
func (t *table) sample(f *figure) record.Sample {
	s := t.Sample
	s.Value = stats.Median(f.values)
	return s
}
