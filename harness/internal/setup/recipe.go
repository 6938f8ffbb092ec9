package setup

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

const (
	// plainMake is the build command of the examples.
	plainMake = "make install PREFIX={prefix}"
	parallel  = `-j"$(nproc)"`
)

// recipe is how to build a project, and what to measure in it.
type recipe struct {
	found    string // a sentence that says what kind of project it is
	build    string
	shipped  string   // the name of a suite that comes with wiregauge, in place of programs
	unneeded []string // submodules that the build does without
	programs []program
}

func (p *project) recipe() recipe {
	if r, known := p.stackRecipe(); known {
		return r
	}
	switch makefile := p.read("GNUmakefile") + p.read("Makefile") + p.read("makefile"); {
	case p.has("go.mod") && len(p.goRecipe().programs) > 0:
		return p.goRecipe()
	case p.has("CMakeLists.txt"):
		return p.cmakeRecipe()
	case p.has("meson.build"):
		return p.mesonRecipe()
	case p.has("autogen.sh"), p.has("configure.ac"):
		return p.autotoolsRecipe()
	case p.has("configure"):
		return recipe{found: "This project builds with configure and make.", build: "./configure --prefix={prefix}" + makeInstall, programs: p.compiled(inBin)}
	case p.has("Cargo.toml"):
		return recipe{found: "This project builds with Cargo.", build: "cargo install --path . --root {prefix}", programs: p.compiled(inBin)}
	case makefile != "":
		return p.makeRecipe(makefile)
	}
	return recipe{found: "No build system was found, so the source is copied as it is; --build gives a command.", build: "cp -R . {prefix}", programs: p.scripts()}
}

var (
	benchmarkOption = lazy.Compile(`(?i)bench|(^|[_-])perf(ormance)?([_-]?(tool|test)s?)?$`)
	// otherOption matches one that turns benchmarks off, or that needs something more.
	otherOption = lazy.Compile(`(?i)(^|[_-])(no|disable|skip|without|exclude|only|system|external|download|fetch|install|run|use)([_-]|$)`)
)

// benchmarkSwitch finds the option that turns the benchmarks on, which few projects build
// by default, or "". Longer names are mostly for rivals, which would have to be installed.
func benchmarkSwitch(options []string) (shortest string) {
	for _, name := range options {
		if benchmarkOption().MatchString(name) && !otherOption().MatchString(name) && (shortest == "" || len(name) < len(shortest)) {
			shortest = name
		}
	}
	return shortest
}

// namesIn gives the first group of each match.
func namesIn(text string, pattern lazy.Regexp) (names []string) {
	for _, m := range pattern().FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}

var (
	mesonBoolean = lazy.Compile(`option\s*\(\s*'([\w-]+)'[^)]*'boolean'`)
	mesonFeature = lazy.Compile(`option\s*\(\s*'([\w-]+)'[^)]*'feature'`)
)

func (p *project) mesonRecipe() recipe {
	setup, options := "meson setup --buildtype=release", p.read("meson.options")+p.read("meson_options.txt")
	if name := benchmarkSwitch(namesIn(options, mesonBoolean)); name != "" {
		setup += " -D" + name + "=true"
	}
	if name := benchmarkSwitch(namesIn(options, mesonFeature)); name != "" {
		setup += " -D" + name + "=enabled"
	}
	return recipe{
		found: "This project builds with Meson.",
		build: p.safeFlagsIn("CFLAGS", "CXXFLAGS") + setup + " {prefix} && meson compile -C {prefix}",
		programs: p.compiled(func(file string) string {
			name, dir := p.targetOf(file, "meson.build", `executable\s*\(\s*'([\w.+-]+)'[^)]*`)
			return path.Join("{prefix}", dir, name)
		}),
	}
}

// targetOf names the program that the nearest build file makes of a source file, and
// that file's folder. The pattern matches a rule up to its sources, with the name in a group.
func (p *project) targetOf(file, buildFile, pattern string) (name, dir string) {
	rule := regexp.MustCompile(pattern + `\b` + regexp.QuoteMeta(path.Base(file)))
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if m := rule.FindStringSubmatch(p.read(path.Join(dir, buildFile))); m != nil {
			return m[1], dir
		}
		if dir == "." {
			return stem(file), path.Dir(file)
		}
	}
}

var (
	installRule    = lazy.Compile(`(?m)^install\s*:.*(\n\t.*)*`)
	prefixVariable = lazy.Compile(`\$[({](PREFIX|prefix)[)}]`)
)

// makeRecipe uses the Makefile's own install rule, if that installs the benchmarks.
func (p *project) makeRecipe(makefile string) recipe {
	r := recipe{found: "This project builds with make.", programs: p.compiled(inBin)}
	rule, variable := installRule().FindString(makefile), prefixVariable().FindStringSubmatch(makefile)
	leftOut := func(b program) bool { return !strings.Contains(rule, b.name) }
	if rule != "" && variable != nil && !slices.ContainsFunc(r.programs, leftOut) {
		r.build = "make install " + variable[1] + "={prefix}"
		return r
	}
	r.programs = p.compiled(func(file string) string { return path.Join("{prefix}", folderOf(file, makefile), stem(file)) })
	// The first target often leaves the benchmarks out, so those that the Makefile names are asked for.
	var targets string
	named := strings.FieldsFunc(makefile, func(c rune) bool { return unicode.IsSpace(c) || c == ':' })
	for _, b := range r.programs {
		if target := strings.TrimPrefix(b.path, "{prefix}/"); slices.Contains(named, target) {
			targets += " " + target
		}
	}
	if r.build = "make && cp -R . {prefix}"; targets != "" {
		r.build = "make && make" + targets + " && cp -R . {prefix}"
	}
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
		if !strings.HasSuffix(file, "_test.go") || slices.Contains(dirs, dir) || len(dirs) == maxPrograms || !plainName().MatchString(dir) || !goBenchmark().MatchString(p.read(file)) {
			continue
		}
		name := path.Join("go", dir)
		built := "{prefix}/" + name + ".test"
		dirs, builds = append(dirs, dir), append(builds, fmt.Sprintf("%s -o %s ./%s", compile, built, strings.TrimPrefix(dir, ".")))
		r.programs = append(r.programs, program{name: name, path: built, framework: goTesting})
	}
	r.build = strings.Join(builds, " && ")
	return r
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

func inBin(file string) string { return "{prefix}/bin/" + stem(file) }
