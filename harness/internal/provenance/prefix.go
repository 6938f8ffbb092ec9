package provenance

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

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

// Library is a library that was loaded, and how it stands to a build's prefix.
type Library struct {
	record.Library
	// Own says that it is the prefix's: even if a link leads out of the prefix, or
	// if it is an exact copy from elsewhere.
	Own bool `json:"own,omitempty"`
	// Unused is the prefix's file of the same name, where a program of the build
	// loaded this one in its place.
	Unused record.Library `json:"unused,omitzero"`
	// Overlooked says that Unused has the very name, and lies where the prefix's libraries are looked for.
	Overlooked bool `json:"overlooked,omitempty"`
}

// stem gives a library's name without its version: libucp for libucp.so.0.0.0.
func stem(path string) (name string, shared bool) {
	name, version, shared := strings.Cut(filepath.Base(path), ".so")
	return name, shared && (version == "" || version[0] == '.')
}

func sameStem(a, b string) bool {
	first, _ := stem(a)
	second, _ := stem(b)
	return first == second
}

// inPrefix reports whether a file is part of the build at prefix, which may be "".
func inPrefix(prefix, path string) bool {
	if prefix == "" || path == "" {
		return false
	}
	resolved := Resolve(path)
	return Within(prefix, path) || slices.ContainsFunc(append(LibraryDirs(prefix), prefix), func(dir string) bool { return Within(Resolve(dir), resolved) })
}

// relation says how closely a program belongs to a build.
type relation int

const (
	// unrelated is a tool that a script uses. It may load what it likes.
	unrelated relation = iota
	// searchesPrefix is a program that was sent to the prefix for its libraries. It must
	// take those that the prefix has under the very name that it needs.
	searchesPrefix
	// ofBuild is a program of the build, for which the prefix's count in any version.
	ofBuild
)

// runtimeLibrary matches the libraries that every program has from the system.
var runtimeLibrary = lazy.Compile(`/(ld-|lib(c|m|dl|rt|pthread|util|resolv|gcc_s|stdc\+\+|atomic)[.-])[^/]*$`)

// stubLibrary matches a library that is there to be linked against or fallen back on,
// as CUDA's are.
var stubLibrary = lazy.Compile(`/(stubs|compat|sysroot/.*)/[^/]*$`)

// locate sets a library, which the linker found at path, against a prefix.
func locate(path, prefix string, loader relation) Library {
	l := Library{Library: record.Library{Path: Resolve(path), BuildID: BuildID(path)}, Own: inPrefix(prefix, path)}
	// A file that is not here was loaded inside a container, and may well be the build's.
	if l.Own || l.BuildID == "" || loader == unrelated || runtimeLibrary().MatchString(path) {
		return l
	}
	name, _ := stem(path)
	for _, file := range sharedFiles(prefix)[name] {
		held, searched := record.Library{Path: file, BuildID: BuildID(file)}, slices.Contains(LibraryDirs(prefix), filepath.Dir(file))
		switch {
		case held.BuildID == l.BuildID:
			return Library{Library: l.Library, Own: true}
		case l.Overlooked, stubLibrary().MatchString(file):
		case filepath.Base(file) == filepath.Base(path):
			l.Unused, l.Overlooked = held, searched
		case loader == ofBuild && l.Unused.Path == "":
			l.Unused = held
		}
	}
	return l
}

// These bound the search of a prefix, which may be a whole workspace, or /usr on
// a network's file system. Its library folders are searched first.
const (
	maxEntries    = 200_000
	longestSearch = 3 * time.Second
)

var searched sync.Map // a function that gives the result of sharedFiles, by prefix

// sharedFiles lists the shared libraries anywhere in a prefix, by stem.
func sharedFiles(prefix string) map[string][]string {
	once, _ := searched.LoadOrStore(prefix, sync.OnceValue(func() map[string][]string { return search(prefix) }))
	return once.(func() map[string][]string)()
}

func search(prefix string) map[string][]string {
	files, entries, deadline := make(map[string][]string), 0, time.Now().Add(longestSearch)
	for _, dir := range append(LibraryDirs(prefix), prefix) {
		// The slash makes the walk enter a folder that is a link.
		_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
			if entries++; entries > maxEntries || time.Now().After(deadline) {
				return fs.SkipAll
			}
			if name, shared := stem(path); err == nil && shared && !entry.IsDir() {
				files[name] = append(files[name], path)
			}
			return nil
		})
	}
	return files
}
