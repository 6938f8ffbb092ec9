package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var nixlHeading = lazy.Compile(`Batch Size|\S[^()]*\([^)]*\)`)

var nixlSuffixes = map[string]string{"b/w": "", "avg lat.": "", "aggregate b/w": "aggregate"}

var nixlSettings = []setting{
	newSetting("backend", `^Backend \(.*\)\s*: (\S+)`),
	newSetting("operation", `^Op type \(.*\)\s*: (\S+)`),
	newSetting("initiator", `^Initiator seg type \(.*\)\s*: (\S+)`),
	newSetting("target", `^Target seg type \(.*\)\s*: (\S+)`),
	newSetting("scheme", `^Scheme \(.*\)\s*: (\S+)`),
	newSetting("mode", `^Mode \(.*\)\s*: (\S+)`),
	newSetting("devices", `^Num initiator dev \(.*\)\s*: (\d+)`),
	newSetting("threads", `^Num threads \(.*\)\s*: (\d+)`),
}

func nixlStage(text string) stage {
	switch {
	case text == "NIXLBench Configuration":
		return banner
	case strings.HasPrefix(text, "Block Size (B)") && strings.Contains(text, "Batch Size"):
		return header
	}
	return unknown
}

func newNixlTable(header string) *table {
	t := newTable(nixlHeading().FindAllString(header, -1), decimalMB, nixlSuffixes)
	t.columns[0].name, t.decimals = "size", 6
	for i, c := range t.columns {
		// Each phase of a transfer has a percentile of its own.
		if phase, ok := strings.CutPrefix(c.name, "p99 "); ok {
			t.columns[i].metric, t.decimals = "latency_p99_"+slug(phase), 1
		}
	}
	return t
}

func readNixl(d *document, r run) error {
	s := subject{test: "nixlbench"}
	var t *table
	for _, l := range r.lines {
		switch {
		case nixlStage(l.text) == header:
			t = newNixlTable(l.text)
		case strings.HasPrefix(l.text, "Consistency check failed"):
			d.flag(subject{test: s.test, variant: s.variant}, record.Faults, record.Corrupt, quote(l.text))
			return nil
		case t == nil:
			s.variant = s.variant.read(l.text, nixlSettings)
		default:
			row, err := d.readRow(t, l)
			if row != nil {
				s.row = "batch" + row.cell("batch size")
				err = d.addRow(s, row, l, record.Bandwidth)
			}
			if err != nil {
				return err
			}
		}
	}
	return d.needResult(r)
}
