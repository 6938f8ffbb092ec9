package source

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// ErrSubmodule marks a commit that cannot be copied, because the commit of one
// of its submodules cannot be had.
var ErrSubmodule = errors.New("a submodule is missing")

// submodule is a folder in which a commit refers to a commit of another repository.
type submodule struct {
	path, commit string
	name         string // from .gitmodules; it stays the same when the folder moves
}

// submodulesIn lists those of the index of the repository in dir.
func submodulesIn(ctx context.Context, dir string) (subs []submodule, err error) {
	out, err := git.Command{Dir: dir}.Run(ctx, "ls-files", "-z", "--stage")
	if err != nil || !strings.Contains(out, "160000 ") {
		return nil, err
	}
	names := make(map[string]string)
	settings, _ := git.Command{Dir: dir}.Run(ctx, "config", "-z", "--file=.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, setting := range split(settings, 0) {
		key, path, _ := strings.Cut(setting, "\n")
		names[path] = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
	}
	for _, entry := range split(out, 0) {
		if entry, isSubmodule := strings.CutPrefix(entry, "160000 "); isSubmodule {
			commit, _, _ := strings.Cut(entry, " ")
			_, path, _ := strings.Cut(entry, "\t")
			subs = append(subs, submodule{path, commit, names[path]})
		}
	}
	return subs, nil
}

// CheckedOutSubmodules gives the paths of the submodules that have files, at
// any depth. What CopyCommit copies depends on them.
func (r *Repo) CheckedOutSubmodules(ctx context.Context) (paths []string, err error) {
	present, _, err := r.submodules(ctx)
	for _, sub := range present {
		inner, innerErr := sub.CheckedOutSubmodules(ctx)
		path, _ := filepath.Rel(r.Root, sub.Root)
		paths, err = append(append(paths, path), inner...), errors.Join(err, innerErr)
	}
	return paths, err
}

// submodules gives the checkout's submodules that have files, and those that are left empty.
func (r *Repo) submodules(ctx context.Context) (present []*Repo, empty []submodule, err error) {
	all, err := submodulesIn(ctx, r.Root)
	for _, sub := range all {
		switch repo, err := r.nested(ctx, sub.path); {
		case err != nil:
			return nil, nil, err
		case repo == nil:
			empty = append(empty, sub)
		default:
			present = append(present, repo)
		}
	}
	return present, empty, err
}

// copySubmodules fills the submodules of the copy in dst, except for those
// that the checkout leaves empty too.
func (r *Repo) copySubmodules(ctx context.Context, dst string, whole *Copy) error {
	wanted, err := submodulesIn(ctx, dst)
	if err != nil || wanted == nil {
		return err
	}
	present, empty, err := r.submodules(ctx)
	if err != nil {
		return err
	}
	for _, sub := range wanted {
		isSame := func(other submodule) bool { return other.path == sub.path || other.name == sub.name && sub.name != "" }
		if slices.ContainsFunc(empty, isSame) {
			continue
		}
		// Any of them may have the commit, as the submodule may have moved.
		if at := slices.IndexFunc(present, func(repo *Repo) bool { return repo.lookup(ctx, sub.commit) != "" }); at >= 0 {
			err = present[at].copyCommit(ctx, sub.commit, filepath.Join(dst, sub.path), whole)
		} else {
			err = r.cloneSubmodule(ctx, dst, sub, whole)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cloneSubmodule serves a submodule that was removed since, or whose checkout
// is too shallow. Git keeps the history of a removed one, unless this clone is
// newer than the removal; only then is its URL needed.
func (r *Repo) cloneSubmodule(ctx context.Context, dst string, sub submodule, whole *Copy) error {
	common, err := r.commonDir(ctx)
	if err != nil {
		return err
	}
	update := []string{"submodule", "update", "--progress", "--init", "--checkout", "--", ":(literal)" + sub.path}
	kept := filepath.Join(common, "modules", sub.name)
	if _, err := r.git(ctx, "--git-dir="+kept, "--work-tree="+dst, "cat-file", "-e", sub.commit); err == nil && filepath.IsLocal(sub.name) {
		update = append([]string{"-c", "protocol.file.allow=always", "-c", "submodule." + sub.name + ".url=" + kept}, update...)
	}
	remote := "the submodule " + sub.path
	if _, err := (git.Command{Dir: dst, Env: append(whole.Environ(), "GIT_LFS_SKIP_SMUDGE=1"), Remote: remote}).Run(ctx, update...); err != nil {
		return fmt.Errorf("%w: this clone lacks commit %s of %s, and its URL did not give it. "+
			"Fetch that commit into the submodule, or check submodules out with full history (%w)", ErrSubmodule, words.ShortID(sub.commit), sub.path, err)
	}
	clone := &Repo{Root: filepath.Join(dst, sub.path)}
	if _, err := (git.Command{Dir: clone.Root, Env: whole.Environ(), Remote: remote}).Run(ctx, "submodule", "update", "--progress", "--init", "--checkout", "--recursive"); err != nil {
		return fmt.Errorf("%w in %s: %w", ErrSubmodule, sub.path, err)
	}
	return clone.fillLFS(ctx, clone.Root, whole)
}

// nested gives the repository whose top is at path, or nil.
func (r *Repo) nested(ctx context.Context, path string) (*Repo, error) {
	dir := filepath.Join(r.Root, path)
	if !exists(filepath.Join(dir, ".git")) {
		return nil, nil
	}
	sub, err := Open(ctx, dir)
	switch {
	case errors.Is(err, ErrNoRepo):
		return nil, nil
	case err != nil:
		return nil, err
	case sub.Root != dir || sub.head(ctx) == "":
		return nil, nil
	}
	return sub, nil
}
