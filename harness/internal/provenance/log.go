package provenance

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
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

// Add takes note of a side.
func (l *Log) Add(s Side) {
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
	var overlooked []string
	for _, library := range s.libraries() {
		if library.Overlooked {
			overlooked = append(overlooked, library.Path)
		}
	}
	if overlooked != nil {
		l.warn("the %s build has its own copy of %s, which was not the one loaded; give the test an LD_LIBRARY_PATH in its env",
			s.Role, strings.Join(overlooked, ", "))
	}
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

// libraries gives one library of each name: the prefix's own, if any process
// loaded that.
func (s Side) libraries() []Library {
	var all []Library
	for _, end := range s.Ends {
		for _, library := range end.Libraries {
			if i := indexByName(all, library); i < 0 {
				all = append(all, library)
			} else if library.Own {
				all[i] = library
			}
		}
	}
	return all
}

func indexByName(libraries []Library, like Library) int {
	want, _ := stem(like.Path)
	return slices.IndexFunc(libraries, func(l Library) bool {
		name, _ := stem(l.Path)
		return name == want
	})
}

// Compare sets the two sides of a test against each other. It gives an error if
// one of them ran a library from elsewhere in place of its own.
func (l *Log) Compare(test string, a, b Side) error {
	if a.fingerprint() == b.fingerprint() && !slices.Contains(l.same, test) {
		l.same = append(l.same, test)
	}
	return cmp.Or(l.compareLibraries(a, b), l.compareLibraries(b, a))
}

// runtimeLibrary matches the libraries that every program has from the system.
var runtimeLibrary = regexp.MustCompile(`/(ld-|lib(c|m|dl|rt|pthread|util|resolv|gcc_s|stdc\+\+|atomic)[.-])[^/]*$`)

// compareLibraries looks for what first loaded from its prefix and second did not.
func (l *Log) compareLibraries(first, second Side) error {
	var outside []string
	theirs := second.libraries()
	for _, own := range first.libraries() {
		i := indexByName(theirs, own)
		if !own.Own || i < 0 || theirs[i].Own || Within(Resolve(first.Prefix), "/usr/lib") && runtimeLibrary.MatchString(own.Path) {
			continue
		}
		if other := theirs[i]; other.Unused != "" {
			return fmt.Errorf("the %s build loaded %s and not its own %s, though the %s build loaded its own; "+
				"install the library in %s, or give the test an LD_LIBRARY_PATH in its env",
				second.Role, other.Path, other.Unused, first.Role, filepath.Join(second.Prefix, "lib"))
		}
		outside = append(outside, theirs[i].Path)
	}
	if outside != nil {
		l.warn("the %s build loaded %s from outside its prefix, where the %s build loaded its own; a change to that code would not show",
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
		": no change to the code can show there; if that is unexpected, check the prefixes and {prefix}")
}
