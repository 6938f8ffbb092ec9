package format

import (
	"math"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	libfabricHeader = lazy.Compile(`^(name\s+)?bytes\s+(#sent\s+#ack|iters)\s+total\s+time\s+(.*usec/xfer.*)`)
	// A row has counts such as 1.5k, the time in all, and then the figures.
	libfabricRow  = lazy.Compile(`^(?:(\S.*?)\s+)??(\d+(?:\.\d+)?)([kmg]?)\s+\d+[kmb]?\s+(?:([=+-])\d+[kmb]?\s+)?[\d.]+[kmg]?\s+[\d.]+s\s*(.*)$`)
	libfabricYAML = lazy.Compile(`^- \{ xfer_size: (\d+),.* MB/sec: (\S+), usec/xfer: ([^\s,]+)(?:, Mxfers/sec: (\S+))? \}`)
)

func libfabricStage(text string) stage {
	switch {
	case !strings.Contains(text, "usec/xfer"):
	case libfabricHeader().MatchString(text):
		return header
	case libfabricYAML().MatchString(text):
		return anywhere
	}
	return unknown
}

// readLibfabric reads fi_pingpong and the benchmarks of fabtests, which print
// neither their name nor their provider.
func readLibfabric(d *document, r run) error {
	c := d.command(r)
	name, _ := c.program()
	s, prefer := subject{test: "fabtests"}, record.Latency
	if strings.Contains(r.first.text, "#sent") {
		s.test = "fi_pingpong"
	} else if s.variant = s.variant.with("program", name); strings.HasSuffix(name, "_bw") {
		prefer = record.Bandwidth
	}
	s.variant = s.variant.with("provider", c.own().value("-p")).with("endpoint", c.own().value("-e"))
	var t *table
	for _, l := range r.lines {
		if m := libfabricHeader().FindStringSubmatch(l.text); m != nil {
			t = newTable(strings.Fields(m[3]), decimalMB, nil)
		} else if m := libfabricYAML().FindStringSubmatch(l.text); m != nil {
			s.size, _ = wholeSize(m[1])
			d.add(s, prefer, []figure{{record.Bandwidth, m[2], 1e6}, {record.Latency, m[3], 1e-6}, {record.Rate, m[4], 1e6}})
		} else if containsAny(l.text, []string{"Error at iteration=", "Data check error"}) {
			d.flag(s, record.Faults, record.Corrupt, quote(l.text))
		} else if strings.Contains(l.text, ", ret=-") || strings.HasPrefix(l.text, "result: Fail") {
			return d.failed(l)
		} else if err := d.readLibfabricRow(s, t, strings.HasPrefix(r.first.text, "name"), l, prefer); err != nil {
			return err
		}
	}
	return d.needResult(r)
}

func (d *document) readLibfabricRow(s subject, t *table, named bool, l line, prefer string) error {
	m := libfabricRow().FindStringSubmatch(l.text)
	switch {
	case t == nil:
		return nil
	case (m == nil && l.open || m != nil && m[5] == "") && isNumber(strings.TrimRight(strings.Fields(l.text)[0], "kmg")):
		return d.cutOff(l)
	case m == nil || m[5] == "" || (m[1] != "") != named:
		d.dropIfRow(t, l)
		return nil
	}
	l.text = m[5]
	r, err := d.readRow(t, l)
	if r == nil {
		return err
	}
	s.row = m[1]
	var exact bool
	if r.size, exact = d.libfabricSize(m[2], m[3]); !exact {
		s.row = strings.TrimPrefix(s.row+"/"+m[2]+m[3], "/")
	}
	if m[4] == "+" || m[4] == "-" {
		s.size = r.size
		d.flag(s, prefer, record.Invalid, "the messages sent and those acknowledged differ in number")
		return nil
	}
	return d.addRow(s, r, l, prefer)
}

// libfabricSize reads a size such as 1.5k. It is printed with one decimal, which
// is exact only for the sizes of the program's own sweeps.
func (d *document) libfabricSize(digits, suffix string) (size record.Size, exact bool) {
	scale := math.Pow(1024, float64(strings.Index(" kmg", suffix)))
	v, _ := strconv.ParseFloat(digits, 64)
	given := d.opt.Size
	if size, ok := wholeSize(splitCommand(d.opt.Command...).own().value("-S")); ok {
		given = size
	}
	switch off := float64(given.Int64())/scale - v; {
	case given.Known() && off >= 0 && off < 1:
		return given, true
	case 2*v == math.Trunc(2*v) && v < 1<<20:
		return record.Bytes(int64(v * scale)), true
	}
	return record.Size{}, false
}
