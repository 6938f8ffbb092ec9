package format

import (
	"regexp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

var (
	osuTitle  = regexp.MustCompile(`^# OSU (.*?)(?: Test)?(?: v(\d\S*))?$`)
	osuHeader = regexp.MustCompile(`^(?:#\s*Size\s.*(?:\(\w+\)|B/s)|#?\s*(?:Avg Latency|Overall) ?\(\w+\))`)
	osuInit   = regexp.MustCompile(`^nprocs: \d+, min: (\S+) ms, max: (\S+) ms, avg: (\S+) ms`)
	osuFlavor = regexp.MustCompile(`-(?:cuda|rocm|openacc|sycl)\b`)
)

var osuSuffixes = map[string]string{
	"latency": "", "avg latency": "", "overall": "", "bandwidth": "", "bi-bandwidth": "",
	"min latency": "min", "max latency": "max",
}

// osuNames turns the words of a title into those of the program's name.
var osuNames = strings.NewReplacer(
	"multiple bandwidth / message rate", "mbw_mr", "bi-directional bandwidth", "bibw", "bandwidth", "bw",
	"multi latency", "multi_lat", "multi-threaded latency", "latency_mt", "multi-process latency", "latency_mp",
	"non-blocking ", "i", "all-to-all", "alltoall", "broadcast", "bcast", " personalized exchange", "",
)

func markOSU(text string) bool {
	return strings.HasPrefix(text, "# OSU ") || containsAny(text, []string{"Size", "Latency", "Overall"}) && osuHeader.MatchString(text)
}

func osuName(title string) string {
	title = osuNames.Replace(osuFlavor.ReplaceAllString(strings.ToLower(title), ""))
	if rest, twoSided := strings.CutPrefix(title, "mpi "); twoSided {
		title = strings.TrimSuffix(rest, " latency")
	}
	return "osu_" + slug(strings.TrimPrefix(title, "mpi_"))
}

func readOSU(d *document) error {
	var (
		s       = subject{test: "osu"}
		t       *table
		awaited bool // a title or a header has no row yet
	)
	for _, l := range d.lines {
		var err error
		before := len(d.out.Records)
		switch {
		case strings.HasPrefix(l.text, "# OSU "):
			if awaited {
				return d.unfinished("a run ended before its result")
			}
			m := osuTitle.FindStringSubmatch(l.text)
			s, t, awaited, d.out.Version = subject{test: osuName(m[1])}, nil, true, m[2]
		case strings.HasPrefix(l.text, "# Datatype:"):
			s.row = strings.Trim(strings.TrimPrefix(l.text, "# Datatype:"), " .")
		case markOSU(l.text):
			t, awaited = newTable(l.text, decimalMB, osuSuffixes), true
		case strings.Contains(l.text, "DATA VALIDATION ERROR"):
			d.flag(s, record.Faults, record.Corrupt, quote(l.text))
		case osuInit.MatchString(l.text):
			m := osuInit.FindStringSubmatch(l.text)
			d.add(s, record.Latency, []figure{{record.Latency, m[3], 1e-3}, {"latency_min", m[1], 1e-3}, {"latency_max", m[2], 1e-3}})
		default:
			err = d.readOSURow(s, t, l)
		}
		if err != nil {
			return err
		}
		awaited = awaited && len(d.out.Records) == before
	}
	d.dropSoleRows()
	if awaited {
		return d.unfinished("the run ended before its result")
	}
	return nil
}

func (d *document) readOSURow(s subject, t *table, l line) error {
	r, err := d.readRow(t, l)
	if r == nil {
		return err
	}
	first := len(d.out.Records)
	err = d.addRow(s, r, l)
	if strings.HasPrefix(strings.ToLower(r.cell("validation")), "fail") {
		d.corruptSince(first, "the data failed validation")
	}
	return err
}
