package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// maxPointerBytes is the limit that Git LFS sets on the text that stands for a file.
const maxPointerBytes = 1024

var lfsPointer = lazy.Compile(`^version https://git-lfs\.github\.com/spec/v1\r?\n(?s:.*)oid sha256:([0-9a-f]{64})`)

// fillLFS replaces each LFS pointer in the copy in dst by its data. CI systems
// leave pointers or data as they please, and a build with the one cannot be
// compared with a build with the other.
func (r *Repo) fillLFS(ctx context.Context, dst string, whole *Copy) error {
	out, err := git.Command{Dir: dst}.Run(ctx, "ls-files", "-z", "--cached", "--others", "--", ":(attr:filter=lfs)")
	if err != nil || out == "" {
		return err
	}
	common, err := r.commonDir(ctx)
	if err != nil {
		return err
	}
	reachable := true
	for _, path := range split(out, 0) {
		file := filepath.Join(dst, path)
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxPointerBytes {
			continue
		}
		pointer, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		match := lfsPointer().FindStringSubmatch(string(pointer))
		if match == nil {
			continue
		}
		data := filepath.Join(whole.Dir, ".git", "lfs-data")
		if err := copyFile(filepath.Join(common, "lfs", "objects", match[1][:2], match[1][2:4], match[1]), data); err != nil {
			return err
		}
		if !exists(data) && reachable {
			// After one failure the rest are not tried, as each may take a minute.
			reachable = r.download(ctx, path, string(pointer), data, whole) == nil
		}
		// The time is kept, since make decides from it what to generate again.
		if err := os.Rename(data, file); errors.Is(err, fs.ErrNotExist) {
			whole.Pointers = append(whole.Pointers, strings.TrimPrefix(file, whole.Dir+"/"))
		} else if err = errors.Join(err, os.Chmod(file, info.Mode()), os.Chtimes(file, info.ModTime(), info.ModTime())); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// download has git-lfs write the data that a pointer stands for into the file to.
func (r *Repo) download(ctx context.Context, path, pointer, to string, whole *Copy) error {
	f, err := os.Create(to)
	if err != nil {
		return err
	}
	// With any of these settings, git-lfs would hand the pointer back and report success.
	env := append(whole.Environ(), "GIT_LFS_SKIP_SMUDGE=0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS=0")
	_, err = git.Command{Dir: r.Root, Stdin: strings.NewReader(pointer), Out: f, Env: env, Remote: "the Git LFS data of " + path}.Run(ctx,
		"-c", "lfs.skipDownloadErrors=false", "-c", "lfs.fetchInclude=", "-c", "lfs.fetchExclude=",
		"-c", "core.hooksPath="+filepath.Join(filepath.Dir(to), "lfs-hooks"), // it installs hooks whenever it runs
		"lfs", "smudge", "--", path)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	return nil
}

// commonDir gives the folder that holds the repository's objects.
func (r *Repo) commonDir(ctx context.Context) (string, error) {
	dir, err := r.git(ctx, "rev-parse", "--git-common-dir")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.Root, dir)
	}
	return dir, err
}
