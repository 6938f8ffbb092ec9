package result

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// CaseID is a case's identity. It comes from one record alone, so it stays the same
// whatever else is in the log. People see a shorter label, which does not.
type CaseID struct {
	// Test is the suite's name for it. It is empty in a saved log that goes by its
	// benchmark's own name.
	Test string
	Experiment
	Size record.Size
}

// NewCaseID gives the identity of an experiment's figure in a launched or saved test.
func NewCaseID(test string, e Experiment, size record.Size, saved bool) CaseID {
	if saved && (test == e.Benchmark || test == Family(e.Benchmark)) {
		test = ""
	}
	return CaseID{test, e, size}
}

// Name is a case's identity with its label in one run. A case that no output has
// shown has only a label.
type Name struct {
	CaseID
	Label string
}

// Matches reports whether a pattern from a waiver or a mute names a label. A pattern
// is a label or its leading parts, and * stands for any text.
func Matches(pattern, label string) bool {
	pieces := strings.Split(strings.TrimSuffix(pattern, "/")+"/", "*")
	rest, found := strings.CutPrefix(label+"/", pieces[0])
	for _, piece := range pieces[1:] {
		if found {
			_, rest, found = strings.Cut(rest, piece)
		}
	}
	return found
}

// CaseName gives a case's name from what results.json has.
func (s *Subject) CaseName() Name {
	e := Experiment{s.Benchmark, s.BenchmarkRow, s.Variant}
	if s.Benchmark == "" && s.BenchmarkRow == "" { // a file that has only the two joined
		e = parseExperiment(s.Experiment)
		e.Benchmark, e.Row, _ = strings.Cut(e.Benchmark, "/")
	}
	return Name{NewCaseID(s.Test, e, s.Size, s.FromLog()), s.ID}
}

// Aliases is what a run and its store know of the other labels of a case.
type Aliases struct {
	Stored []string // those that its baselines are stored under
	// Taken reports whether a label is another case's. It may be nil.
	Taken func(label string) bool
}

func (a Aliases) taken(label string) bool { return a.Taken != nil && a.Taken(label) }

// Matches reports whether a pattern names the case: by its label in this run, by one
// that it is stored under, or by those that it has in a log with more runs or fewer.
// A label that another case has taken is that one's. A program's family alone, such
// as nccl, names only what has that label now.
func (n Name) Matches(pattern string, aliases Aliases) bool {
	if Matches(pattern, n.Label) {
		return true
	}
	if n.Test == "" && !strings.Contains(pattern, n.Benchmark) {
		return false
	}
	if slices.ContainsFunc(aliases.Stored, func(label string) bool { return Matches(pattern, label) && !aliases.taken(label) }) {
		return true
	}
	named := false
	for _, stem := range n.stems() {
		for _, settings := range []string{"", n.settingsIn(pattern, stem)} {
			label := record.CaseID(stem, settings, n.Size)
			if !Matches(pattern, label) {
				continue
			}
			if aliases.taken(label) {
				return false
			}
			named = true
		}
	}
	return named
}

// settingsIn gives the part of a pattern that follows a stem, if the case has all the
// settings in it.
func (id CaseID) settingsIn(pattern, stem string) string {
	part, _, _ := strings.Cut(strings.TrimPrefix(pattern, stem+"/"), "/")
	own := strings.Split(labelPart(id.Variant), ",")
	for setting := range strings.SplitSeq(part, ",") {
		if !slices.Contains(own, setting) {
			return ""
		}
	}
	return part
}

// ShortLabels lists the labels without settings that the case has in one log or another.
func (id CaseID) ShortLabels() []string {
	labels := id.stems()
	for i, stem := range labels {
		labels[i] = record.CaseID(stem, "", id.Size)
	}
	return labels
}

// WithoutNumber lists the short labels that a Go benchmark has where the number that
// ends its name is taken for GOMAXPROCS.
func (id CaseID) WithoutNumber() []string {
	i := strings.LastIndexByte(id.Row, '-')
	if id.Benchmark != "gobench" || i < 0 {
		return nil
	}
	id.Row = id.Row[:i]
	return id.ShortLabels()
}

// stems is ShortLabels without the size.
func (id CaseID) stems() (stems []string) {
	heads := []string{id.Test, joinRow(id.Test, id.Benchmark)}
	if id.Test == "" {
		family := Family(id.Benchmark)
		heads = []string{id.Benchmark, joinRow(family, id.Benchmark), family}
	}
	for _, head := range heads {
		for _, row := range id.rows() {
			if stem := joinRow(head, row); head != "" && !slices.Contains(stems, stem) {
				stems = append(stems, stem)
			}
		}
	}
	return stems
}

// SplitLabel gives a label without its size, and the size if it ends in one.
func SplitLabel(label string) (stem string, size record.Size) {
	i := strings.LastIndexByte(label, '/')
	n, err := strconv.ParseUint(label[i+1:], 10, 53)
	if err != nil || i <= 0 {
		return label, record.Size{}
	}
	return label[:i], record.Bytes(int64(n))
}

// Family gives the name that a program's benchmark goes under in a saved log that
// holds several of them, as in osu/osu_bw. It is "" for those that always keep their own.
func Family(benchmark string) string {
	first, _, _ := strings.Cut(benchmark, "_")
	switch {
	case first == "osu":
		return "osu"
	case strings.HasPrefix(benchmark, "ib_"), benchmark == "perftest":
		return "perftest"
	case strings.HasSuffix(benchmark, "_perf"), benchmark == "nccl":
		return "nccl"
	case strings.HasPrefix(benchmark, "iperf3_"):
		return "iperf3"
	case strings.HasPrefix(benchmark, "ucp_"), slices.Contains([]string{"am", "put", "add", "get", "tag", "stream"}, first),
		slices.Contains([]string{"ucx_perftest", "fadd", "swap", "cswap"}, benchmark):
		return "ucx_perftest"
	}
	return ""
}
