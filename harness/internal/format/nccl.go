package format

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	// A row is printed in three parts, so a log line may begin inside it.
	ncclLog     = lazy.Compile(`(?:\[[^\]]*\] )?(?:[A-Za-z][\w.-]*)?:\d+:\d+ \[\d+\] .*`)
	ncclClock   = lazy.Compile(`\s\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d`)
	ncclUnit    = lazy.Compile(`\((\S+)\)`)
	ncclBounds  = lazy.Compile(`^# Out of bounds values\s*: (\d+) [A-Z]`)
	ncclRank    = lazy.Compile(`^# +Rank +\d+ (?:Group +(\d+) )?Pid +\d+ on +(\S+)`)
	ncclRow     = lazy.Compile(`\s(\d+\s+\d+\s+[a-z]\w+\s+(?:[a-z]+\s+)?-?\d.*)`)
	ncclProgram = lazy.Compile(`\b\w+_perf\b`)
)

var ncclMetrics = map[string]string{
	"time": record.Latency, "cputime": record.Latency, "algbw": record.Bandwidth, "busbw": "bandwidth_bus",
	"i_min": "latency_min", "i_max": "latency_max", "i_p99": "latency_p99",
}

// ncclBandwidthFrom is the size from which a row is about bandwidth. Below it,
// algbw's two decimals of a GB/s are too coarse to show a slowdown.
const ncclBandwidthFrom = 1 << 20

// ncclHostsNamed is how many hosts a variant lists. More are given by a checksum.
const ncclHostsNamed = 4

func isNCCLHeader(text string) bool {
	return strings.HasPrefix(text, "#") && strings.Contains(text, " algbw") && strings.Contains(text, " size")
}

func ncclStage(text string) stage {
	switch {
	case strings.Contains(text, `"nccl_version"`) && !strings.HasPrefix(text, "{"):
		return report
	case strings.Contains(text, `"nccl_version"`):
		return alone
	case !strings.HasPrefix(text, "#"):
	case strings.HasPrefix(text, "# nccl-tests version "):
		return banner
	case strings.HasPrefix(text, "# Collective test starting: "):
		return title
	case strings.HasPrefix(text, "# nThread "):
		return settings
	case isNCCLHeader(text):
		return header
	}
	return unknown
}

var ncclSettings = []setting{
	newSetting("gpus", `^# nThread \d+ nGpus ([2-9]|\d\d+)`),
	newSetting("graph", `^# nThread .* graph: ([1-9]\d*)`),
	newSetting("aggregated", `^# nThread .* agg iters: ([2-9]|\d\d+)`),
}

type ncclReader struct {
	*document
	subject
	run          run
	hosts        []string // one for each rank
	groups       int
	inPlaceFirst bool
	columns      []column // nil outside the table
	cells        []string // of a row that a log line interrupted
	first        int      // the run's first record
	sawEmpty     bool
	ended        bool
}

func readNCCL(d *document, r run) error {
	defer d.dropSoleRows()
	n := ncclReader{document: d, run: r, first: len(d.out.Records)}
	n.test = cmp.Or(ncclProgram().FindString(strings.Join(d.opt.Command, " ")), "nccl")
	if strings.Contains(r.first.text, `"nccl_version"`) {
		return n.readJSON()
	}
	for _, l := range r.lines {
		read := n.readCells
		if strings.HasPrefix(l.text, "#") {
			read = n.readComment
		}
		if err := read(l); err != nil {
			return err
		}
	}
	if !n.ended {
		return d.unfinished(r.lines, "the run was cut off before its count of wrong values")
	}
	return d.needResult(r)
}

func (n *ncclReader) readComment(l line) error {
	switch text := l.text; {
	case isNCCLHeader(text):
		n.readHeader(text)
		n.describe()
	case strings.HasPrefix(text, "# nThread "):
		n.variant = n.variant.read(text, ncclSettings)
	case ncclRank().MatchString(text):
		m := ncclRank().FindStringSubmatch(text)
		group, _ := strconv.Atoi(m[1])
		n.hosts, n.groups = append(n.hosts, m[2]), max(n.groups, group+1)
	case strings.Contains(text, "in-place") && n.columns == nil:
		n.inPlaceFirst = strings.Index(text, "in-place") < strings.Index(text, "out-of-place")
	case strings.Contains(text, "(B)"):
		n.readUnits(text)
	case strings.HasPrefix(text, "# nccl-tests version "):
		n.out.Version = strings.Fields(text)[3]
	case strings.HasPrefix(text, "# Collective test starting: "):
		n.test = strings.Fields(text)[4]
	case ncclBounds().MatchString(text):
		if len(n.cells) > 0 {
			return n.unfinished(n.run.lines, "the last row is incomplete")
		}
		n.outOfBounds(ncclBounds().FindStringSubmatch(text)[1])
		n.columns, n.ended = nil, true
	case strings.HasPrefix(text, "# error: ") && n.ended:
		// A run that finished prints NCCL's last warning this way.
		n.warn("line %d: the run finished, and NCCL's last warning was %s", l.number, quote(strings.TrimPrefix(text, "# error: ")))
	case strings.HasPrefix(text, "# error: ") || strings.HasSuffix(text, "FAILED"):
		return n.failed(l)
	case n.columns != nil && ncclRow().MatchString(text):
		n.dropped(l)
	}
	return nil
}

func (n *ncclReader) outOfBounds(count string) {
	if count != "0" && !slices.ContainsFunc(n.out.Records[n.first:], isCorrupt) {
		n.corruptSince(n.first, "the run counted "+count+" values out of bounds")
	}
}

// describe adds to the variant what ran, and where.
func (n *ncclReader) describe() {
	// Versions before 2.16 do not print their own name.
	if name, _ := n.echo(n.run).program(); n.test == "nccl" {
		n.variant = n.variant.with("collective", strings.TrimSuffix(strings.TrimSuffix(name, "_mpi"), "_perf"))
	}
	if len(n.hosts) == 0 {
		return
	}
	hosts := slices.Compact(slices.Sorted(slices.Values(n.hosts)))
	n.variant = n.variant.with("ranks", strconv.Itoa(len(n.hosts))).with("nodes", strconv.Itoa(len(hosts)))
	if n.groups > 1 {
		n.variant = n.variant.with("groups", strconv.Itoa(n.groups))
	}
	list := strings.Join(hosts, "+")
	if len(hosts) > ncclHostsNamed {
		list = fmt.Sprintf("%s..%s-%08x", hosts[0], hosts[len(hosts)-1], crc32.ChecksumIEEE([]byte(list)))
	}
	n.variant = n.variant.with("hosts", list)
}

// readHeader names the columns. Each figure has two, one for either placement.
func (n *ncclReader) readHeader(text string) {
	seen := map[string]bool{}
	for _, name := range strings.Fields(text[1:]) {
		if name == "timestamp" {
			continue
		}
		c := column{name: name, metric: ncclMetrics[name], scale: 1e9}
		if record.UnitOf(c.metric) == record.Seconds {
			c.scale = 1e-6
		}
		if c.metric != "" && seen[name] != n.inPlaceFirst {
			c.metric += "_inplace"
		}
		seen[name] = true
		n.columns = append(n.columns, c)
	}
}

func (n *ncclReader) readUnits(text string) {
	for _, m := range ncclUnit().FindAllStringSubmatch(text, -1) {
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
	text := ncclLog().ReplaceAllString(l.text, "")
	// Or a row begins inside a log line, which was written in two parts.
	if m := ncclRow().FindStringSubmatch(l.text); m != nil && len(n.cells) == 0 && !isNumber(strings.Fields(l.text)[0]) {
		text = ncclLog().ReplaceAllString(m[1], "")
	}
	cells := strings.Fields(ncclClock().ReplaceAllString(text, ""))
	if len(cells) < 2 || !isNumber(cells[0]) || !isNumber(cells[1]) {
		// The figures of one placement are a time, two bandwidths and a count.
		n.dropIfRow(&table{columns: make([]column, 4)}, l)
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
	return n.countRow()
}

func (n *ncclReader) addCells(size record.Size, r row) {
	// Every size that is too small to share among the ranks is printed as 0.
	if size.Int64() == 0 && n.sawEmpty {
		return
	}
	n.sawEmpty = size.Int64() == 0
	s := n.subject
	s.size, s.row = size, path.Join(r.cell("type"), r.cell("redop"))
	s.variant = s.variant.with("type", r.cell("type")).with("op", r.cell("redop"))
	if root := r.cell("root"); root != "" && root != "-1" {
		s.row, s.variant = path.Join(s.row, "root"+root), s.variant.with("root", root)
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
