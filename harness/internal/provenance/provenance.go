// Package provenance finds out what was really measured: which file ran, its
// version, and the libraries that it loaded.
package provenance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

// BuildID gives the id that the linker put in an ELF file or, for any other
// regular file, a digest of its content. It is "" if there is no such file.
func BuildID(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	if file, err := elf.NewFile(f); err == nil {
		if section := file.Section(".note.gnu.build-id"); section != nil {
			const header = 16 // three sizes and "GNU\0"
			if note, err := section.Data(); err == nil && len(note) > header {
				return hex.EncodeToString(note[header:])
			}
		}
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, f); err != nil {
		return ""
	}
	return "sha256:" + hex.EncodeToString(digest.Sum(nil)[:16])
}

// Trace records the libraries that a launch and its children load, those
// opened at run time too. It asks the GNU dynamic linker, which slows only the
// loading; under another linker it finds none.
type Trace struct{ dir string }

// NewTrace prepares a trace, which Libraries ends.
func NewTrace() Trace {
	dir, _ := os.MkdirTemp("", "wiregauge-trace-")
	return Trace{dir}
}

// Env gives the environment that turns the trace on.
func (t Trace) Env() []string {
	if t.dir == "" {
		return nil
	}
	return []string{"LD_DEBUG=libs", "LD_DEBUG_OUTPUT=" + filepath.Join(t.dir, "ld")}
}

var loaded = regexp.MustCompile(`(?m)^\s*\d+:\s+calling init: (.+)$`)

// Libraries gives what was loaded.
func (t Trace) Libraries() []record.Library {
	if t.dir == "" {
		return nil
	}
	defer os.RemoveAll(t.dir)
	paths := make(map[string]bool)
	logs, _ := os.ReadDir(t.dir)
	for _, log := range logs {
		text, _ := os.ReadFile(filepath.Join(t.dir, log.Name()))
		for _, match := range loaded.FindAllSubmatch(text, -1) {
			paths[string(match[1])] = true
		}
	}
	var libraries []record.Library
	for path := range paths {
		libraries = append(libraries, record.Library{Path: Resolve(path), BuildID: BuildID(path)})
	}
	return Merge(nil, libraries)
}

// communication matches the libraries that a gate is usually about.
var communication = regexp.MustCompile(`/lib(uc[pts]|ibverbs|mpi|fabric|nccl)[^/]*$`)

// Merge joins two lists of libraries, with the communication libraries first
// and the system's last. For a path in both, the first's entry stays.
func Merge(a, b []record.Library) []record.Library {
	rank := func(l record.Library) int {
		switch {
		case communication.MatchString(l.Path):
			return 0
		case strings.HasPrefix(l.Path, "/usr/lib") || strings.HasPrefix(l.Path, "/lib"):
			return 2
		}
		return 1
	}
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y record.Library) int { return cmp.Or(rank(x)-rank(y), cmp.Compare(x.Path, y.Path)) })
	return slices.CompactFunc(all, func(x, y record.Library) bool { return x.Path == y.Path })
}

// Resolve gives a path without links, or as it is if it leads nowhere.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return path
}

var (
	perftestName  = regexp.MustCompile(`^ib_(write|read|send|atomic)_(bw|lat)$`)
	versionNumber = regexp.MustCompile(`(?i)version[:= ]+v?(\d[\w.+-]*)`)
)

// Version asks a benchmark that is known not to print its version with its
// results. Other programs are not asked: to them --version may mean anything.
func Version(ctx context.Context, path string, env []string) string {
	var argv []string
	switch name := filepath.Base(path); {
	case perftestName.MatchString(name):
		argv = []string{path, "--version"}
	case name == "ucx_perftest":
		argv = []string{filepath.Join(filepath.Dir(path), "ucx_info"), "-v"}
	default:
		return ""
	}
	out := launch.Run(ctx, launch.Spec{Argv: argv, Env: env, Timeout: 5 * time.Second})
	if match := versionNumber.FindSubmatch(out.Stdout); match != nil {
		return string(match[1])
	}
	return ""
}

// LibraryDirs lists the folders of a prefix that hold its libraries.
func LibraryDirs(prefix string) []string {
	var dirs []string
	for _, name := range []string{"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"} {
		if info, err := os.Stat(filepath.Join(prefix, name)); err == nil && info.IsDir() {
			dirs = append(dirs, filepath.Join(prefix, name))
		}
	}
	return dirs
}

// Strays lists the libraries that were loaded from elsewhere although the
// prefix has one of that name: the sign of measuring the wrong build.
func Strays(prefix string, libraries []record.Library) []string {
	own := make(map[string]bool)
	for _, dir := range LibraryDirs(prefix) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if stem, _, shared := strings.Cut(entry.Name(), ".so"); shared {
				own[stem] = true
			}
		}
	}
	var strays []string
	for _, library := range libraries {
		stem, _, _ := strings.Cut(filepath.Base(library.Path), ".so")
		if own[stem] && !Within(Resolve(prefix), Resolve(library.Path)) {
			strays = append(strays, library.Path)
		}
	}
	return strays
}

// Within reports whether path lies in dir.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
