// Package kept lets a baseline keep its build. It finds the files that a build's
// launches open, packs them for the store, and installs a copy that runs at another
// path and leaves the original alone.
//
// A build often has its own prefix compiled in, and by the time of a check the
// candidate is installed there. A copy that loaded one file from that prefix would
// measure the candidate against itself. So the path is replaced in the copy's files,
// and the copy is given a trial launch, by the refresh and then by every check.
// One library, plug-in, setting or data file that the trial opens under the original
// prefix or the candidate's rules the copy out.
package kept

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// maxEntries bounds the files, folders and links of a prefix. A checkout with more
// is not watched either, so a change to a script or a setting there goes unseen.
const maxEntries = 50_000

// ErrSystem is why the system's own files are never kept.
var ErrSystem = errors.New("it is part of the system; install the build under test in a prefix of its own")

var (
	// systemPrefixes hold more than one build, and systemFolders nothing that a
	// pull request can change.
	systemPrefixes = []string{"/", "/usr", "/usr/local", "/usr/lib", "/usr/lib64", "/opt", "/var"}
	systemFolders  = []string{"/bin", "/sbin", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local/bin"}
)

// neverKept reports whether a name is git's or wiregauge's own, and so no part of a build.
func neverKept(name string) bool {
	return slices.Contains([]string{".git", ".wiregauge", "wiregauge-out", "wiregauge-build"}, name) ||
		strings.HasPrefix(name, copyName) || strings.HasPrefix(name, "wiregauge-store-")
}

// OfSystem reports whether a file is the operating system's.
func OfSystem(path string) bool {
	path = provenance.Resolve(path)
	return slices.ContainsFunc(systemFolders, func(dir string) bool { return provenance.Within(dir, path) })
}

// entry is a file, a folder or a link of a build.
type entry struct {
	Path string      `json:"path"` // within the prefix
	Mode fs.FileMode `json:"mode"`
	Link string      `json:"link,omitempty"`
	// A file with no Digest is not needed. A stub takes its place in a copy, since a
	// program may only ask whether it exists, or is Empty.
	Digest string `json:"digest,omitempty"`
	Empty  bool   `json:"empty,omitempty"`

	source string // where it really lies
}

// Tree is all that a prefix holds. What its links lead to counts as part of it, or a
// copy would follow them to the files of a later build.
type Tree struct {
	prefix  string
	entries []entry // a folder comes before what it holds
	roots   []entry // the prefix itself, and what its links add
}

// Scan lists a prefix.
func Scan(prefix string) (*Tree, error) {
	source := provenance.Resolve(prefix)
	if slices.Contains(systemPrefixes, source) {
		return nil, fmt.Errorf("%s: %w", prefix, ErrSystem)
	}
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	t := &Tree{prefix: prefix}
	return t, t.addRoot(".", source, info)
}

func (t *Tree) addRoot(path, source string, info fs.FileInfo) error {
	t.roots = append(t.roots, entry{Path: path, source: source})
	return t.add(path, source, info)
}

func (t *Tree) add(path, source string, info fs.FileInfo) error {
	if len(t.entries) >= maxEntries {
		return fmt.Errorf("%s holds more than %d files; install the build in a prefix of its own", t.prefix, maxEntries)
	}
	switch mode := info.Mode() & (fs.ModeType | fs.ModePerm); {
	case mode.IsRegular():
		t.entries = append(t.entries, entry{Path: path, Mode: mode, Empty: info.Size() == 0, source: source})
	case mode.IsDir():
		t.entries = append(t.entries, entry{Path: path, Mode: mode, source: source})
		return t.addChildren(path, source)
	case mode.Type() == fs.ModeSymlink:
		return t.addLink(path, source)
	}
	return nil
}

// addChildren leaves out what cannot be read, which no benchmark can read either.
func (t *Tree) addChildren(path, source string) error {
	children, _ := os.ReadDir(source)
	for _, child := range children {
		info, err := child.Info()
		if err != nil || neverKept(child.Name()) {
			continue
		}
		if err := t.add(filepath.Join(path, child.Name()), filepath.Join(source, child.Name()), info); err != nil {
			return err
		}
	}
	return nil
}

// addLink leaves out a link that leads nowhere, since it might later lead to another build.
func (t *Tree) addLink(path, source string) error {
	target := provenance.Resolve(source)
	info, err := os.Stat(target)
	if err != nil || slices.Contains(strings.Split(target, "/"), ".git") {
		return nil
	}
	link := entry{Path: path, Mode: fs.ModeSymlink, Link: target}
	switch i := slices.IndexFunc(t.roots, func(root entry) bool { return provenance.Within(root.source, target) }); {
	case i >= 0:
		within, _ := filepath.Rel(t.roots[i].source, target)
		link.Link, _ = filepath.Rel(filepath.Dir(path), filepath.Join(t.roots[i].Path, within))
	case !OfSystem(target) && !slices.Contains(systemPrefixes, target):
		return t.addRoot(path, target, info)
	}
	t.entries = append(t.entries, link)
	return nil
}

// Holds reports whether a file is part of the tree.
func (t *Tree) Holds(path string) bool {
	path = provenance.Resolve(path)
	return slices.ContainsFunc(t.roots, func(root entry) bool { return provenance.Within(root.source, path) })
}
