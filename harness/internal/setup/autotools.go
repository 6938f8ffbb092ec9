package setup

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

const makeInstall = " && make " + parallel + " && make install"

// generated gives the start of a command, after which ./configure can be run.
func (p *project) generated(generator string) string {
	if p.released {
		// Git keeps no times, so make would take the generated files for stale, and
		// ask for the very version of Automake that made the release.
		return "find . -name .git -prune -o -type f -exec touch -r configure {} + && "
	}
	return generator + " && "
}

var enableOption = lazy.Compile(`AC_ARG_ENABLE\(\s*\[?([\w-]+)`)

func (p *project) autotoolsRecipe() recipe {
	generator, script := "autoreconf -i", p.read("configure.ac")
	if p.has("autogen.sh") {
		generator = "./autogen.sh"
	}
	r := recipe{found: "This project builds with Autotools.", build: p.generated(generator) + p.safeFlagsIn("CPPFLAGS") + "./configure --prefix={prefix}"}
	if name := benchmarkSwitch(namesIn(script, enableOption)); name != "" {
		r.build += " --enable-" + name
	}
	r.build += makeInstall
	copier := "cp"
	if strings.Contains(script, "LT_INIT") || strings.Contains(script, "_PROG_LIBTOOL") {
		copier = "./libtool --mode=install cp" // what lies in the tree is only a script
	}
	uninstalled := make(map[string]automakeTarget)
	r.programs = p.compiled(func(file string) string {
		target, found := p.automakeTargetOf(file)
		switch {
		case !found:
			return inBin(file)
		case target.place == "sbin":
			return "{prefix}/sbin/" + path.Base(target.name)
		}
		built := "{prefix}/bin/" + path.Base(target.name)
		if target.place != "bin" {
			uninstalled[built] = target
		}
		return built
	})
	for _, b := range r.programs {
		if t, found := uninstalled[b.path]; found {
			// One that configure has left out must not fail the others.
			r.build += fmt.Sprintf(" && (make -C %s %s && mkdir -p {prefix}/bin && %s %s {prefix}/bin || true)", t.dir, t.name, copier, path.Join(t.dir, t.name))
		}
	}
	return r
}

// automakeTarget is a program of a Makefile.am.
type automakeTarget struct {
	dir, name string // of the Makefile, and from there
	place     string // what stands before _PROGRAMS, such as bin or noinst
}

var (
	assignment = lazy.Compile(`(?m)^\s*(\w+)\s*\+?=(.*)`)
	notInName  = lazy.Compile(`\W`)
)

// automakeTargetOf finds the program that a source file is compiled into.
func (p *project) automakeTargetOf(file string) (automakeTarget, bool) {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		variables := p.automakeVariables(dir)
		for variable, names := range variables.programs() {
			for _, name := range names {
				sources := variables.values[notInName().ReplaceAllString(name, "_")+"_SOURCES"]
				if sources == nil {
					sources = []string{name + ".c"}
				}
				// A file that the top one includes names its sources from the top.
				for _, from := range []string{dir, "."} {
					if plainName().MatchString(name) && slices.ContainsFunc(sources, func(source string) bool { return path.Join(from, source) == file }) {
						return automakeTarget{from, name, variable}, true
					}
				}
			}
		}
		if dir == "." {
			return automakeTarget{}, false
		}
	}
}

type automakeVariables struct {
	names  []string // in the order of the file
	values map[string][]string
}

func (p *project) automakeVariables(dir string) automakeVariables {
	v := automakeVariables{values: make(map[string][]string)}
	for _, file := range p.files {
		if path.Ext(file) != ".am" || path.Dir(file) != dir {
			continue
		}
		for _, m := range assignment().FindAllStringSubmatch(strings.ReplaceAll(p.read(file), "\\\n", " "), -1) {
			v.names, v.values[m[1]] = append(v.names, m[1]), append(v.values[m[1]], strings.Fields(m[2])...)
		}
	}
	return v
}

// programs yields each place with its programs. A list may name another.
func (v automakeVariables) programs() func(yield func(place string, names []string) bool) {
	return func(yield func(string, []string) bool) {
		for _, variable := range v.names {
			place, isList := strings.CutSuffix(variable, "_PROGRAMS")
			names := v.values[variable]
			for _, name := range v.values[variable] {
				if strings.HasPrefix(name, "$") {
					names = slices.Concat(names, v.values[strings.Trim(name, "$(){}")])
				}
			}
			if isList && !yield(place, names) {
				return
			}
		}
	}
}
