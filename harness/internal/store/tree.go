package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
)

// A store's branch holds a marker and one export for each entry. A fetch takes
// the newest commit whole, so that commit keeps only the versions. A recorded
// run is removed by the commit after the one that adds it, and stays in the
// branch's history. Its month's list names it, and an excerpt stands in for it.
//
// So check, record, refresh, accept and list fetch only the newest commit. A command
// that needs more than the excerpts hold fetches the history too, as history, export,
// import and prune do, and every answer is the same as from a file. Pruned runs are
// still fetched with that history, but are no longer parsed.
//
// The newest commit grows until each case has baselines.RecentRuns runs, and then by
// one line of a list for each run. It also grows with the versions, with the launches
// in a run, and with the machine classes, suites and branches that share the store.
//
// An entry's file is never rewritten, so a branch may hold files of every format. One
// of format 1 or 2 has all its runs in its newest commit, and is read whole until the
// next change moves them into its history.
const (
	entriesDir  = "entries/"
	excerptsDir = "excerpts/"
	listName    = "runs.list"
	// listHeader is that of an export. A wiregauge that knows no lists takes
	// this one for an export that is too new, and so refuses the branch.
	listHeader = "wiregauge-baselines 3\n"
	markerName = "WIREGAUGE.md"
	markerText = "This branch is a wiregauge baseline store. Change it only with `wiregauge baseline`.\n" +
		"Its recorded runs are in its history, so never squash or rewrite that.\n"
)

// blobs gives git's id for the content of each file, by name.
type blobs map[string]string

// tree is one commit of a store's branch.
type tree struct {
	files    blobs
	listed   blobs             // the runs that its lists name
	excerpts map[string][]byte // by their names in excerptsDir
	// whole says that the listed runs have been loaded.
	whole bool
}

// filesOf gives the files of a commit.
func (r *remote) filesOf(ctx context.Context, commit string) (blobs, error) {
	out, err := r.git(ctx, nil, "ls-tree", "-r", "-z", commit)
	files := make(blobs)
	for line := range strings.SplitSeq(out, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		if _, id, isBlob := strings.Cut(about, " blob "); isBlob {
			files[name] = id
		}
	}
	return files, err
}

// readTree reads the fetched commit, and passes load each entry's file. It refuses
// a branch that holds anything but a store, such as the project's own main.
func (b *branch) readTree(ctx context.Context, load func(name string, export io.Reader) error) (t *tree, err error) {
	t = &tree{listed: make(blobs), excerpts: make(map[string][]byte)}
	if b.tip == "" {
		return t, nil
	}
	if t.files, err = b.filesOf(ctx, b.tip); err != nil {
		return nil, err
	}
	if t.files[markerName] == "" {
		return nil, fmt.Errorf("%s: %w: the branch holds other files; name a branch that does not exist yet, such as git:wiregauge-baselines", b.db, baselines.ErrForeign)
	}
	return t, b.readBlobs(ctx, t.files, func(name string, content io.Reader) (err error) {
		switch {
		case strings.HasPrefix(name, excerptsDir):
			t.excerpts[strings.TrimPrefix(name, excerptsDir)], err = io.ReadAll(content)
		case isList(name):
			if err = t.readList(name, content); err != nil {
				err = fmt.Errorf("%s:%s: %w", b.db, name, err)
			}
		case strings.HasPrefix(name, entriesDir):
			err = load(name, content)
		}
		return err
	})
}

// readBlobs passes visit some files in the order of their names.
func (r *remote) readBlobs(ctx context.Context, files blobs, visit func(name string, content io.Reader) error) error {
	names := slices.Sorted(maps.Keys(files))
	var ids strings.Builder
	for _, name := range names {
		ids.WriteString(files[name] + "\n")
	}
	// A whole history may not fit in memory.
	spool, err := os.Create(filepath.Join(r.dir, "blobs"))
	if err != nil {
		return err
	}
	defer spool.Close()
	if _, err := r.gitTo(ctx, spool, strings.NewReader(ids.String()), "cat-file", "--batch=%(objectsize)", "--buffer"); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	stream := bufio.NewReader(spool)
	for _, name := range names {
		var size int64
		if _, err := fmt.Fscanf(stream, "%d\n", &size); err != nil {
			return fmt.Errorf("%s: %w: the branch's history lacks %s; restore the branch from a clone that has all its commits", r.db, baselines.ErrCorrupt, name)
		}
		content := &io.LimitedReader{R: stream, N: size}
		if err := visit(name, content); err != nil {
			return err
		}
		if _, err := stream.Discard(int(content.N) + len("\n")); err != nil {
			return err
		}
	}
	return nil
}

func isList(name string) bool {
	return strings.HasPrefix(name, entriesDir) && path.Base(name) == listName
}

func (t *tree) readList(name string, content io.Reader) error {
	text, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	lines, known := strings.CutPrefix(string(text), listHeader)
	if !known {
		return fmt.Errorf("%w, or damaged: it does not begin with %q", baselines.ErrNewer, listHeader)
	}
	for line := range strings.Lines(lines) {
		fields := strings.Fields(line)
		if len(fields) != 2 {
			return fmt.Errorf("%w: %.80q is not a file's name and its id", baselines.ErrCorrupt, line)
		}
		t.listed[path.Join(path.Dir(name), fields[0])] = fields[1]
	}
	return nil
}

// listsOf gives the lists that name some runs.
func listsOf(runs blobs) map[string][]byte {
	lists := make(map[string][]byte)
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		list := path.Join(path.Dir(name), listName)
		if lists[list] == nil {
			lists[list] = []byte(listHeader)
		}
		lists[list] = fmt.Appendf(lists[list], "%s %s\n", path.Base(name), runs[name])
	}
	return lists
}

// has reports whether the tree or its history holds an entry's file.
func (t *tree) has(name string) bool { return t.files[name] != "" || t.listed[name] != "" }

// load reads the fetched branch into a private store. The store fetches the
// branch's history if it is asked for more than the excerpts hold, so it must be
// closed before the branch is.
func (b *branch) load(ctx context.Context) (*baselines.Store, *tree, error) {
	s, err := baselines.OpenPrivate(ctx, b.db)
	if err != nil {
		return nil, nil, err
	}
	t, err := b.readTree(ctx, b.loader(ctx, s))
	if err == nil && len(t.listed) > 0 {
		err = s.Attach(b.archive(t, s))
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return s, t, nil
}

func (b *branch) loader(ctx context.Context, s *baselines.Store) func(string, io.Reader) error {
	return func(name string, export io.Reader) error { return s.Load(ctx, b.db+":"+name, export) }
}

// archive gives the listed runs of a tree. They are known by their content, so
// it does not matter how far the branch has moved on when they are loaded.
func (b *branch) archive(t *tree, s *baselines.Store) baselines.Archive {
	return baselines.Archive{
		Excerpts: t.excerpts,
		Has:      func(e *baselines.Entry) bool { return t.listed[fileOf(e)] != "" },
		Load: func(ctx context.Context) error {
			if err := b.fetchHistory(ctx); err != nil {
				return fmt.Errorf("%s: %w", b.db, err)
			}
			err := b.readBlobs(ctx, t.listed, b.loader(ctx, s))
			t.whole = err == nil
			return err
		},
	}
}

// fileOf names an entry's file. Names sort by time, so that every reader
// numbers the versions alike.
func fileOf(e *baselines.Entry) string {
	return fmt.Sprintf("%s%s-%s-%s.txt", entriesDir, e.Time.UTC().Format("2006-01/02T150405.000000000"), e.Kind, unsafeInName().ReplaceAllString(e.ID, "_"))
}
