package result

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// Labels gives the cases of one test their labels. A label has only as much as tells
// its case from the others in the test's outputs.
type Labels struct {
	several bool // the benchmarks' own names are needed too
	// inBenchmark and inRow hold the settings that vary within a benchmark, and within
	// one row of it. The first kind goes into the row, and the second after it.
	inBenchmark, inRow map[Experiment]settingNames
	rows               map[Experiment]string
}

type settingNames map[string]bool

// NewLabels looks at a test's outputs: its files or, in a paired run, its two builds'
// outputs. Files may each hold another experiment. Builds may not, so that a setting
// which one of them changes does not part a case from its pair.
func NewLabels(paired bool, outputs ...[]record.Record) *Labels {
	l := &Labels{inBenchmark: map[Experiment]settingNames{}, inRow: map[Experiment]settingNames{}, rows: map[Experiment]string{}}
	if !paired && len(outputs) > 1 {
		l.learn(slices.Concat(outputs...))
		// Files of one run each are repeats, though each job was given other hosts.
		for _, names := range l.inRow {
			delete(names, "peer")
		}
	}
	for _, records := range outputs {
		l.learn(records)
	}
	return l
}

// learn finds the settings that tell one output's runs apart.
func (l *Labels) learn(records []record.Record) {
	type run struct {
		Experiment
		instance string
	}
	byBenchmark, byRow, alike := map[Experiment][]Experiment{}, map[Experiment][]Experiment{}, map[run][]Experiment{}
	seen := map[run]bool{}
	for _, r := range records {
		l.several = l.several || r.Test != records[0].Test
		e := ExperimentOf(r)
		if seen[run{e, r.Instance}] {
			continue
		}
		seen[run{e, r.Instance}] = true
		asked := run{Experiment{e.Benchmark, e.Row, e.without(circumstances)}, r.Instance}
		byBenchmark[e.benchmark()] = append(byBenchmark[e.benchmark()], e)
		byRow[e.row()] = append(byRow[e.row()], e)
		alike[asked] = append(alike[asked], e)
	}
	for benchmark, experiments := range byBenchmark {
		l.inBenchmark[benchmark] = l.inBenchmark[benchmark].withVarying(experiments, nil)
	}
	for row, experiments := range byRow {
		l.inRow[row] = l.inRow[row].withVarying(experiments, circumstances)
	}
	// Circumstances count only where nothing else tells two runs apart.
	for asked, experiments := range alike {
		l.inRow[asked.row()] = l.inRow[asked.row()].withVarying(experiments, nil)
	}
}

func (e Experiment) benchmark() Experiment { return Experiment{Benchmark: e.Benchmark} }

func (e Experiment) row() Experiment { return Experiment{Benchmark: e.Benchmark, Row: e.Row} }

// withVarying adds the settings in which some experiments differ, but for those ignored.
func (names settingNames) withVarying(experiments []Experiment, ignored []string) settingNames {
	if len(experiments) < 2 {
		return names
	}
	if names == nil {
		names = settingNames{}
	}
	first := experiments[0].settings()
	for _, e := range experiments[1:] {
		settings := e.settings()
		for _, side := range []map[string]string{first, settings} {
			for name := range side {
				if first[name] != settings[name] && !slices.Contains(ignored, name) {
					names[name] = true
				}
			}
		}
	}
	return names
}

var (
	// origins matches the names of settings that say where a run came from.
	origins = lazy.Compile(`(?:^|[-_.])(?:branch|commit|rev|sha|hash|ref|tag|tree|version|toolchain|note|build|job|pr|number|attempt|` +
		`host|builder|user|author|kernel|cores|cpus|load)(?:$|[-_.])`)
	plainWord = lazy.Compile(`^(?:[a-zA-Z][a-zA-Z_-]{0,19}\d{0,2}|\d{1,7}[a-zA-Z]{0,3})$`)
)

// Essential takes from an experiment what a job printed only in passing: a commit or a
// host among hyperfine's parameters or Go's configuration and, of the latter, any value but a
// plain word or number. Those would cost the case its baseline at every run, and might not be fit to
// store. A setting that tells two runs apart always stays.
func (l *Labels) Essential(e Experiment) Experiment {
	if e.Benchmark != "gobench" && e.Benchmark != "hyperfine" {
		return e
	}
	settings := e.settings()
	e.Variant = e.only(func(name string) bool {
		plain := e.Benchmark == "hyperfine" || plainWord().MatchString(settings[name]) || slices.Contains([]string{"pkg", "procs", "goarch", "testcase"}, name)
		return l.inRow[e.row()][name] || plain && !origins().MatchString(name)
	})
	return e
}

// Row gives the part of an experiment's label between the test and the size.
func (l *Labels) Row(e Experiment) string {
	if row, known := l.rows[e]; known {
		return row
	}
	inBenchmark, inRow := l.inBenchmark[e.benchmark()], l.inRow[e.row()]
	row := e.rowWith(inBenchmark["type"] || inBenchmark["op"] || inBenchmark["root"], inRow["pkg"], inBenchmark["procs"])
	if l.several {
		row = joinRow(e.Benchmark, row)
	}
	settings := e.only(func(name string) bool {
		return inRow[name] && !slices.Contains(e.rowSettings(), name)
	})
	l.rows[e] = joinRow(row, labelPart(settings))
	return l.rows[e]
}

// labelPart keeps settings within one part of a label.
func labelPart(settings string) string { return strings.ReplaceAll(settings, "/", "_") }

// joinRow is not path.Join, which would tidy a row such as "./bench".
func joinRow(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "/" + second
}
