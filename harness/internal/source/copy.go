package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/wiregauge/wiregauge/harness/internal/git"
)

// Copy is a folder that holds one version of the source. It is a repository of
// its own that borrows the checkout's objects: unlike with `git worktree`, a
// copy that is abandoned leaves no trace in the checkout.
type Copy struct {
	Dir string
	// Pointers are the Git LFS files whose data could not be had, relative to Dir.
	Pointers []string
	logins   []git.Setting
}

// CopyCommit checks a commit out into a new folder, with its submodules and
// its LFS data.
func (r *Repo) CopyCommit(ctx context.Context, id string, to *Copy) error {
	return r.copyCommit(ctx, id, to.Dir, to)
}

func (r *Repo) copyCommit(ctx context.Context, id, dst string, whole *Copy) error {
	if err := r.initCopy(ctx, id, dst, whole, "-u"); err != nil {
		return err
	}
	if err := r.fillLFS(ctx, dst, whole); err != nil {
		return err
	}
	return r.copySubmodules(ctx, dst, whole)
}

// CopyWorkTree is CopyCommit for the files as they are now, committed or not.
// It leaves out what git ignores, and the folder skip.
func (r *Repo) CopyWorkTree(ctx context.Context, skip string, to *Copy) error {
	return r.copyWorkTree(ctx, skip, to.Dir, to)
}

func (r *Repo) copyWorkTree(ctx context.Context, skip, dst string, whole *Copy) error {
	if err := r.initCopy(ctx, "HEAD", dst, whole); err != nil {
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
		sub, err := r.nested(ctx, path)
		if sub != nil {
			err = sub.copyWorkTree(ctx, skip, to, whole)
		} else if err == nil {
			err = copyFile(from, to)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	if err := r.fillSparse(ctx, dst); err != nil {
		return err
	}
	return r.fillLFS(ctx, dst, whole)
}

// TextOf gives the lines of a commit's text files that match one of the
// patterns, in which ** stands for any folders.
func (r *Repo) TextOf(ctx context.Context, id string, patterns []string) (string, error) {
	args := []string{"grep", "-h", "-I", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "-G", "-e", ".", id, "--"}
	for _, pattern := range patterns {
		args = append(args, ":(glob)"+pattern)
	}
	text, err := r.git(ctx, args...)
	if errors.Is(err, git.ErrNo) {
		return "", nil
	}
	return text, err
}

// fillSparse adds the files that a sparse checkout leaves out, since the copy
// of a commit has them.
func (r *Repo) fillSparse(ctx context.Context, dst string) error {
	out, err := r.git(ctx, "ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	var absent strings.Builder
	for _, entry := range split(out, 0) {
		if path, skipped := strings.CutPrefix(entry, "S "); skipped && !exists(filepath.Join(dst, path)) {
			absent.WriteString(path + "\x00")
		}
	}
	if absent.Len() == 0 {
		return nil
	}
	return r.writeFiles(ctx, dst, absent.String(), "checkout-index", "-z", "--stdin")
}

// initCopy makes dst a repository whose HEAD and index are at a commit, with
// this one's tags, so that a build that asks git for its version works there.
func (r *Repo) initCopy(ctx context.Context, revision, dst string, whole *Copy, readTreeFlags ...string) error {
	out, err := r.git(ctx, "rev-parse", "--show-object-format", revision)
	if err != nil {
		return err
	}
	format, id, _ := strings.Cut(out, "\n")
	common, err := r.commonDir(ctx)
	if err != nil {
		return err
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
	if _, err := (git.Command{Dir: dst, Stdin: strings.NewReader(strings.Join(refs, "\n"))}).Run(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	if err := r.copyRemote(ctx, dst, whole); err != nil {
		return err
	}
	return r.writeFiles(ctx, dst, "", slices.Concat([]string{"read-tree", "--reset", "--no-recurse-submodules"}, readTreeFlags, []string{id})...)
}

// writeFiles runs a git command on the index and the files of the copy in dst.
// The user's repository runs it, since only that knows its filters and where a
// partial clone gets its files. LFS is left to fillLFS, which treats the copies
// of a commit and of the working tree alike.
func (r *Repo) writeFiles(ctx context.Context, dst, stdin string, args ...string) error {
	command := []string{"--work-tree=" + dst}
	for _, setting := range []string{
		"core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=" + os.DevNull,
		"filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.required=false",
	} {
		command = append(command, "-c", setting)
	}
	index := "GIT_INDEX_FILE=" + filepath.Join(dst, ".git", "index")
	_, err := git.Command{Dir: r.Root, Env: []string{index}, Stdin: strings.NewReader(stdin)}.Run(ctx, append(command, args...)...)
	return err
}

// copyRemote gives the copy in dst the checkout's remote. Git resolves a
// submodule's relative URL against it.
func (r *Repo) copyRemote(ctx context.Context, dst string, whole *Copy) error {
	address := cmp.Or(r.RemoteAddress(ctx), r.Root)
	if !strings.Contains(address, ":") && !filepath.IsAbs(address) {
		address = filepath.Join(r.Root, address)
	}
	_, err := git.Command{Dir: dst}.Run(ctx, "config", "remote.origin.url", whole.hideLogin(address))
	return err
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
