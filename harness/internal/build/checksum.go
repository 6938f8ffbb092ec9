package build

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// state is what an entry turns out to hold.
type state int

const (
	absent   state = iota // no finished build
	modified              // one whose files have changed since
	intact
)

// finish marks the build as whole. The mark holds a checksum of its files, and
// then lists the LFS files that it had no data for.
func (e entry) finish(ctx context.Context, pointers []string) error {
	sum, err := e.checksum(ctx)
	if err != nil {
		return err
	}
	text := strings.Join(append([]string{sum}, pointers...), "\x00")
	return renameio.WriteFile(e.mark(), []byte(text), 0o644, renameio.WithTempDir(string(e)))
}

func (e entry) readMark() (sum string, pointers []string) {
	text, _ := os.ReadFile(e.mark())
	fields := strings.Split(string(text), "\x00")
	return fields[0], fields[1:]
}

func (e entry) state(ctx context.Context) state {
	marked, _ := e.readMark()
	if marked == "" {
		return absent
	}
	if sum, err := e.checksum(ctx); err != nil || sum != marked {
		return modified
	}
	return intact
}

// version describes a finished build.
func (e entry) version(what string) *version {
	_, pointers := e.readMark()
	return &version{what, e, pointers}
}

// checksum covers the source too, as the prefix may lead into it. It reads
// every file, since a size and a time are easily kept the same.
func (e entry) checksum(ctx context.Context) (string, error) {
	sum := sha256.New()
	buffer := make([]byte, 256<<10)
	err := filepath.WalkDir(string(e), func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == e.mark() {
			return ctx.Err() // what cannot be read cannot be run either
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path)
		fmt.Fprintf(sum, "%q %v %q\n", path, info.Mode(), target)
		if !info.Mode().IsRegular() {
			return ctx.Err()
		}
		if file, err := os.Open(path); err == nil {
			defer file.Close()
			fmt.Fprintln(sum, info.Size())
			if _, err := io.CopyBuffer(sum, io.LimitReader(file, info.Size()), buffer); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}

// dropRepositories removes git's own files once the build has no more use for
// them. A clone that the build made has its password in them.
func (e entry) dropRepositories() error {
	return filepath.WalkDir(string(e), func(path string, d fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".git", ".gitmodules", ".lfsconfig"}, d.Name()) {
			return nil
		}
		if err := proc.RemoveTree(path); err != nil || !d.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}

func (e entry) hasRepository() bool {
	_, err := os.Lstat(filepath.Join(e.source(), ".git"))
	return err == nil
}
