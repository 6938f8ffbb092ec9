package setup

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	cmakeOld              = lazy.Compile(`(?i)cmake_minimum_required\s*\(\s*VERSION\s+(2\.\d+|3\.[0-4])(\.\d+)*[\s)]`)
	cmakeOutputs          = lazy.Compile(`(?i)\bset\s*\(\s*CMAKE_RUNTIME_OUTPUT_DIRECTORY\s+"?\$\{\w*BINARY_DIR\}([\w/]*)"?\s*\)`)
	cmakeOutputsUnlessSet = lazy.Compile(`NOT\s+(DEFINED\s+)?CMAKE_RUNTIME_OUTPUT_DIRECTORY`)
	// cmakeOption matches both ways to declare one, each with its name and its default.
	cmakeOption = lazy.Compile(`(?i)option\s*\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)|\bset\s*\(\s*(\w+)\s+(\S+)\s+CACHE\s+BOOL`)
	isOff       = lazy.Compile(`(?i)^"?(off|false|no|0|)"?$`)
	testOption  = lazy.Compile(`(?i)(^|_)(unit)?test(s|ing)?$`)
)

// cmakeRecipe builds the benchmarks where they are wanted, since they are seldom installed.
func (p *project) cmakeRecipe() recipe {
	top, bin := p.read("CMakeLists.txt"), "{prefix}/bin"
	configure := "cmake -B {prefix}/build -DCMAKE_BUILD_TYPE=Release -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=" + bin
	if own := cmakeOutputs().FindStringSubmatch(top); own != nil && !cmakeOutputsUnlessSet().MatchString(top) {
		bin = "{prefix}/build" + own[1]
	}
	if cmakeOld().MatchString(top) { // CMake 4 refuses such a project otherwise
		configure += " -DCMAKE_POLICY_VERSION_MINIMUM=3.5"
	}
	var sources []string
	programs := p.compiled(func(file string) string {
		sources = append(sources, file)
		name, _ := p.targetOf(file, "CMakeLists.txt", `(?i)add_executable\s*\(\s*"?([\w.+-]+)"?\s[^)]*`)
		return path.Join(bin, name)
	})
	return recipe{
		found: "This project builds with CMake.", programs: programs,
		build: p.safeFlagsIn("CFLAGS", "CXXFLAGS") + configure + p.cmakeSwitches(sources) + " && cmake --build {prefix}/build " + parallel,
	}
}

// cmakeSwitches turns on the benchmarks of some source files. It turns off the project's
// tests where those can be spared: they often take most of a build's time, and a test that
// does not compile is no reason not to measure.
func (p *project) cmakeSwitches(sources []string) (flags string) {
	text := p.read("CMakeLists.txt")
	for _, file := range p.files {
		if path.Ext(file) == ".cmake" && strings.Contains(strings.ToLower(file), "option") {
			text += p.read(file)
		}
	}
	var names, on, off, tests []string
	for _, m := range cmakeOption().FindAllStringSubmatch(text, -1) {
		name, value := m[1]+m[3], m[2]+m[4]
		if names = append(names, name); strings.EqualFold(value, "on") {
			on = append(on, name)
		} else if isOff().MatchString(value) {
			off = append(off, name)
		}
		if testOption().MatchString(name) && !otherOption().MatchString(name) && !slices.Contains(tests, name) {
			tests = append(tests, name)
		}
	}
	own := benchmarkSwitch(names)
	if own != "" && !slices.Contains(on, own) {
		flags = " -D" + own + "=ON"
	}
	for _, name := range tests {
		switch needed := slices.ContainsFunc(sources, func(file string) bool { return p.needsOption(file, name) }); {
		case name == own, sources == nil:
		case needed && len(tests) == 1 && slices.Contains(off, name):
			flags += " -D" + name + "=ON"
		case !needed && (slices.Contains(on, name) || !slices.Contains(off, name)):
			flags += " -D" + name + "=OFF"
		}
	}
	return flags
}

var cmakeBranch = lazy.Compile(`(?im)^\s*(end)?if\s*\(`)

// needsOption reports whether a source file may be built only with an option for tests.
func (p *project) needsOption(file, option string) bool {
	named := regexp.MustCompile(`\b` + option + `\b`)
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if strings.Contains(strings.ToLower(dir), "test") || named.MatchString(p.read(dir+"/CMakeLists.txt")) {
			return true
		}
	}
	top := p.read("CMakeLists.txt")
	folder, _, _ := strings.Cut(file, "/")
	for _, at := range regexp.MustCompile(`(?i)(if|dependent_option)\s*\([^)]*\b`+option+`\b`).FindAllStringIndex(top, -1) {
		if branch := restOfBranch(top, at[0], at[1]); benchmarkName().MatchString(branch) || strings.Contains(branch, folder) {
			return true
		}
	}
	return false
}

// restOfBranch gives a condition that lies between two places of a text, up to its endif.
func restOfBranch(text string, start, end int) string {
	if !strings.EqualFold(text[start:start+2], "if") {
		return text[start:end]
	}
	depth := 1
	for _, m := range cmakeBranch().FindAllStringSubmatchIndex(text[end:], -1) {
		if m[2] < 0 {
			depth++
		} else if depth--; depth == 0 {
			return text[start : end+m[0]]
		}
	}
	return text[start:]
}
