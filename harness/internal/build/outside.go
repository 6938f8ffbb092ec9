package build

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// packageRecords change with every package that is installed, or hold a toolchain's settings.
var packageRecords = []string{
	"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages", "/usr/lib/sysimage/rpm/rpmdb.sqlite",
	"/usr/lib/sysimage/rpm/Packages.db", "/lib/apk/db/installed", "/var/lib/pacman/local/*/desc", "$CONDA_PREFIX/conda-meta/history",
	"~/.cargo/config.toml", "~/.rustup/settings.toml", "~/.rustup/update-hashes/*", "~/.config/go/env",
}

var (
	// volatile matches the paths that change all the time, and hold nothing to build with.
	volatile = lazy.Compile(`^/((proc|sys|dev|run)(/|$)|(var/)?tmp$)`)
	// linkable matches the files that a build takes from an installed library.
	linkable = lazy.Compile(`\.(a|so|h|hh|hpp|pc|cmake|mk)$`)
	// prefixPart matches the folders that an installed library is spread over.
	prefixPart = lazy.Compile(`/(s?bin|include|lib|lib64)(/pkgconfig)?$`)
)

// outside describes files that are no part of the source. It looks at each path
// once, since bisect asks for every commit.
type outside map[string]string

// describe covers the given files and folders, the programs on PATH, and the
// installed packages.
func (o outside) describe(paths []string) []string {
	for _, pattern := range packageRecords {
		found, _ := filepath.Glob(expand(pattern))
		paths = append(paths, found...)
	}
	paths = append(paths, "/usr", "/usr/local")
	for _, path := range paths {
		paths = append(paths, prefixPart().ReplaceAllString(filepath.Clean(path), ""))
	}
	facts := make(map[string]bool)
	for _, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(path) || volatile().MatchString(path) {
			continue
		}
		if _, known := o[path]; !known {
			o[path] = describePath(path)
		}
		if o[path] != "" {
			facts[path+" "+o[path]] = true
		}
	}
	return slices.Sorted(maps.Keys(facts))
}

// describePath describes a file, or a folder's programs, libraries and headers.
// It gives "" for a folder that has none.
func describePath(path string) string {
	// A script that each job writes anew is still the same script.
	if text, ok := readSmall(path); ok {
		return fmt.Sprintf("%x", sha256.Sum256(text))
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return sizeAndTime(info)
	}
	var facts []string
	dir := os.DirFS(path)
	onPath := slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool {
		other, err := os.Stat(entry)
		return err == nil && filepath.IsAbs(entry) && os.SameFile(info, other)
	})
	for _, pattern := range []string{"*", "lib*/*", "lib*/*/*", "include/*", "include/*/*", "include/*/*/*"} {
		names, _ := fs.Glob(dir, pattern)
		for _, name := range names {
			// A job may build wiregauge itself anew each time.
			mayRun := onPath && pattern == "*" && !strings.HasPrefix(name, "wiregauge")
			isLinkable := linkable().MatchString(filepath.Ext(name)) || strings.Contains(name, ".so.")
			if !mayRun && !isLinkable {
				continue
			}
			if info, err := fs.Stat(dir, name); err == nil && info.Mode().IsRegular() && (isLinkable || info.Mode()&0o111 != 0) {
				facts = append(facts, name, sizeAndTime(info))
			}
		}
	}
	if facts == nil {
		return ""
	}
	return digest(facts...)
}

func sizeAndTime(info fs.FileInfo) string {
	if info == nil || !info.Mode().IsRegular() {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// readSmall reads a plain file that is quick to read.
func readSmall(path string) (text []byte, ok bool) {
	const small = 4 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > small || volatile().MatchString(path) {
		return nil, false
	}
	text, err := os.ReadFile(path)
	return text, err == nil
}
