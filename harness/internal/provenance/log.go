package provenance

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Side is what one build's first launch of a test used.
type Side struct {
	Role, Prefix string
	Env          []string // what the user set for this build alone
	Kept         bool     // it is a baseline's build, which may well be the same as the candidate
	Ends         []Files  // the client's first
	// Version and Libraries are what the benchmark's output said of itself.
	Version   string
	Libraries []record.Library
}

// Log keeps the programs of a run, and what was suspicious about them.
type Log struct {
	Programs []result.Program

	warnings []string
	same     []string // tests whose base and candidate did not differ
}

// Add takes note of a side. It gives an error if a program of the build ran a
// library from elsewhere in place of the build's own.
func (l *Log) Add(s Side) error {
	for i, end := range s.Ends {
		p := l.program(s.Role, end.Benchmark)
		p.Libraries = Merge(p.Libraries, end.Loaded())
		if i == 0 || end.Benchmark.Path == s.Ends[0].Benchmark.Path {
			p.Version, p.Libraries = cmp.Or(p.Version, s.Version), Merge(s.Libraries, p.Libraries)
		}
		if end.Launcher.Path != "" {
			l.program(s.Role, end.Launcher)
		}
	}
	for _, library := range s.libraries() {
		if library.Overlooked && !s.askedFor(library) {
			return s.wrongLibrary(library, "")
		}
	}
	return nil
}

// UsesBuild reports whether the side ran, loaded or was given anything of its build.
func (s Side) UsesBuild() bool {
	return slices.ContainsFunc(s.Ends, func(end Files) bool {
		return end.InBuild || end.Inputs != nil || slices.ContainsFunc(end.Libraries, func(l Library) bool { return l.Own })
	})
}

// askedFor reports whether the user asked for a library from elsewhere, to compare it.
func (s Side) askedFor(library Library) bool {
	return slices.ContainsFunc(s.Env, func(setting string) bool {
		name, paths, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, "LD_") && slices.ContainsFunc(filepath.SplitList(paths), func(path string) bool { return Within(Resolve(path), library.Path) })
	})
}

func (s Side) wrongLibrary(library Library, detail string) error {
	return fmt.Errorf("the %s build loaded %s and not its own %s%s; remove the rpath that leads there, install the library in %s, or give the test an LD_LIBRARY_PATH in its env",
		s.Role, library.Path, library.Unused.Path, detail, filepath.Join(s.Prefix, "lib"))
}

func (l *Log) program(role string, file Program) *result.Program {
	i := slices.IndexFunc(l.Programs, func(p result.Program) bool {
		return p.Role == role && p.Path == file.Path && p.BuildID == file.BuildID
	})
	if i < 0 {
		i, l.Programs = len(l.Programs), append(l.Programs, result.Program{Role: role, Path: file.Path, BuildID: file.BuildID, Version: file.Version})
	}
	return &l.Programs[i]
}

// libraries gives one library of each name. One that took the place of the
// prefix's own comes first, and then that own.
func (s Side) libraries() []Library {
	var all []Library
	for _, end := range s.Ends {
		for _, library := range end.Libraries {
			if i := indexByName(all, library); i < 0 {
				all = append(all, library)
			} else if library.Overlooked || library.Own && !all[i].Overlooked {
				all[i] = library
			}
		}
	}
	return all
}

func indexByName(libraries []Library, like Library) int {
	return slices.IndexFunc(libraries, func(l Library) bool { return sameStem(l.Path, like.Path) })
}

// Compare sets the two sides of a test against each other. It gives an error if
// one of them ran a library from elsewhere in place of its own.
func (l *Log) Compare(test string, a, b Side) error {
	if !a.Kept && !b.Kept && a.fingerprint() == b.fingerprint() && !slices.Contains(l.same, test) {
		l.same = append(l.same, test)
	}
	return cmp.Or(l.compareLibraries(a, b), l.compareLibraries(b, a))
}

// compareLibraries looks for a library that second did not take from its prefix,
// and in which a difference from first would have shown.
func (l *Log) compareLibraries(first, second Side) error {
	var outside []string
	theirs := second.libraries()
	for _, ours := range first.libraries() {
		i := indexByName(theirs, ours)
		if i < 0 || theirs[i].Own || second.askedFor(theirs[i]) || runtimeLibrary().MatchString(ours.Path) {
			continue
		}
		switch other := theirs[i]; {
		case ours.Own && other.Unused.Path != "":
			return second.wrongLibrary(other, ", though the "+first.Role+" build loaded its own")
		case ours.Unused.Path != "" && other.Unused.Path != "" && ours.Unused.BuildID != other.Unused.BuildID:
			return second.wrongLibrary(other, "")
		case !ours.Own || ours.Path == other.Path:
		case !second.UsesBuild():
			return fmt.Errorf("the %s build loaded %s and nothing of its own, though the %s build loaded its own; check that it installs that library in %s",
				second.Role, other.Path, first.Role, filepath.Join(second.Prefix, "lib"))
		default:
			outside = append(outside, other.Path)
		}
	}
	if outside != nil {
		l.warn("the %s build loaded %s from outside its prefix, where the %s build loaded its own",
			second.Role, words.List(outside, 3), first.Role)
	}
	return nil
}

func (s Side) fingerprint() string {
	ids := slices.Clone(s.Env)
	libraries := s.Libraries
	for _, end := range s.Ends {
		ids = append(ids, cmp.Or(end.Benchmark.BuildID, end.Benchmark.Path), cmp.Or(end.Launcher.BuildID, end.Launcher.Path))
		ids, libraries = append(ids, end.Inputs...), Merge(libraries, end.Loaded())
	}
	for _, library := range libraries {
		ids = append(ids, cmp.Or(library.BuildID, library.Path))
	}
	return strings.Join(slices.Sorted(slices.Values(ids)), " ")
}

func (l *Log) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}

// Warnings says where the files that ran may not be the ones that were meant.
func (l *Log) Warnings() []string {
	if l.same == nil {
		return l.warnings
	}
	return append(slices.Clone(l.warnings), "base and candidate are the same file, with the same libraries, in "+words.List(l.same, 3)+
		", so the change does not reach that code")
}
