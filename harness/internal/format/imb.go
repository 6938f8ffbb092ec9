package format

import (
	"path"
	"regexp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

var (
	imbBanner    = regexp.MustCompile(`^#\s+Intel ?\(R\) MPI Benchmark(?:s| Suite) V?([^,]*)`)
	imbProcesses = regexp.MustCompile(`^# #processes = (\d+)`)
	imbGroups    = regexp.MustCompile(`^# \( *(\d+) groups of +(\d+) processes`)
	imbGivenUp   = regexp.MustCompile(`^(\d+)\s+(?:time-out|out-of-mem|int-overflow)`)
)

var imbSuffixes = map[string]string{
	"t": "", "t_avg": "", "t_ovrl": "", "t_min": "min", "t_max": "max", "t_pure": "pure", "t_cpu": "cpu",
}

func isIMBHeader(text string) bool {
	return strings.Contains(text, "#repetitions") && containsAny(text, []string{"[usec]", "/sec"})
}

func markIMB(text string) bool {
	return isIMBHeader(text) || strings.Contains(text, "MPI Benchmark") && imbBanner.MatchString(text)
}

// An imbSection is one benchmark at one process count, in one mode.
type imbSection struct {
	name, processes, mode string
	table                 *table
}

func (s imbSection) subject() subject {
	// The ping tests use two processes however many were started.
	if s.processes == "np2" && strings.HasPrefix(s.name, "Ping") {
		s.processes = ""
	}
	return subject{test: "imb", row: path.Join(s.name, s.processes, s.mode)}
}

func readIMB(d *document) error {
	var (
		s       imbSection
		running bool // begun, and not yet at MPI_Finalize
	)
	for _, l := range d.lines {
		switch {
		case isIMBHeader(l.text):
			s.table = newTable(l.text, decimalMB, imbSuffixes)
			s.table.promote("latency_max")
		case !strings.HasPrefix(l.text, "#"):
			if err := d.readIMBRow(s, l); err != nil {
				return err
			}
		case imbBanner.MatchString(l.text):
			if running {
				return d.unfinished("a run was cut off before MPI_Finalize")
			}
			running, d.out.Version = true, imbBanner.FindStringSubmatch(l.text)[1]
		case strings.Contains(l.text, "entering MPI_Finalize"):
			s, running = imbSection{}, false
		default:
			s.readComment(l.text)
		}
	}
	if running {
		return d.unfinished("the run was cut off before MPI_Finalize")
	}
	return nil
}

func (s *imbSection) readComment(text string) {
	if name, ok := strings.CutPrefix(text, "# Benchmarking "); ok {
		*s = imbSection{name: strings.Fields(name)[0]}
	} else if m := imbProcesses.FindStringSubmatch(text); m != nil {
		s.processes = "np" + m[1]
	} else if m := imbGroups.FindStringSubmatch(text); m != nil {
		s.processes = "np" + m[1] + "x" + m[2]
	} else if _, mode, ok := strings.Cut(text, " MODE: "); ok {
		s.mode = strings.ToLower(mode)
	}
}

func (d *document) readIMBRow(section imbSection, l line) error {
	s := section.subject()
	if m := imbGivenUp.FindStringSubmatch(l.text); m != nil && section.table != nil {
		primary := record.Bandwidth
		if section.table.has(record.Latency) {
			primary = record.Latency
		}
		s.size, _ = wholeSize(m[1])
		d.flag(s, primary, record.Invalid, "IMB gave up on this size: "+quote(l.text))
		return nil
	}
	r, err := d.readRow(section.table, l)
	if r == nil {
		return err
	}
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
