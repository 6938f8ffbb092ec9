package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/git"
)

// ErrNoRepo is what Open gives outside a git checkout, or without git.
var ErrNoRepo = errors.New("not in a git checkout")

// Repo is a git checkout. No method changes its files, index or refs.
type Repo struct {
	Root    string // the top of the work tree
	Subdir  string // the folder that was opened, relative to Root
	Shallow bool
}

// Open finds the checkout that holds dir; "" is the current folder.
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := git.Command{Dir: dir, Query: true}.Run(ctx, "rev-parse", "--is-shallow-repository", "--show-toplevel", "--show-prefix")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%w: git is not installed", ErrNoRepo)
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return nil, ErrNoRepo
	case err != nil && strings.Contains(err.Error(), "safe.directory"):
		return nil, notTrusted(dir)
	case err != nil:
		return nil, err
	}
	shallow, paths, _ := strings.Cut(out, "\n")
	root, subdir, _ := strings.Cut(paths, "\n")
	return &Repo{Root: root, Subdir: strings.TrimSuffix(subdir, "/"), Shallow: shallow == "true"}, nil
}

// notTrusted explains git's refusal of a checkout that another user owns. That
// user's settings could run commands, so only our own user may overrule it.
func notTrusted(dir string) error {
	top, _ := filepath.Abs(dir)
	if resolved, err := filepath.EvalSymlinks(top); err == nil {
		top = resolved
	}
	for top != filepath.Dir(top) && !exists(filepath.Join(top, ".git")) {
		top = filepath.Dir(top)
	}
	return fmt.Errorf("git will not read %s, because another user owns it. If you trust that user, run: %s",
		top, shellquote.Join("git", "config", "--global", "--add", "safe.directory", top))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return git.Command{Dir: r.Root}.Run(ctx, args...)
}

// query is git for a command that keeps the promise of git.Command.Query.
func (r *Repo) query(ctx context.Context, args ...string) (string, error) {
	return git.Command{Dir: r.Root, Query: true}.Run(ctx, args...)
}

// split cuts git's output at a separator, and drops what is empty.
func split(out string, separator rune) []string {
	return strings.FieldsFunc(out, func(c rune) bool { return c == separator })
}
