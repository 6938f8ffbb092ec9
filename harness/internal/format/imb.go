package format

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	imbBanner    = lazy.Compile(`^#\s+Intel ?\(R\) MPI Benchmark(?:s| Suite) V?([^,]*)`)
	imbTitle     = lazy.Compile(`^# Benchmarking [A-Z][\w-]+$`)
	imbProcesses = lazy.Compile(`^# #processes = (\d+)(?: \(threads: (\d+))?`)
	imbGroups    = lazy.Compile(`^# \( *(\d+) groups of +(\d+) processes`)
	imbGivenUp   = lazy.Compile(`^(.*?)(\d+)\s+(time-out|out-of-mem|int-overflow)\.?;?(?:\s|$)`)
)

var imbSuffixes = map[string]string{
	"t": "", "t_avg": "", "t_ovrl": "", "t_min": "min", "t_max": "max", "t_pure": "pure", "t_cpu": "cpu",
}

func isIMBHeader(text string) bool {
	return strings.Contains(text, "#repetitions") && containsAny(text, []string{"[usec]", "/sec"})
}

func imbStage(text string) stage {
	switch {
	case !strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "Group"):
	case strings.Contains(text, "MPI Benchmark") && imbBanner().MatchString(text):
		return banner
	case isIMBHeader(text) || imbTitle().MatchString(text):
		return anywhere
	}
	return unknown
}

// An imbSection is one benchmark at one process count, in one mode.
type imbSection struct {
	name, processes, mode string
	variant               variant
	table                 *table
	rows                  int
	tooLarge              bool // IMB has refused a size
}

func (s imbSection) subject() subject {
	// The ping tests use two processes however many were started.
	if s.processes == "np2" && strings.HasPrefix(s.name, "Ping") {
		s.processes = ""
	}
	return subject{test: "imb", row: path.Join(s.name, s.processes, s.mode), variant: s.variant}
}

func readIMB(d *document, r run) error {
	var (
		s       imbSection
		running bool // begun, and not yet at MPI_Finalize
		mb      = imbMegabyte(r.lines)
	)
	for i, l := range r.lines {
		finalize := strings.Contains(l.text, "entering MPI_Finalize")
		if s.processes != "" && s.rows == 0 && (finalize || strings.HasPrefix(l.text, "# Benchmarking ")) {
			return d.unfinished(r.lines[:i], s.name+" ended before its result")
		}
		switch {
		case isIMBHeader(l.text):
			s.table = newTable(headings(l.text), mb, imbSuffixes)
			s.table.promote("latency_max")
		case !strings.HasPrefix(l.text, "#") || imbGivenUp().MatchString(l.text):
			if err := d.readIMBRow(&s, l); err != nil {
				return err
			}
		case imbBanner().MatchString(l.text):
			// IMB-MT prints nothing after its last row.
			running, d.out.Version = !strings.Contains(l.text, "MT part"), imbBanner().FindStringSubmatch(l.text)[1]
		case finalize:
			s, running = imbSection{}, false
		default:
			s.readComment(l.text)
			d.dropIfRow(s.table, l)
		}
	}
	switch {
	case running:
		return d.unfinished(r.lines, "the run was cut off before MPI_Finalize")
	case s.rows == 0 && (s.processes != "" || s.table != nil):
		return d.unfinished(r.lines, "the run ended before its result")
	case r.stage == banner:
		return d.needResult(r)
	}
	return nil
}

// imbMegabyte tells what a run means by Mbytes. It was 2^20 up to version 4, and
// is 10^6 now. Without such a banner, a row's time shows it: the bandwidth is 1,
// 2 or 4 messages in the longest time.
func imbMegabyte(lines []line) megabyte {
	var t *table
	for _, l := range lines {
		cells := strings.Fields(l.text)
		if m := imbBanner().FindStringSubmatch(l.text); m != nil && !strings.HasPrefix(m[1], "2017") {
			if strings.HasPrefix(m[1], "20") {
				return decimalMB
			}
			return binaryMB
		} else if isIMBHeader(l.text) {
			t = newTable(headings(l.text), decimalMB, imbSuffixes)
		} else if t != nil && len(cells) == len(t.columns) && !l.open {
			r := row{columns: t.columns, cells: cells}
			size, _ := number(r.cell("bytes"))
			time, _ := number(cmp.Or(r.cell("t_max"), r.cell("t")))
			printed, _ := number(r.cell("mbytes/sec"))
			if time < 0.5 || printed < 0.5 {
				continue // too few digits to tell
			}
			for _, mb := range []megabyte{decimalMB, binaryMB} {
				messages := printed * float64(mb) * time * 1e-6 / size
				if slices.ContainsFunc([]float64{1, 2, 4}, func(n float64) bool { return math.Abs(messages/n-1) < 0.02 }) {
					return mb
				}
			}
		}
	}
	return decimalMB
}

func (s *imbSection) readComment(text string) {
	if name, ok := strings.CutPrefix(text, "# Benchmarking "); ok {
		*s = imbSection{name: strings.Fields(name)[0]}
	} else if m := imbProcesses().FindStringSubmatch(text); m != nil {
		s.processes, s.variant = "np"+m[1], s.variant.with("threads", m[2])
	} else if m := imbGroups().FindStringSubmatch(text); m != nil {
		s.processes = "np" + m[1] + "x" + m[2]
	} else if _, mode, ok := strings.Cut(text, " MODE: "); ok {
		s.mode = strings.ToLower(mode)
	}
}

func (d *document) readIMBRow(section *imbSection, l line) error {
	s := section.subject()
	if m := imbGivenUp().FindStringSubmatch(l.text); m != nil && section.table != nil {
		s.size, _ = wholeSize(m[2])
		switch {
		case m[1] != "" && !isNumber(strings.TrimSpace(m[1])):
			d.dropped(l)
		case m[3] == "time-out":
			primary := record.Bandwidth
			if section.table.has(record.Latency) {
				primary = record.Latency
			}
			d.flag(s, primary, record.Invalid, "IMB gave up on this size: "+quote(l.text))
		case !section.tooLarge:
			// Which sizes fit does not depend on speed, so the sweep is only a shorter one.
			d.warn("line %d: IMB left out the sizes of %s from %s on: %s", l.number, s.row, s.size, quote(l.text))
			section.tooLarge = true
		}
		section.rows++
		return nil
	}
	r, err := d.readRow(section.table, l)
	if r == nil {
		return err
	}
	section.rows++
	if group := r.cell("group"); group != "" {
		s.instance = "group" + group
	}
	first := len(d.out.Records)
	err = d.addRow(s, r, l)
	if defects, _ := number(r.cell("defects")); defects != 0 {
		d.corruptSince(first, "IMB's check found defects: "+r.cell("defects"))
	}
	return err
}
