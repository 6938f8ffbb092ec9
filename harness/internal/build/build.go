// Package build turns commits and the working tree into installed prefixes,
// by running the user's build command in a copy of the source.
//
// A build may bake its prefix into what it installs, so it is never moved: it
// is made where it will be used, in a cache outside the checkout, and is
// reused only once it is marked as finished. A build that is killed, even by
// SIGKILL, leaves no unfinished files there.
//
// A cached build is known by a hash of all that may have shaped it, so no
// variable's value is stored. The hash covers the commit, the command, the CPU
// model, the environment, the programs on PATH, the installed packages, and the
// files, libraries and headers at the absolute paths that the command, a variable
// or a build script names. It cannot cover what a build downloads, or a file that
// the build finds in some other way.
//
// A cached build is checked against its checksum before each use. So a benchmark
// that writes into its prefix costs a new build every time.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const placeholder = "{prefix}"

// Options says how to build.
type Options struct {
	Command string // for sh -c, in the current folder of a copy; it installs into {prefix}
	Source  result.Source
	Log     io.Writer // gets a line for each build
	LogFile string    // if set, a new file that gets what the command prints
}

// Builder builds the commits of one repository with one command.
type Builder struct {
	Repo     *source.Repo
	Warnings []string

	opt    Options
	cache  *cache
	output *os.File // the LogFile, once a build has begun
	// commonKey is what shapes the build of every commit alike.
	commonKey []string
	outside   outside
	// first is the build that the others are compared with, so they must be made like it.
	first *version
	// alignment, unless it is 0, is the multiple of bytes at which functions are to start.
	alignment int
	// treeState is what the working tree held when it was built. An aligned build must be of the same.
	treeState string
}

// New checks the options, and opens the repository and the cache. Close the
// builder once its prefixes are no longer needed.
func New(ctx context.Context, opt Options) (*Builder, error) {
	if !strings.Contains(opt.Command, placeholder) {
		return nil, errors.New("the build command must install into {prefix}, as in --build 'make install PREFIX={prefix}'")
	}
	repo, err := source.Open(ctx, "")
	if err != nil {
		return nil, stopped(ctx, "the working tree", fmt.Errorf("--build builds commits: %w", err))
	}
	submodules, err := repo.CheckedOutSubmodules(ctx)
	if err != nil {
		return nil, stopped(ctx, "the working tree", err)
	}
	cache, err := openCache()
	if err != nil {
		return nil, fmt.Errorf("no place for builds: %w; set WIREGAUGE_CACHE to a folder that you may write to, or to none", err)
	}
	opt.Log = cmp.Or(opt.Log, io.Discard)
	return &Builder{Repo: repo, opt: opt, cache: cache, outside: make(outside), commonKey: append(submodules, opt.Command, repo.Subdir)}, nil
}

// Close removes the builds that are not to be cached.
func (b *Builder) Close() {
	b.cache.close()
	if b.output != nil {
		b.output.Close()
	}
}

// Pair builds the merge base, unless it is cached, and the working tree. Both
// prefixes are kept from other runs until ctx ends. A command that fails gives
// an *Error. A builder makes either one pair or any number of commits.
func (b *Builder) Pair(ctx context.Context) (base, candidate string, err error) {
	if err := b.Repo.CheckBase(ctx, b.opt.Source); err != nil {
		return "", "", stopped(ctx, "the working tree", fmt.Errorf("--build needs a base: %w", err))
	}
	// The working tree goes first. It is the one likely to be broken, and whatever
	// its build does to a cached base is then seen.
	if candidate, err = b.workTree(ctx); err != nil {
		return "", "", err
	}
	id := b.opt.Source.MergeBase
	if base, err = b.commit(ctx, id, "the merge base "+words.ShortID(id), !b.cache.private); err != nil {
		return "", "", err
	}
	return base, candidate, nil
}

// Aligned gives a builder whose builds start each function at a multiple of so many
// bytes, as far as that can be had; the caller must check. Only b is to be closed.
func (b *Builder) Aligned(bytes int) *Builder {
	aligned := *b
	aligned.alignment = bytes
	aligned.commonKey = append(slices.Clone(b.commonKey), "aligned at "+strconv.Itoa(bytes))
	return &aligned
}

// Commit gives the prefix of a commit's build, which it makes unless it is
// cached, and keeps from other runs until ctx ends.
func (b *Builder) Commit(ctx context.Context, id string) (prefix string, err error) {
	return b.commit(ctx, id, "commit "+words.ShortID(id), true)
}

// commit marks a new build as finished only if it may be reused, because the
// mark's checksum reads every file.
func (b *Builder) commit(ctx context.Context, id, what string, reusable bool) (string, error) {
	e, held, found, err := b.lockCommit(ctx, id, what)
	if err != nil {
		return "", stopped(ctx, what, err)
	}
	if found == modified {
		fmt.Fprintf(b.opt.Log, "the cached build of %s was changed after it was built\n", what)
	}
	if found != intact {
		err = b.buildInto(ctx, e, what, reusable, func(to *source.Copy) error { return b.Repo.CopyCommit(ctx, id, to) })
		return e.keep(ctx, held, err)
	}
	if err := b.checkComparable(e.version(what)); err != nil {
		held.Close()
		return "", err
	}
	if b.opt.Source.MergeBase == id {
		fmt.Fprintf(b.opt.Log, "using the cached build of %s in %s\n", what, e.prefix())
	}
	return e.keep(ctx, held, nil)
}

// lockCommit locks the place of a commit's build. If that was modified and another run
// is measuring it, the build gets a second place.
func (b *Builder) lockCommit(ctx context.Context, id, what string) (e entry, held *os.File, found state, err error) {
	key, err := b.keyOf(ctx, id)
	if err != nil {
		return "", nil, absent, err
	}
	for slot := 0; ; slot++ {
		e = b.cache.entry(key, strconv.Itoa(slot))
		held, found, err = e.lockToUseOrBuild(ctx, func() { fmt.Fprintf(b.opt.Log, "waiting for another run that is building %s\n", what) })
		if !errors.Is(err, errBusy) {
			return e, held, found, err
		}
	}
}

// keyOf stands for all that shapes a commit's build. One that lacked LFS data
// has another key than one made after that data has been fetched.
func (b *Builder) keyOf(ctx context.Context, id string) (key string, err error) {
	var lacking []string
	if b.first != nil && b.opt.Source.MergeBase == id {
		lacking = b.first.pointers
	}
	var inputs string
	if !b.cache.private {
		inputs, err = b.inputs(ctx, id)
	}
	return digest(slices.Concat([]string{id, inputs}, b.commonKey, lacking)...), err
}

// workTree builds the working tree afresh, in the first of this checkout's
// entries that no other run is using.
func (b *Builder) workTree(ctx context.Context) (string, error) {
	state, err := b.Repo.State(ctx)
	if b.alignment != 0 && (err != nil || state != b.treeState) {
		return "", cmp.Or(err, errors.New("the working tree has changed since its first build"))
	}
	b.treeState = state
	for slot := 0; ; slot++ {
		e := b.cache.entry(b.Repo.Root, strconv.Itoa(slot))
		held, err := e.tryLock(ctx, exclusive)
		if errors.Is(err, errBusy) {
			continue
		}
		if err != nil {
			return "", err
		}
		err = b.buildInto(ctx, e, "the working tree", false, func(to *source.Copy) error { return b.Repo.CopyWorkTree(ctx, b.cache.real, to) })
		return e.keep(ctx, held, err)
	}
}

// buildInto needs an entry that is locked exclusively.
func (b *Builder) buildInto(ctx context.Context, e entry, what string, reusable bool, checkOut func(to *source.Copy) error) error {
	fmt.Fprintf(b.opt.Log, "building %s into %s\n", what, e.prefix())
	defer proc.RemoveIfKilled(proc.Litter{Path: string(e), Lock: e.lockFile()})()
	b.cache.evict(ctx)
	if err := errors.Join(e.clear(), os.MkdirAll(e.prefix(), 0o755)); err != nil {
		return err
	}
	copied := &source.Copy{Dir: e.source()}
	if err := checkOut(copied); err != nil {
		return stopped(ctx, what, fmt.Errorf("copying %s: %w", what, err))
	}
	if err := b.checkComparable(&version{what, e, copied.Pointers}); err != nil {
		return err
	}
	dir := filepath.Join(e.source(), b.Repo.Subdir)
	if _, err := os.Stat(dir); err != nil {
		return &Error{what: what, cause: fmt.Errorf("it has no folder %s", b.Repo.Subdir)}
	}
	command := strings.ReplaceAll(b.opt.Command, placeholder, e.prefix())
	env := copied.Environ()
	if b.alignment != 0 {
		wrapped, settings, err := wrapCompilers(e.wrappers(), b.alignment, command)
		if err != nil {
			return &Error{what: what, cause: err}
		}
		command, env = wrapped, append(env, settings...)
	}
	output, err := run(ctx, command, dir, env, b.logOf(what, command))
	if installed, _ := os.ReadDir(e.prefix()); err == nil && len(installed) == 0 {
		err = errors.New("the command installed nothing into {prefix}")
	}
	if err != nil {
		return &Error{what: what, cause: err, Output: output}
	}
	if err := e.dropRepositories(); err != nil || !reusable {
		return err
	}
	return stopped(ctx, what, e.finish(ctx, copied.Pointers))
}

// logOf starts a build's part of the log file. A log that cannot be written
// stops no build: the end of the output is kept in any case.
func (b *Builder) logOf(what, command string) io.Writer {
	if b.output == nil && b.opt.LogFile != "" && os.MkdirAll(filepath.Dir(b.opt.LogFile), 0o755) == nil {
		b.output, _ = os.OpenFile(b.opt.LogFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if b.output == nil {
		return io.Discard
	}
	fmt.Fprintf(secret.Writer{To: b.output}, "== building %s: %s\n", what, command)
	return b.output
}

// stopped turns an error after an interrupt into an *Error, which gets a report.
// Any other stays as it is, and counts as bad input.
func stopped(ctx context.Context, what string, err error) error {
	if err != nil && ctx.Err() != nil {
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
