package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// A column is one heading of a table. Columns that hold no figure, such as the
// iteration count, have no metric.
type column struct {
	name   string // in lower case, without its unit
	metric string
	scale  float64
}

// A table reads rows of numbers under a one-line header.
type table struct {
	columns  []column
	labelled bool // each row begins with its name, which has no column
	rows     int
	lastSize int64
	decimals int // that the last column is printed with
}

// A row is a table's line, with a cell for each column.
type row struct {
	columns []column
	label   string
	cells   []string
	size    record.Size
}

var (
	// Headings hold single spaces ("BW average[MB/sec]"), and a single space
	// may also part two of them, after a unit or a one-word heading.
	headingEnd  = lazy.Compile(`([\])]|#\w+|\bSize|\bGroup|\bIterations|/s|/sec)\s+`)
	headingGap  = lazy.Compile(`\s{2,}|\t`)
	headingUnit = lazy.Compile(`^(.*?)\s*[\[(](.*)[\])]$`)
	percentile  = lazy.Compile(`^p?(\d+(?:\.\d+)?)(?:%| tail|_percentile)`)
	notWord     = lazy.Compile(`[^a-z0-9]+`)
)

func slug(text string) string {
	return strings.Trim(notWord().ReplaceAllString(strings.ToLower(text), "_"), "_")
}

// suffixFor names a figure that is not a row's main one: "p99", "p99.9", "min".
func suffixFor(name string) string {
	if m := percentile().FindStringSubmatch(name); m != nil {
		return "p" + strings.TrimSuffix(m[1], ".0")
	}
	return slug(name)
}

// headings splits a header as perftest, OSU and IMB print it.
func headings(header string) []string {
	return headingGap().Split(headingEnd().ReplaceAllString(strings.TrimSpace(strings.TrimPrefix(header, "# ")), "$1\t"), -1)
}

// newTable reads headings. suffixes maps a heading to the suffix of its metric,
// which is empty for a main figure; other headings give their own name.
func newTable(headings []string, mb megabyte, suffixes map[string]string) *table {
	t := &table{decimals: 2}
	for _, heading := range headings {
		name, unitName := heading, heading
		if m := headingUnit().FindStringSubmatch(heading); m != nil {
			name, unitName = m[1], m[2]
		}
		c := column{name: strings.ToLower(strings.TrimPrefix(name, "#"))}
		if u, ok := lookupUnit(unitName, mb); ok {
			suffix, listed := suffixes[c.name]
			if !listed && name != unitName {
				suffix = suffixFor(c.name)
			}
			c.metric, c.scale = strings.TrimSuffix(u.family+"_"+suffix, "_"), u.scale
		}
		t.columns = append(t.columns, c)
	}
	return t
}

func (t *table) has(metric string) bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.metric == metric })
}

func (t *table) sizeFirst() bool { return t.columns[0].name == "size" || t.columns[0].name == "bytes" }

// promote makes a column the main one of its family, if there is no other.
func (t *table) promote(metric string) {
	family, _, _ := strings.Cut(metric, "_")
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.metric == metric }); i >= 0 && !t.has(family) {
		t.columns[i].metric = family
	}
}

func isCell(text string) bool {
	return isNumber(text) || slices.Contains([]string{"pass", "passed", "fail", "failed", "n/a"}, strings.ToLower(text))
}

// readRow gives nil for a line that is not a row, and fails on part of one.
func (d *document) readRow(t *table, l line) (*row, error) {
	if t == nil {
		return nil, nil
	}
	r := &row{columns: t.columns, cells: strings.Fields(l.text)}
	if t.labelled {
		r.label, r.cells = r.cells[0], r.cells[1:]
	}
	if len(r.cells) == 0 || !isNumber(r.cells[0]) {
		d.dropIfRow(t, l)
		return nil, nil
	}
	whole := len(r.cells)
	if i := slices.IndexFunc(r.cells, func(s string) bool { return !isCell(s) }); i >= 0 {
		whole = i
	}
	// Every table has decimals, and what a job script prints seldom has.
	plain := !l.open && !slices.ContainsFunc(r.cells[:whole], func(s string) bool { return strings.ContainsAny(s, ".-naif") })
	switch first, _ := number(r.cells[0]); {
	case plain && len(r.cells) == 1 && (len(t.columns) == 1 || first != float64(max(1, 2*t.lastSize))),
		t.labelled && whole != len(t.columns) && !l.open:
		d.dropIfRow(t, l)
		return nil, nil
	case whole == 1 && len(r.cells) > 1, plain && whole >= len(t.columns), t.sizeFirst() && strings.Contains(r.cells[0], ".") && !l.open:
		d.dropped(l)
		return nil, nil
	case whole < len(t.columns):
		return nil, d.cutOff(l)
	case whole > len(t.columns):
		return nil, d.badInput(l, "%d figures under %d headings: %s", whole, len(t.columns), quote(l.text))
	}
	r.cells = r.cells[:whole]
	last := r.cells[whole-1]
	if l.open && t.columns[whole-1].metric != "" && decimals(last) < max(1, t.decimals) {
		return nil, d.cutOff(l)
	}
	if text := cmp.Or(r.cell("bytes"), r.cell("size")); text != "" {
		var ok bool
		if r.size, ok = wholeSize(text); !ok {
			return nil, d.badInput(l, "%s is not a size in bytes", quote(text))
		}
	}
	t.rows, t.lastSize, t.decimals, d.lastRow = t.rows+1, r.size.Int64(), decimals(last), l.number
	if err := d.countRow(); err != nil {
		return nil, err
	}
	return r, nil
}

// dropIfRow warns if other text seems to have run into a row. The row is lost, since
// its first digits cannot be told from that text's last.
func (d *document) dropIfRow(t *table, l line) {
	cells := strings.Fields(l.text)
	if t == nil || len(cells) < len(t.columns) {
		return
	}
	cells = cells[len(cells)-len(t.columns):]
	if len(cells) == 1 && t.rows > 0 || slices.ContainsFunc(cells[1:], func(s string) bool { return !isCell(s) }) {
		return // a table of one column has one row
	}
	if first := cells[0]; (isDigit(first[len(first)-1]) || strings.HasSuffix(first, "N/A")) && hasDecimals().MatchString(strings.Join(cells[min(1, len(cells)-1):], " ")) {
		d.dropped(l)
	}
}

var hasDecimals = lazy.Compile(`\d\.\d`)

func wholeSize(text string) (record.Size, bool) {
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return record.Size{}, false
	}
	return record.Bytes(int64(n)), true
}

func decimals(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction)
}

// cell gives the text under a heading, or "".
func (r *row) cell(name string) string {
	if i := slices.IndexFunc(r.columns, func(c column) bool { return c.name == name }); i >= 0 {
		return r.cells[i]
	}
	return ""
}

func (r *row) figures() []figure {
	var figures []figure
	for i, c := range r.columns {
		if c.metric != "" && firstMetric(figures, c.metric) == "" {
			figures = append(figures, figure{c.metric, r.cells[i], c.scale})
		}
	}
	return figures
}

// addRow records a row. It is about latency if it has one, unless the caller
// prefers another metric. Empty messages have no bandwidth, and may take no time.
func (d *document) addRow(s subject, r *row, l line, prefer ...string) error {
	s.size, s.row = r.size, cmp.Or(r.label, s.row)
	figures := r.figures()
	primary := cmp.Or(firstMetric(figures, prefer...), firstMetric(figures, record.Latency, record.Bandwidth, record.Rate))
	if primary == "" {
		return d.badInput(l, "this row's header has no latency, bandwidth or rate in a known unit")
	}
	if r.size == record.Bytes(0) {
		figures = slices.DeleteFunc(figures, func(f figure) bool { return strings.Trim(f.text, "0.") == "" })
		if primary = firstMetric(figures, record.Latency, record.Rate); primary == "" {
			return nil
		}
	}
	d.add(s, primary, figures)
	return nil
}

// A setting is a line of a run's header that says how it was set up. The groups
// of its pattern, joined, are the value.
type setting struct {
	name    string
	pattern lazy.Regexp
}

func newSetting(name, pattern string) setting { return setting{name, lazy.Compile(pattern)} }

// read adds the settings that a line states.
func (v variant) read(text string, settings []setting) variant {
	for _, s := range settings {
		if m := s.pattern().FindStringSubmatch(text); m != nil {
			v = v.with(s.name, strings.Join(m[1:], "-"))
		}
	}
	return v
}
