package format

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

var (
	// A row is printed in three parts, so a log line may begin inside it.
	ncclLog     = regexp.MustCompile(`(?:\[[^\]]*\] )?(?:[A-Za-z][\w.-]*)?:\d+:\d+ \[\d+\] .*`)
	ncclClock   = regexp.MustCompile(`\s\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d`)
	ncclUnit    = regexp.MustCompile(`\((\S+)\)`)
	ncclBounds  = regexp.MustCompile(`^# Out of bounds values\s*: (\d+) [A-Z]`)
	ncclProgram = regexp.MustCompile(`\b\w+_perf\b`)
)

var ncclMetrics = map[string]string{
	"time": record.Latency, "cputime": record.Latency, "algbw": record.Bandwidth, "busbw": "bandwidth_bus",
	"i_min": "latency_min", "i_max": "latency_max", "i_p99": "latency_p99",
}

// ncclBandwidthFrom is the size from which a row is about bandwidth. Below it,
// algbw's two decimals of a GB/s are too coarse to show a slowdown.
const ncclBandwidthFrom = 1 << 20

func isNCCLHeader(text string) bool {
	return strings.HasPrefix(text, "#") && strings.Contains(text, " algbw") && strings.Contains(text, " size")
}

func markNCCL(text string) bool {
	return isNCCLHeader(text) || strings.HasPrefix(text, "# nThread ")
}

type ncclReader struct {
	*document
	test         string
	inPlaceFirst bool
	columns      []column // nil outside a table
	cells        []string // of a row that a log line interrupted
	first        int      // the table's first record
	sawEmpty     bool
	running      bool
}

func readNCCL(d *document) error {
	n := ncclReader{document: d, test: cmp.Or(ncclProgram.FindString(strings.Join(d.opt.Command, " ")), "nccl")}
	defer d.dropSoleRows()
	for _, l := range d.lines {
		read := n.readCells
		if strings.HasPrefix(l.text, "#") {
			read = n.readComment
		}
		if err := read(l); err != nil {
			return err
		}
	}
	if n.running {
		return d.unfinished("the run was cut off before its count of wrong values")
	}
	return nil
}

func (n *ncclReader) readComment(l line) error {
	switch text := l.text; {
	case markNCCL(text) && n.columns != nil:
		return n.unfinished("a run was cut off before its count of wrong values")
	case isNCCLHeader(text):
		n.readHeader(text)
	case markNCCL(text):
		n.running = true
	case strings.Contains(text, "in-place"):
		n.inPlaceFirst = strings.Index(text, "in-place") < strings.Index(text, "out-of-place")
	case strings.Contains(text, "(B)"):
		n.readUnits(text)
	case strings.HasPrefix(text, "# nccl-tests version "):
		n.out.Version = strings.Fields(text)[3]
	case strings.HasPrefix(text, "# Collective test starting: "):
		n.test = strings.Fields(text)[4]
	case ncclBounds.MatchString(text):
		if len(n.cells) > 0 {
			return n.unfinished("the last row is incomplete")
		}
		blamed := slices.ContainsFunc(n.out.Records[n.first:], isCorrupt)
		if count := ncclBounds.FindStringSubmatch(text)[1]; count != "0" && !blamed {
			n.corruptSince(n.first, "the run counted "+count+" values out of bounds")
		}
		n.columns, n.running = nil, false
	case strings.HasPrefix(text, "# error: ") || strings.HasSuffix(text, "FAILED"):
		return n.failed(l)
	}
	return nil
}

// readHeader names the columns. Each figure has two, one for either placement.
func (n *ncclReader) readHeader(text string) {
	n.first, n.running, n.sawEmpty = len(n.out.Records), true, false
	seen := map[string]bool{}
	for _, name := range strings.Fields(text[1:]) {
		if name == "timestamp" {
			continue
		}
		c := column{name: name, metric: ncclMetrics[name], scale: units["GB/s"].scale}
		if record.UnitOf(c.metric) == record.Seconds {
			c.scale = units["us"].scale
		}
		if c.metric != "" && seen[name] != n.inPlaceFirst {
			c.metric += "_inplace"
		}
		seen[name] = true
		n.columns = append(n.columns, c)
	}
}

func (n *ncclReader) readUnits(text string) {
	for _, m := range ncclUnit.FindAllStringSubmatch(text, -1) {
		u, ok := lookupUnit(m[1], decimalMB)
		for i, c := range n.columns {
			if ok && strings.HasPrefix(c.metric, u.family) {
				n.columns[i].scale = u.scale
			}
		}
	}
}

func (n *ncclReader) readCells(l line) error {
	if n.columns == nil {
		return nil
	}
	cells := strings.Fields(ncclClock.ReplaceAllString(ncclLog.ReplaceAllString(l.text, ""), ""))
	if len(cells) < 2 || !isNumber(cells[0]) || !isNumber(cells[1]) {
		return nil
	}
	n.cells = append(n.cells, cells...)
	// Older versions leave redop blank for collectives that reduce nothing.
	redop := slices.IndexFunc(n.columns, func(c column) bool { return c.name == "redop" })
	if redop >= 0 && redop < len(n.cells) && isNumber(n.cells[redop]) {
		n.cells = slices.Insert(n.cells, redop, "")
	}
	if len(n.cells) < len(n.columns) {
		return nil
	}
	r := row{columns: n.columns, cells: n.cells}
	n.cells = nil
	size, ok := wholeSize(r.cell("size"))
	if !ok || len(r.cells) > len(r.columns) {
		return n.cutOff(l)
	}
	n.addCells(size, r)
	return nil
}

func (n *ncclReader) addCells(size record.Size, r row) {
	// Every size that is too small to share among the ranks is printed as 0.
	if size.Int64() == 0 && n.sawEmpty {
		return
	}
	n.sawEmpty = size.Int64() == 0
	s := subject{test: n.test, row: path.Join(r.cell("type"), r.cell("redop")), size: size}
	if root := r.cell("root"); root != "" && root != "-1" {
		s.row = path.Join(s.row, "root"+root)
	}
	figures := r.figures()
	primary := firstMetric(figures, record.Latency, record.Bandwidth)
	if size.Int64() >= ncclBandwidthFrom {
		primary = firstMetric(figures, record.Bandwidth, record.Latency)
	}
	first := len(n.out.Records)
	n.add(s, primary, figures)
	for i, c := range r.columns {
		if wrong, _ := number(r.cells[i]); c.name == "#wrong" && wrong != 0 {
			n.corruptSince(first, r.cells[i]+" values were wrong")
		}
	}
}
