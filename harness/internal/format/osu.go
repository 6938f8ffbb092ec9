package format

import (
	"cmp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	osuTitle = lazy.Compile(`^# OSU ((?:MPI|OpenSHMEM|UPC|[NRX]CCL|One Sided).*?) Test(?: v(\d\S*))?$`)
	// A title with no version is a comment, unless it ends as OSU's own do.
	osuKind   = lazy.Compile(`(?:Latency|Bandwidth|Rate|Put|Get|Init|World|Persistent) Test$| v\d\S*$`)
	osuHeader = lazy.Compile(`^(?:#\s*(?:Size|Operation)\s.*(?:\([num]?s(?:ec)?\)|B/s|Messages/s)|#?\s*(?:Avg Latency|Overall) ?\(\w+\))`)
	osuInit   = lazy.Compile(`nprocs: (\d+), min: (\S+) ms, max: (\S+) ms, avg: (\S+) ms`)
	osuFlavor = lazy.Compile(`-(cuda|rocm|openacc|sycl)\b`)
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

var osuSettings = []setting{
	newSetting("buffers", `^# (?:Send Buffer|Rank 0 Memory) on \w+ \((\w+)\) and .* \((\w+)\)`),
	newSetting("pairs", `^# (?:\[ pairs|Pairs): (\d+)`),
	newSetting("window", `\[ window size: (\w+)`),
	newSetting("creation", `^# Window creation: (?:MPI_Win_)?(\S+)`),
	newSetting("sync", `^# Synchronization: (?:MPI_Win_)?(\w+)`),
	newSetting("senders", `^# Number of (?:Sender threads|forked processes in sender): (\d+)`),
	newSetting("receivers", `^# Number of (?:Receiver threads|forked processes in receiver): (\d+)`),
}

func isOSUHeader(text string) bool {
	return (strings.HasPrefix(text, "#") || strings.HasPrefix(text, "Overall") || strings.HasPrefix(text, "Avg")) && osuHeader().MatchString(text)
}

func osuStage(text string) stage {
	switch {
	case strings.HasPrefix(text, "# OSU ") && osuTitle().MatchString(text) && osuKind().MatchString(text):
		return title
	case isOSUHeader(text):
		return anywhere // there is one for each data type
	}
	return unknown
}

func osuName(title string) string {
	title = osuNames.Replace(osuFlavor().ReplaceAllString(strings.ToLower(title), ""))
	if rest, twoSided := strings.CutPrefix(title, "mpi "); twoSided {
		title = strings.TrimSuffix(rest, " latency")
	}
	return "osu_" + slug(strings.TrimPrefix(title, "mpi_"))
}

func readOSU(d *document, r run) error {
	var (
		test    = subject{test: "osu"}
		flavour string
		t       *table
		awaited bool // a title or a header has no row yet
	)
	for _, l := range r.lines {
		before := len(d.out.Records)
		switch {
		case osuStage(l.text) == title:
			m := osuTitle().FindStringSubmatch(l.text)
			test.test, awaited, d.out.Version = osuName(m[1]), m[2] != "", cmp.Or(m[2], d.out.Version)
			flavour = strings.TrimPrefix(osuFlavor().FindString(strings.ToLower(m[1])), "-")
		case isDigit(l.text[0]) && strings.Contains(string(test.variant), "window=varied"):
			d.warn("line %d: the matrices of osu_mbw_mr -V were left out; run it without -V", l.number)
			return nil
		case strings.HasPrefix(l.text, "# Datatype:"):
			test.row = strings.Trim(strings.TrimPrefix(l.text, "# Datatype:"), " .")
		case isOSUHeader(l.text):
			t, awaited = newOSUTable(l.text), true
			// A collective on device memory says so only in its title.
			test.variant = test.variant.with("buffers", flavour).with("ranks", d.echo(r).ranks())
		case strings.HasPrefix(l.text, "#"):
			test.variant = test.variant.read(l.text, osuSettings)
			d.dropIfRow(t, l)
		case containsAny(l.text, []string{"DATA VALIDATION ERROR", "fail data validation"}):
			d.flag(test, record.Faults, record.Corrupt, quote(l.text))
		case strings.HasPrefix(l.text, "This is a test with "):
			awaited = false // osu_hello measures nothing
		case osuInit().MatchString(l.text):
			m := osuInit().FindStringSubmatch(l.text)
			test.variant = test.variant.with("ranks", m[1])
			d.add(test, record.Latency, []figure{{record.Latency, m[4], 1e-3}, {"latency_min", m[2], 1e-3}, {"latency_max", m[3], 1e-3}})
		default:
			s := test
			s.variant = s.variant.with("type", s.row)
			if err := d.readOSURow(s, t, l); err != nil {
				return err
			}
		}
		if len(d.out.Records) > before {
			awaited = false
		}
	}
	if t == nil || !t.labelled {
		d.dropSoleRows()
	}
	if awaited {
		return d.unfinished(r.lines, "the run ended before its result")
	}
	return nil
}

func newOSUTable(header string) *table {
	names := headings(header)
	labelled := names[0] == "Operation"
	if labelled {
		names = names[1:]
	}
	t := newTable(names, decimalMB, osuSuffixes)
	t.labelled = labelled
	return t
}

func (d *document) readOSURow(s subject, t *table, l line) error {
	if t != nil && t.labelled {
		l.text = l.text[max(0, strings.LastIndex(l.text, "shmem_")):]
	}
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
