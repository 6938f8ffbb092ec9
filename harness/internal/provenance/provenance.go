// Package provenance finds out what was really measured: which file ran, its
// version, and the libraries that it loaded. It says so when those are not the
// build that the user meant.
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
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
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

// linking says whether a program is an ELF file, and whether it is one that no
// dynamic linker starts.
func linking(path string) (binary, static bool) {
	file, err := elf.Open(path)
	if err != nil {
		return false, false
	}
	defer file.Close()
	return true, !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// communication matches the libraries that a gate is usually about.
var communication = lazy.Compile(`/lib(uc[pts]|ibverbs|mpi|fabric|nccl)[^/]*$`)

// Merge joins two lists of libraries, with the communication libraries first
// and the system's last. For a path in both, the first's entry stays.
func Merge(a, b []record.Library) []record.Library {
	rank := func(l record.Library) int {
		switch {
		case communication().MatchString(l.Path):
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
	answersVersion = lazy.Compile(`^ib_(write|read|send|atomic)_(bw|lat)$|^(mpirun|mpiexec|srun)(\.|$)`)
	versionNumber  = lazy.Compile(`(?i)(?:version[:= ]+v?|^\S+ \(Open[\w ]+\) |^slurm\S* )(\d[\w.+-]*)`)
)

// version asks a launcher, or a benchmark that is known not to print its version
// with its results. Other programs are not asked: to them --version may mean anything.
func version(ctx context.Context, path string, env []string) string {
	var argv []string
	switch name := filepath.Base(path); {
	case answersVersion().MatchString(name):
		argv = []string{path, "--version"}
	case name == "ucx_perftest":
		argv = []string{filepath.Join(filepath.Dir(path), "ucx_info"), "-v"}
	default:
		return ""
	}
	out := proc.Run(ctx, proc.Spec{Argv: argv, Env: env, Timeout: 5 * time.Second})
	if match := versionNumber().FindSubmatch(out.Stdout); match != nil {
		return string(match[1])
	}
	return ""
}

// Within reports whether path lies in dir.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
