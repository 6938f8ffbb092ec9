package provenance

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Files is what one command ran and loaded.
type Files struct {
	// Benchmark is the program that measures. Launcher is the command's first
	// word, where that only starts the benchmark, as mpirun does.
	Benchmark Program   `json:"benchmark"`
	Launcher  Program   `json:"launcher,omitzero"`
	Libraries []Library `json:"libraries,omitempty"`
	// Programs holds the path of each that ran.
	Programs []string `json:"programs,omitempty"`
	// Inputs identifies what else it takes from the build, such as a script.
	Inputs []string `json:"inputs,omitempty"`
	// InBuild says that some file of the build ran, or was an argument. Where the benchmark left no
	// trace, it says that the command was sent to the build.
	InBuild bool `json:"in_build,omitempty"`
}

// Untraced gives what a command's own words say of the files that it uses.
func Untraced(argv, env []string, prefix string) Files {
	return Files{Benchmark: Program{Path: argv[0]}, InBuild: mentions(slices.Concat(argv, env), prefix)}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func mentions(texts []string, prefix string) bool {
	return prefix != "" && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, prefix) })
}

// Program is an executable file.
type Program struct {
	Path    string `json:"path"`
	BuildID string `json:"build_id,omitempty"`
	Version string `json:"version,omitempty"`
}

// Loaded gives the libraries as a report lists them.
func (f *Files) Loaded() []record.Library {
	var libraries []record.Library
	for _, l := range f.Libraries {
		libraries = append(libraries, l.Library)
	}
	return libraries
}

// Trace records the programs that a launch runs and the libraries that they
// load, those opened at run time too. It asks the GNU dynamic linker, which
// slows only the loading; under another linker it finds none.
type Trace struct {
	path    string    // each process adds a dot and its id
	remove  func()    // removes its files
	watched []process // what Watch has seen
	// folders holds where Watch last saw each process work, by the name of its log.
	folders map[string]string
}

// NewTrace prepares a trace, which must be closed. Its files lie in /tmp itself:
// srun and MPICH pass the environment on to ranks on other hosts, and a linker
// that finds no folder for its log there prints it among the program's output.
func NewTrace() Trace {
	f, err := os.CreateTemp("/tmp", "wiregauge-trace-")
	if err != nil {
		return Trace{}
	}
	f.Close()
	return Trace{path: f.Name(), remove: proc.RemoveLater(proc.Litter{Path: f.Name(), Numbered: true})}
}

// Close removes the trace's files.
func (t *Trace) Close() {
	if t.path != "" {
		t.remove()
	}
}

// Env gives the environment that turns the trace on.
func (t *Trace) Env() []string {
	if t.path == "" {
		return nil
	}
	return []string{"LD_DEBUG=libs", t.logSetting()}
}

func (t *Trace) logSetting() string { return "LD_DEBUG_OUTPUT=" + t.path }

var (
	traced = lazy.Compile(`(?m)^\s*\d+:\s+(calling init: |initialize program: |search path=)(.+)$`)
	// firstLibrary matches what the linker starts each new program with.
	firstLibrary = lazy.Compile(`/(ld-|libc\.so)[^/]*$`)
	// starter matches the programs that only start another.
	starter = lazy.Compile(`^(mpirun|mpiexec|oshrun|orterun|orted|prterun|prted?|hydra_pmi_proxy|srun|jsrun|aprun|ssh|` +
		`env|taskset|numactl|nice|chrt|setarch|stdbuf|timeout|sh|bash|dash)(\.|$)`)
	// infoTool matches the programs that load a communication library only to describe it.
	infoTool = lazy.Compile(`(^|/)((ucx|fi|ompi|oshmem)_info|mpichversion|mpivars|ibv_devinfo|ibv_devices)$`)
)

func isStarter(path string) bool { return starter().MatchString(filepath.Base(path)) }

// process is one program's part of a log. One that replaces itself is two.
type process struct {
	program    string
	libraries  []string
	searchPath []string // the folders of its LD_LIBRARY_PATH
}

// inFolder gives the file that a path names for a process in the folder, which may be "".
// The linker logs paths as they were given, and a script may have changed its folder.
func inFolder(folder, path string) string {
	if folder == "" || filepath.IsAbs(path) {
		return path
	}
	joined := filepath.Join(folder, path)
	if _, err := os.Stat(joined); err != nil {
		return path
	}
	return joined
}

func (t *Trace) processes() []process {
	if t.path == "" {
		return t.watched
	}
	var all []process
	logs, _ := filepath.Glob(t.path + ".*")
	for _, log := range logs {
		text, _ := os.ReadFile(log)
		var p process
		var searchPath []string
		folder := t.folders[log]
		for _, match := range traced().FindAllStringSubmatch(string(text), -1) {
			switch event, subject := match[1], match[2]; event {
			case "search path=":
				if dirs, ok := strings.CutSuffix(subject, "\t\t(LD_LIBRARY_PATH)"); ok {
					searchPath = nil
					for _, dir := range filepath.SplitList(dirs) {
						searchPath = append(searchPath, inFolder(folder, dir))
					}
				}
			case "calling init: ":
				if p.program != "" && firstLibrary().MatchString(subject) {
					all, p = append(all, p), process{}
				}
				p.libraries = append(p.libraries, inFolder(folder, subject))
			default:
				if strings.Contains(subject, "/") { // a bare name was found through PATH
					subject = inFolder(folder, subject)
				}
				path, _ := exec.LookPath(subject)
				p.program, p.searchPath = cmp.Or(path, subject), searchPath
			}
		}
		all = append(all, p)
	}
	return append(all, t.watched...)
}

// relationTo says how closely the process belongs to the build at prefix.
func (p process) relationTo(prefix string) relation {
	within := func(path string) bool { return inPrefix(prefix, path) }
	switch {
	case within(p.program):
		return ofBuild
	case slices.ContainsFunc(p.searchPath, within),
		// Every program has libraries from the system's own prefix.
		!inPrefix(prefix, "/usr/lib") && slices.ContainsFunc(p.libraries, within):
		return searchesPrefix
	}
	return unrelated
}

// Files says what a command of the build at prefix, which may be "", has used.
func (t *Trace) Files(ctx context.Context, argv, env []string, prefix string) *Files {
	identify := func(path string) Program { return Program{path, BuildID(path), version(ctx, path, env)} }
	// A script that logs a version does not measure that version.
	processes := slices.DeleteFunc(t.processes(), func(p process) bool { return p.program != argv[0] && infoTool().MatchString(p.program) })
	f := &Files{Benchmark: identify(benchmark(argv, processes, prefix)), Inputs: inputs(argv[1:], env, prefix)}
	f.InBuild = slices.ContainsFunc(argv, func(arg string) bool { return isFile(arg) && inPrefix(prefix, arg) })
	if f.Benchmark.Path != argv[0] {
		f.Launcher = identify(argv[0])
	}
	loaders := make(map[string]relation)                // the closest, by library
	if binary, _ := linking(f.Benchmark.Path); binary { // one that is linked statically leaves no trace
		f.Programs = []string{f.Benchmark.Path}
	}
	for _, p := range processes {
		if p.program != "" && !slices.Contains(f.Programs, p.program) {
			f.Programs = append(f.Programs, p.program)
		}
		// What a launcher loads for itself says nothing about the benchmark.
		if f.Launcher.Path != "" && isStarter(p.program) {
			continue
		}
		loader := p.relationTo(prefix)
		f.InBuild = f.InBuild || loader == ofBuild
		for _, path := range p.libraries {
			loaders[path] = max(loaders[path], loader)
		}
	}
	loaded := slices.Sorted(maps.Keys(loaders))
	for _, path := range loaded {
		// A command that names the build means its communication library.
		isOwnCopy := func(other string) bool { return sameStem(other, path) && inPrefix(prefix, other) }
		if f.Inputs != nil && communication().MatchString(path) && !slices.ContainsFunc(loaded, isOwnCopy) {
			loaders[path] = ofBuild
		}
		f.Libraries = append(f.Libraries, locate(path, prefix, loaders[path]))
	}
	f.InBuild = f.InBuild || f.mayUseBuild(argv[0], env, prefix)
	return f
}

// mayUseBuild reports whether a command may have used the build with no trace here.
// A script may find it through PATH, and ranks on other hosts through LD_LIBRARY_PATH.
func (f *Files) mayUseBuild(program string, env []string, prefix string) bool {
	leadsThere := func(variable string) bool {
		return mentions(slices.DeleteFunc(slices.Clone(env), func(setting string) bool { return !strings.HasPrefix(setting, variable+"=") }), prefix)
	}
	binary, static := linking(program)
	return (!binary || isStarter(program)) && leadsThere("PATH") || f.Libraries == nil && !static && leadsThere("LD_LIBRARY_PATH")
}

// benchmark finds the program that a launcher or a shell started. Ranks on other
// hosts leave no trace here, and then the command's own words have to tell.
func benchmark(argv []string, processes []process, prefix string) string {
	if !isStarter(argv[0]) {
		return argv[0]
	}
	var byPath, byName string
	for i, arg := range argv[1:] {
		path, err := exec.LookPath(arg)
		switch {
		case err != nil || isStarter(path):
		case slices.ContainsFunc(processes, func(p process) bool { return p.program == path }):
			return path
		case strings.Contains(arg, "/"):
			byPath = cmp.Or(byPath, path)
		case !strings.HasPrefix(argv[i], "-"): // which would make it a flag's value
			byName = cmp.Or(byName, path)
		}
	}
	var inScript string
	for _, p := range processes {
		if p.program != "" && !isStarter(p.program) &&
			(prefix != "" && Within(prefix, p.program) || slices.ContainsFunc(p.libraries, communication().MatchString)) {
			inScript = cmp.Or(inScript, p.program)
		}
	}
	return cmp.Or(inScript, byPath, byName, argv[0])
}

// searchPaths matches the settings of search paths that a text begins with.
var searchPaths = lazy.Compile(`^(?:(?:LD_LIBRARY_PATH|PATH)=(?:"[^"]*"|'[^']*'|\S)*\s*)+`)

// inputs identifies the arguments and settings that name the build. A search path
// does not count, since the program may find nothing there. The rest of a script
// that begins with one does.
func inputs(args, env []string, prefix string) []string {
	if prefix == "" {
		return nil
	}
	settings := slices.DeleteFunc(slices.Clone(env), searchPaths().MatchString)
	var ids []string
	for _, text := range slices.Concat(args, settings) {
		// A space in the prefix must not end a setting, so a NUL stands in for the prefix.
		rest := searchPaths().ReplaceAllString(strings.ReplaceAll(text, prefix, "\x00"), "")
		if strings.Contains(rest, "\x00") {
			ids = append(ids, cmp.Or(BuildID(text), strings.ReplaceAll(text, prefix, Resolve(prefix))))
		}
	}
	return ids
}
