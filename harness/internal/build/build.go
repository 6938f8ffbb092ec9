// Package build turns commits and the working tree into installed prefixes,
// by running the user's build command in a copy of the source.
//
// A build may bake its prefix into what it installs, so it is never moved: it
// is made where it will be used, in a cache outside the checkout, and counts
// only once it is marked as finished.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

const placeholder = "{prefix}"

// Options says how to build.
type Options struct {
	Command string // for sh -c; it installs into {prefix}
	Dir     string // where in the checkout it runs; "" is the current folder
	Source  result.Source
	Log     io.Writer // gets a line for each build and, unless Quiet, what the command prints
	Quiet   bool
}

// Pair builds the merge base, unless it is cached, and the working tree. Both
// prefixes are kept from other runs until ctx ends. A command that fails gives
// an *Error.
func Pair(ctx context.Context, opt Options) (base, candidate string, err error) {
	b, err := New(ctx, opt)
	if err != nil {
		return "", "", stopped(ctx, "the working tree", err)
	}
	if opt.Source.MergeBase == "" {
		return "", "", fmt.Errorf("--build needs a base: %w", source.NoMergeBase(opt.Source))
	}
	// The working tree goes first, as it is the one likely to be broken.
	if candidate, err = b.workTree(ctx); err != nil {
		return "", "", err
	}
	if base, err = b.commit(ctx, opt.Source.MergeBase, "the merge base "+source.Short(opt.Source.MergeBase)); err != nil {
		return "", "", err
	}
	return base, candidate, nil
}

// Builder builds the commits of one repository with one command.
type Builder struct {
	Repo    *source.Repo
	command string
	cache   *cache
	log     io.Writer
	output  io.Writer // gets what the command prints
}

// New checks the options, and opens the repository and the cache.
func New(ctx context.Context, opt Options) (*Builder, error) {
	if !strings.Contains(opt.Command, placeholder) {
		return nil, errors.New("the build command must install into {prefix}, as in --build 'make install PREFIX={prefix}'")
	}
	repo, err := source.Open(ctx, opt.Dir)
	if err != nil {
		return nil, fmt.Errorf("--build builds commits: %w", err)
	}
	cache, err := openCache()
	if err != nil {
		return nil, fmt.Errorf("no place for builds: %w; set WIREGAUGE_CACHE to a folder that you may write to", err)
	}
	b := &Builder{Repo: repo, command: opt.Command, cache: cache, log: cmp.Or(opt.Log, io.Discard), output: io.Discard}
	if !opt.Quiet {
		b.output = b.log
	}
	return b, nil
}

// Commit gives the prefix of a commit's build, which it makes unless it is
// cached, and keeps from other runs until ctx ends.
func (b *Builder) Commit(ctx context.Context, id string) (prefix string, err error) {
	return b.commit(ctx, id, "commit "+source.Short(id))
}

func (b *Builder) commit(ctx context.Context, id, what string) (string, error) {
	e := b.cache.entry(id, b.command, b.Repo.Subdir, toolchain())
	held, err := e.finishedOrMine(ctx, func() { fmt.Fprintf(b.log, "waiting for another run that is building %s\n", what) })
	if err != nil {
		return "", stopped(ctx, what, err)
	}
	if e.finished() {
		fmt.Fprintf(b.output, "using the cached build of %s in %s\n", what, e.prefix())
	} else {
		err = b.fill(ctx, e, what, func(dst string) error { return b.Repo.CopyCommit(ctx, id, dst) })
	}
	return e.keep(ctx, held, err)
}

// workTree builds the working tree afresh, in the first of this checkout's
// entries that no other run is using.
func (b *Builder) workTree(ctx context.Context) (string, error) {
	for slot := 0; ; slot++ {
		e := b.cache.entry(b.Repo.Root, strconv.Itoa(slot))
		held, err := e.tryLock(exclusive)
		if errors.Is(err, errBusy) {
			continue
		}
		if err != nil {
			return "", err
		}
		return e.keep(ctx, held, b.fill(ctx, e, "the working tree", func(dst string) error {
			return b.Repo.CopyWorkTree(ctx, dst, b.cache.real)
		}))
	}
}

// fill builds into an entry that is locked exclusively.
func (b *Builder) fill(ctx context.Context, e entry, what string, checkOut func(dst string) error) error {
	fmt.Fprintf(b.log, "building %s into %s\n", what, e.prefix())
	b.cache.evict()
	if err := errors.Join(e.clear(), os.MkdirAll(e.prefix(), 0o755)); err != nil {
		return err
	}
	if err := checkOut(e.source()); err != nil {
		return stopped(ctx, what, fmt.Errorf("copying %s: %w", what, err))
	}
	dir := filepath.Join(e.source(), b.Repo.Subdir)
	if _, err := os.Stat(dir); err != nil {
		return &Error{what: what, cause: fmt.Errorf("it has no folder %s", b.Repo.Subdir)}
	}
	output, err := run(ctx, strings.ReplaceAll(b.command, placeholder, e.prefix()), dir, b.output)
	if installed, _ := os.ReadDir(e.prefix()); err == nil && len(installed) == 0 {
		err = errors.New("the command installed nothing into {prefix}")
	}
	if err != nil {
		return &Error{what: what, cause: err, Output: output}
	}
	return e.finish()
}

// stopped tells an abort, which deserves a report, from bad input.
func stopped(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return &Error{what: what, cause: context.Cause(ctx)}
	}
	return err
}

// Error is a build that failed or was stopped.
type Error struct {
	Output string // the end of what it printed
	what   string
	cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("building %s failed: %v", e.what, e.cause) }

func (e *Error) Unwrap() error { return e.cause }
