package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	uccTitle  = lazy.Compile(`^Collective: {2,}(\S.*)`)
	uccHeader = lazy.Compile(`^Count\s+Size\s+Time, us`)
)

var uccSettings = []setting{
	newSetting("memory", `^Memory type:\s+(\S.*)`),
	newSetting("datatype", `^Datatype:\s+(\w+)`),
	newSetting("reduction", `^Reduction:\s+(\w\w+)`),
	newSetting("inplace", `^Inplace:\s+(\d)`),
}

func uccStage(text string) stage {
	switch {
	case !strings.HasPrefix(text, "Co"):
	case uccTitle().MatchString(text):
		return title
	case uccHeader().MatchString(text):
		return header
	}
	return unknown
}

// newUCCTable gives the columns under a header of two lines. Those of -F hold
// the bus bandwidth, though older versions call it just the bandwidth.
func newUCCTable(header string) *table {
	t := &table{decimals: 2, columns: []column{
		{name: "count"}, {name: "size"},
		{metric: record.Latency, scale: 1e-6}, {metric: "latency_min", scale: 1e-6}, {metric: "latency_max", scale: 1e-6},
	}}
	if strings.Contains(header, "Bandwidth, GB/s") {
		for _, metric := range []string{"bandwidth_bus", "bandwidth_bus_max", "bandwidth_bus_min"} {
			t.columns = append(t.columns, column{metric: metric, scale: 1e9})
		}
	}
	return t
}

func readUCC(d *document, r run) error {
	s := subject{test: "ucc_perftest"}
	var t *table
	for _, l := range r.lines {
		if m := uccTitle().FindStringSubmatch(l.text); m != nil {
			s.test = "ucc_" + slug(m[1])
		} else if uccHeader().MatchString(l.text) {
			t, s.variant = newUCCTable(l.text), s.variant.with("ranks", d.echo(r).ranks())
		} else if t == nil {
			s.variant = s.variant.read(l.text, uccSettings)
		} else if err := d.readUCCRow(s, t, l); err != nil {
			return err
		}
	}
	return d.needResult(r)
}

func (d *document) readUCCRow(s subject, t *table, l line) error {
	// A barrier has neither a count nor a size.
	if cells := strings.Fields(l.text); len(cells) > 2 && cells[0] == "N/A" {
		t, l.text = &table{columns: t.columns[2:], decimals: t.decimals}, strings.Join(cells[2:], " ")
	}
	l.open = l.open && !strings.HasSuffix(l.text, "N/A")
	r, err := d.readRow(t, l)
	if r == nil {
		return err
	}
	return d.addRow(s, r, l)
}
