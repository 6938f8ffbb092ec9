package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// CopyCommit checks a commit out into the new folder dst, with the submodules
// that this checkout has. The copy is a repository of its own that borrows
// this one's objects: unlike with `git worktree`, a copy that is abandoned
// leaves no trace here.
func (r *Repo) CopyCommit(ctx context.Context, id, dst string) error {
	if err := r.borrow(ctx, id, dst, "-u"); err != nil {
		return err
	}
	return r.eachSubmodule(ctx, dst, func(sub *Repo, path, id string) error {
		if sub.lookup(ctx, id) == "" {
			return fmt.Errorf("submodule %s lacks commit %s; run 'git fetch' in it", path, Short(id))
		}
		return sub.CopyCommit(ctx, id, filepath.Join(dst, path))
	})
}

// CopyWorkTree is CopyCommit for the files as they are now, committed or not.
// It leaves out what git ignores, and the folder skip.
func (r *Repo) CopyWorkTree(ctx context.Context, dst, skip string) error {
	if err := r.borrow(ctx, "HEAD", dst); err != nil {
		return err
	}
	out, err := r.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	paths := split(out, 0)
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		from, to := filepath.Join(r.Root, path), filepath.Join(dst, path)
		if strings.HasPrefix(from+"/", skip+"/") {
			continue
		}
		if sub := r.nested(ctx, path); sub != nil {
			err = sub.CopyWorkTree(ctx, to, skip)
		} else {
			err = copyFile(from, to)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// borrow makes dst a repository whose HEAD and index are at a commit, with
// this one's tags, so that a build that asks git for its version works there.
func (r *Repo) borrow(ctx context.Context, revision, dst string, readTreeFlags ...string) error {
	out, err := r.git(ctx, "rev-parse", "--show-object-format", "--git-common-dir", revision)
	if err != nil {
		return err
	}
	facts := split(out, '\n')
	format, common, id := facts[0], facts[1], facts[2]
	if !filepath.IsAbs(common) {
		common = filepath.Join(r.Root, common)
	}
	if _, err := r.git(ctx, "init", "--quiet", "--template=", "--object-format="+format, "--", dst); err != nil {
		return err
	}
	own := filepath.Join(dst, ".git")
	err = errors.Join(
		os.WriteFile(filepath.Join(own, "objects", "info", "alternates"), []byte(filepath.Join(common, "objects")+"\n"), 0o644),
		copyFile(filepath.Join(common, "shallow"), filepath.Join(own, "shallow")))
	if err != nil {
		return err
	}
	tags, err := r.git(ctx, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
	if err != nil {
		return err
	}
	refs := append(split(tags, '\n'), "option no-deref", "update HEAD "+id, "")
	if _, err := (git{dir: dst, stdin: strings.Join(refs, "\n")}).run(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	// The user's repository does the reading, since only it knows its filters
	// and where a partial clone gets its files.
	_, err = git{dir: r.Root, env: []string{"GIT_INDEX_FILE=" + filepath.Join(own, "index")}}.run(ctx, slices.Concat([]string{
		"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull,
		"--work-tree=" + dst, "read-tree", "--reset", "--no-recurse-submodules",
	}, readTreeFlags, []string{id})...)
	return err
}

// eachSubmodule visits the submodules that the copy in dst refers to and that
// are checked out here.
func (r *Repo) eachSubmodule(ctx context.Context, dst string, visit func(sub *Repo, path, id string) error) error {
	out, err := git{dir: dst}.run(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	for _, entry := range split(out, 0) {
		entry, isSubmodule := strings.CutPrefix(entry, "160000 ")
		if !isSubmodule {
			continue
		}
		id, _, _ := strings.Cut(entry, " ")
		_, path, _ := strings.Cut(entry, "\t")
		if sub := r.nested(ctx, path); sub != nil {
			if err := visit(sub, path, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// nested gives the repository whose top is at path, or nil.
func (r *Repo) nested(ctx context.Context, path string) *Repo {
	dir := filepath.Join(r.Root, path)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return nil
	}
	sub, err := Open(ctx, dir)
	if err != nil || sub.Root != dir || sub.lookup(ctx, "HEAD") == "" {
		return nil
	}
	return sub
}

// copyFile copies a file or a link. It keeps the time, from which make
// decides what to generate again. A file that is gone is not an error.
func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return os.MkdirAll(to, 0o755)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(link, to)
	case !info.Mode().IsRegular():
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
