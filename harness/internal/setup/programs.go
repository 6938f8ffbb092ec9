package setup

import (
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// maxPrograms bounds a first suite, and the time that it takes to try.
const maxPrograms = 16

// program is one that may be a benchmark, or one end of one.
type program struct {
	name        string
	path        string // under {prefix}
	interpreter string
	framework   *framework
	usage       string // its usage text, if it has one
	prints      string // the lines that its source can print, with made-up figures
	readable    bool   // its source prints a format that has a reader
	mayHelp     bool   // it may answer --help with more than its source tells
}

// framework is a library for benchmarks, which has its own flags and a reader.
type framework struct {
	args    []string
	metrics string
}

var (
	goTesting = &framework{[]string{"-test.run=^$", "-test.bench=.", "-test.benchtime=20ms", "-test.benchmem"}, "[latency, allocs/op]"}
	// Newer versions want a unit after the time, but only warn without it. Older ones refuse it.
	googleBenchmark = &framework{args: []string{"--benchmark_min_time=0.01"}}
)

var (
	plainName     = lazy.Compile(`^[\w./+-]+$`)
	benchmarkName = lazy.Compile(`(?i)bench|(^|[^a-z])(perf|lat|thr|bw)([^a-z]|$)|performance|perftest|latency|bandwidth|throughput|ping[_-]?pong`)
	// chore matches the name of a script that lies among benchmarks, and is none.
	chore        = lazy.Compile(`\b(clean\w*|clear|remove|delete|reset|set ?up|tear ?down|prepare|(un)?install|build|deploy|publish|upload|release|plot\w*)\b`)
	mainFunction = lazy.Compile(`(?m)^\s*(int\s+|fn |async fn |auto )?main\s*\(`)
	googleMacro  = lazy.Compile(`(?m)^\s*BENCHMARK(_MAIN|_CAPTURE|_TEMPLATE\w*|_F|_REGISTER_F)?\s*\(.*;|benchmark::RunSpecifiedBenchmarks`)
	optionParser = lazy.Compile(`getopt|argparse|gflags|absl/flags|cxxopts|CLI::App|program_options|clap::|--help`)
	knownOutput  = lazy.Compile(`"metric"|ns/op|# OSU`)
)

// compiled finds the programs whose source is named like a benchmark. built gives the
// place of the program that a source file is compiled into.
func (p *project) compiled(built func(file string) string) (found []program) {
	for _, file := range p.benchmarkFiles(".c", ".cc", ".cpp", ".cxx", ".cu", ".rs") {
		switch text := p.read(file); {
		case googleMacro().MatchString(text):
			place := built(file)
			found = withProgram(found, program{name: path.Base(place), path: place, framework: googleBenchmark})
		case mainFunction().MatchString(text):
			for _, b := range programsIn(text, built(file)) {
				found = withProgram(found, b)
			}
		}
	}
	return found
}

// scripts finds those that are named like benchmarks.
func (p *project) scripts() (found []program) {
	for _, file := range p.benchmarkFiles(".sh", ".py") {
		if chore().MatchString(wordsOf(stem(file))) {
			continue
		}
		b := programsIn(p.read(file), "{prefix}/"+file)[0]
		b.name, b.path, b.interpreter = stem(file), "{prefix}/"+file, map[string]string{".sh": "bash", ".py": "python3"}[path.Ext(file)]
		found = withProgram(found, b)
	}
	return found
}

func (p *project) benchmarkFiles(kinds ...string) []string {
	return slices.DeleteFunc(slices.Clone(p.files), func(file string) bool {
		return !slices.Contains(kinds, path.Ext(file)) || !plainName().MatchString(file) || !benchmarkName().MatchString(file)
	})
}

// withProgram adds a program, unless there is one of that name, or no room.
func withProgram(all []program, b program) []program {
	if len(all) == maxPrograms || b.isAmong(all) {
		return all
	}
	return append(all, b)
}

// programsIn reads a source file. One whose usage texts name several programs is built
// under each of those names, and acts by the one that it was called by.
func programsIn(source, built string) (found []program) {
	prints := printedBy(source)
	whole := program{name: path.Base(built), path: built, prints: prints, usage: usageIn(prints), readable: knownOutput().MatchString(prints)}
	whole.mayHelp = optionParser().MatchString(source)
	for _, m := range namedUsage().FindAllStringSubmatch(prints, -1) {
		one := whole
		one.name, one.path, one.usage = m[1], path.Join(path.Dir(built), m[1]), m[0]
		found = withProgram(found, one)
	}
	if len(found) < 2 {
		return []program{whole}
	}
	return found
}

var (
	namedUsage = lazy.Compile(`(?im)^\W*usage: *(?:\./)?([a-z][\w-]*)(?: .*)?$`)
	usageStart = lazy.Compile(`(?im)^.{0,40}(\busage\b( of|:| *$)|\boptions:)|^\W*usage\b`)
)

// usageIn gives a text from its usage on, or "".
func usageIn(text string) string {
	if at := usageStart().FindStringIndex(text); at != nil {
		return text[at[0]:]
	}
	return ""
}

func (b program) isAmong(all []program) bool {
	return slices.ContainsFunc(all, func(other program) bool { return other.name == b.name })
}

// pathsOf gives the places of some programs within a build.
func pathsOf(programs []program) (paths []string) {
	for _, b := range programs {
		paths = append(paths, strings.TrimPrefix(b.path, "{prefix}/"))
	}
	return paths
}

// argv gives the words that start the program.
func (b program) argv(args ...string) []string {
	return slices.Concat(strings.Fields(b.interpreter), []string{b.path}, args)
}
