package setup

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

const (
	// plainMake is the build command of the examples.
	plainMake     = "make install PREFIX={prefix}"
	parallel      = `-j"$(nproc)"`
	maxBenchmarks = 10
)

// recipe is how to build a project, and what to measure in it.
type recipe struct {
	found      string // a sentence that says what kind of project it is
	build      string
	shipped    string // the text of a suite that comes with wiregauge, in place of benchmarks
	benchmarks []benchmark
}

type benchmark struct {
	name     string
	command  []string
	readable bool // its source prints a format that has a reader
	isGo     bool
}

func (p *project) recipe() recipe {
	const configure = "./configure --prefix={prefix} && make " + parallel + " && make install"
	const autogen = "./autogen.sh && "
	switch makefile := p.read("GNUmakefile") + p.read("Makefile") + p.read("makefile"); {
	case p.has("src/ucp/api/ucp.h"):
		return recipe{found: "This is UCX.", build: autogen + "contrib/configure-release" + strings.TrimPrefix(configure, "./configure"), shipped: shipped("ucx")}
	case p.has("include/rdma/fabric.h") && p.has("prov"):
		return recipe{found: "This is libfabric.", build: autogen + configure, shipped: shipped("libfabric")}
	case p.has("go.mod") && len(p.goRecipe().benchmarks) > 0:
		return p.goRecipe()
	case p.has("CMakeLists.txt"):
		// Benchmarks are seldom installed, so they are built where they are wanted.
		return recipe{
			found: "This project builds with CMake.",
			build: p.alignedBy("CFLAGS", "CXXFLAGS") + "cmake -B {prefix}/build -DCMAKE_BUILD_TYPE=Release -DCMAKE_RUNTIME_OUTPUT_DIRECTORY={prefix}/bin && cmake --build {prefix}/build " + parallel,
			benchmarks: p.programs(func(file string) string {
				return "{prefix}/bin/" + p.targetOf(file, "CMakeLists.txt", `(?i)add_executable\s*\(\s*([\w.+-]+)\s[^)]*`)
			}),
		}
	case p.has("meson.build"):
		return recipe{
			found: "This project builds with Meson.",
			build: p.alignedBy("CFLAGS", "CXXFLAGS") + "meson setup --buildtype=release {prefix} && meson compile -C {prefix}",
			benchmarks: p.programs(func(file string) string {
				return path.Join("{prefix}", path.Dir(file), p.targetOf(file, "meson.build", `executable\s*\(\s*'([\w.+-]+)'[^)]*`))
			}),
		}
	case p.has("autogen.sh"):
		return recipe{found: "This project builds with Autotools.", build: autogen + p.alignedBy("CPPFLAGS") + configure, benchmarks: p.programs(inBin)}
	case p.has("configure.ac"):
		return recipe{found: "This project builds with Autotools.", build: "autoreconf -i && " + p.alignedBy("CPPFLAGS") + configure, benchmarks: p.programs(inBin)}
	case p.has("configure"):
		return recipe{found: "This project builds with configure and make.", build: configure, benchmarks: p.programs(inBin)}
	case p.has("Cargo.toml"):
		return recipe{found: "This project builds with Cargo.", build: "cargo install --path . --root {prefix}", benchmarks: p.programs(inBin)}
	case makefile != "":
		return p.makeRecipe(makefile)
	}
	return recipe{found: "No build system was found, so the source is copied as it is; --build gives a command.", build: "cp -R . {prefix}", benchmarks: p.programs(nil)}
}

var (
	installRule    = lazy.Compile(`(?m)^install\s*:.*(\n\t.*)*`)
	prefixVariable = lazy.Compile(`\$[({](PREFIX|prefix)[)}]`)
)

// makeRecipe uses the Makefile's own install rule, if that installs the benchmarks.
func (p *project) makeRecipe(makefile string) recipe {
	r := recipe{found: "This project builds with make.", benchmarks: p.programs(inBin)}
	rule, variable := installRule().FindString(makefile), prefixVariable().FindStringSubmatch(makefile)
	leftOut := func(b benchmark) bool { return !strings.Contains(rule, path.Base(b.command[0])) }
	if rule != "" && variable != nil && !slices.ContainsFunc(r.benchmarks, leftOut) {
		r.build = "make install " + variable[1] + "={prefix}"
		return r
	}
	r.build = "make && cp -R . {prefix}"
	r.benchmarks = p.programs(func(file string) string { return path.Join("{prefix}", folderOf(file, makefile), stem(file)) })
	return r
}

// folderOf finds where a Makefile puts the program of a source file. Without a
// rule that says so, that is beside the source.
func folderOf(file, makefile string) string {
	for _, name := range []string{regexp.QuoteMeta(stem(file)), "%"} {
		rule := regexp.MustCompile(`(?m)^(?:\$[({](\w+)[)}]/)?([\w./-]+/)?` + name + `\s*:[^=]`).FindStringSubmatch(makefile)
		if rule == nil || name == "%" && rule[1]+rule[2] == "" {
			continue
		}
		if rule[1] == "" {
			return rule[2]
		}
		if value := regexp.MustCompile(`(?m)^` + rule[1] + `\s*[:?]*=\s*([\w./-]+)\s*$`).FindStringSubmatch(makefile); value != nil {
			return path.Join(value[1], rule[2])
		}
	}
	return path.Dir(file)
}

var goBenchmark = lazy.Compile(`(?m)^func Benchmark\w*\(`)

func (p *project) goRecipe() recipe {
	r := recipe{found: "This is a Go module with benchmarks."}
	var dirs, builds []string
	compile := "go test -c" + p.goAlignment()
	for _, file := range p.files {
		dir := path.Dir(file)
		if !strings.HasSuffix(file, "_test.go") || slices.Contains(dirs, dir) || len(dirs) == maxBenchmarks || !plainName().MatchString(dir) || !goBenchmark().MatchString(p.read(file)) {
			continue
		}
		name := path.Join("go", dir)
		program := "{prefix}/" + name + ".test"
		dirs, builds = append(dirs, dir), append(builds, fmt.Sprintf("%s -o %s ./%s", compile, program, strings.TrimPrefix(dir, ".")))
		command := []string{program, "-test.run=^$", "-test.bench=.", "-test.benchtime=20ms", "-test.benchmem"}
		r.benchmarks = append(r.benchmarks, benchmark{name: name, command: command, readable: true, isGo: true})
	}
	r.build = strings.Join(builds, " && ")
	return r
}

var (
	plainName     = lazy.Compile(`^[\w./+-]+$`)
	benchmarkName = lazy.Compile(`(?i)bench|(^|[^a-z])perf([^a-z]|ormance)|perftest|latency|bandwidth|ping_?pong`)
	mainFunction  = lazy.Compile(`(?m)^(int |fn )?main\s*\(|BENCHMARK_MAIN`)
	knownOutput   = lazy.Compile(`\\?"metric\\?"|ns/op|# OSU`)
)

// programs finds the programs that are named like benchmarks. built gives the
// place of the program that a source file is compiled into; without it, only
// scripts count.
func (p *project) programs(built func(file string) string) (found []benchmark) {
	for _, file := range p.files {
		if len(found) == maxBenchmarks || !plainName().MatchString(file) || !benchmarkName().MatchString(file) {
			continue
		}
		var command []string
		switch kind := path.Ext(file); {
		case built == nil && kind == ".sh":
			command = []string{"bash", "{prefix}/" + file}
		case built == nil && kind == ".py":
			command = []string{"python3", "{prefix}/" + file}
		case built != nil && slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".cu", ".rs"}, kind) && mainFunction().MatchString(p.read(file)):
			command = []string{built(file)}
		default:
			continue
		}
		if name := stem(command[len(command)-1]); !slices.ContainsFunc(found, func(b benchmark) bool { return b.name == name }) {
			found = append(found, benchmark{name: name, command: command, readable: knownOutput().MatchString(p.read(file))})
		}
	}
	return found
}

// targetOf names the program that the nearest build file makes of a source
// file. The pattern matches a rule up to its sources, with the name in a group.
func (p *project) targetOf(file, buildFile, pattern string) string {
	rule := regexp.MustCompile(pattern + `\b` + regexp.QuoteMeta(path.Base(file)))
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if m := rule.FindStringSubmatch(p.read(path.Join(dir, buildFile))); m != nil {
			return m[1]
		}
		if dir == "." {
			return stem(file)
		}
	}
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

func inBin(file string) string { return "{prefix}/bin/" + stem(file) }

func shipped(name string) string {
	text, _ := ci.Files.ReadFile("suites/" + name + ".yaml") // a test checks that it is there
	return string(text)
}

// suite gives the text of the first suite.
func (r recipe) suite() string {
	if r.shipped != "" {
		return r.shipped
	}
	var text strings.Builder
	text.WriteString(`# What the performance gate measures. {prefix} is the folder of the build under
# test. Many short launches find more than a few long ones. wiregauge's
# docs/suite.md lists the keys.
version: 1
threshold: 5% # the smallest slowdown that fails a pull request
tests:
`)
	all := r.benchmarks
	if len(all) == 0 {
		all = []benchmark{{name: "benchmark", command: []string{"{prefix}/bin/YOUR_BENCHMARK"}}}
	}
	for _, b := range all {
		var command []string
		for _, word := range b.command {
			command = append(command, strconv.Quote(word))
		}
		fmt.Fprintf(&text, "  - name: %q\n    command: [%s]\n", b.name, strings.Join(command, ", "))
		if b.isGo {
			text.WriteString("    metric: [latency, allocs/op]\n")
		}
		if !b.readable {
			text.WriteString(`    # This gates the time that the command takes. To gate a figure that it prints,
    # use the second line instead. For OSU, perftest and their like, use neither.
    format: time
    # extract: [{metric: latency, pattern: 'latency: ([0-9.]+)', unit: us}]
`)
		}
	}
	return text.String()
}
