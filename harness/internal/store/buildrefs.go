package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
)

// buildRefs is the shelf of a store on a branch, by its --db. Each build is one commit,
// under a ref that is no branch, so that a clone of the project does not fetch it.
// A check fetches only the builds that it runs. Git stores a file that several builds
// share once, and a server frees a dropped build when it next collects garbage.
type buildRefs string

// with passes work the remote, and what the refs of its builds begin with.
func (db buildRefs) with(ctx context.Context, work func(r *remote, stem string) error) error {
	r, err := openRemote(ctx, string(db))
	if err != nil {
		return err
	}
	defer r.close()
	return work(r, "refs/wiregauge/builds/"+strings.TrimPrefix(r.ref, "refs/heads/")+"/")
}

func (db buildRefs) KeepBuild(ctx context.Context, b baselines.Build) error {
	return db.with(ctx, func(r *remote, stem string) error {
		held, err := listBuilds(ctx, r, stem)
		if err != nil || slices.Contains(held, b.ID) {
			return err
		}
		const local = "refs/heads/build"
		script := []io.Reader{strings.NewReader(r.beginCommit(ctx, local, "", "A kept build"))}
		for digest, content := range b.Contents {
			script = append(script, strings.NewReader(fmt.Sprintf("M 100644 inline %s\ndata %d\n", digest, len(content))), bytes.NewReader(content))
		}
		if _, err := r.git(ctx, io.MultiReader(script...), "-c", "pack.compression=0", "fast-import", "--quiet"); err != nil {
			return err
		}
		r.ref = stem + b.ID
		if err = r.push(ctx, local); err == nil {
			return nil
		}
		if held, _ = listBuilds(ctx, r, stem); slices.Contains(held, b.ID) {
			return nil // another job has kept the same build meanwhile
		}
		return fmt.Errorf("%w; this job needs permission to push to %s*", err, stem)
	})
}

func (db buildRefs) Build(ctx context.Context, id string) (baselines.Build, error) {
	b := baselines.Build{ID: id, Contents: make(map[string][]byte)}
	err := db.with(ctx, func(r *remote, stem string) error {
		r.ref = stem + id
		if err := r.fetch(ctx); err != nil || r.tip == "" {
			return err
		}
		files, err := r.filesOf(ctx, r.tip)
		if err != nil {
			return err
		}
		maps.DeleteFunc(files, func(name, _ string) bool { return !baselines.IsDigest(name) })
		return r.readBlobs(ctx, files, func(digest string, content io.Reader) (err error) {
			b.Contents[digest], err = io.ReadAll(content)
			return err
		})
	})
	return b, err
}

func (db buildRefs) Builds(ctx context.Context) (ids []string, err error) {
	err = db.with(ctx, func(r *remote, stem string) error {
		ids, err = listBuilds(ctx, r, stem)
		return err
	})
	return ids, err
}

func listBuilds(ctx context.Context, r *remote, stem string) (ids []string, err error) {
	refs, err := r.git(ctx, nil, "ls-remote", "--", r.name, stem+"*")
	for _, field := range strings.Fields(refs) {
		if id, ours := strings.CutPrefix(field, stem); ours && baselines.IsDigest(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (db buildRefs) DropBuilds(ctx context.Context, ids []string) error {
	return db.with(ctx, func(r *remote, stem string) error {
		args := []string{"push", "--quiet", "--progress", "--no-verify", "--", r.name}
		for _, id := range ids {
			args = append(args, ":"+stem+id)
		}
		_, err := r.git(ctx, nil, args...)
		return err
	})
}
