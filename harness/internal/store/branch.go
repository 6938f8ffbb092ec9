package store

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// A store's branch holds a marker and one export for each entry. No file is
// ever edited, so the work of two writers cannot conflict.
const (
	entriesDir = "entries/"
	markerName = "WIREGAUGE.md"
	markerText = "This branch is a wiregauge baseline store. Each file under `entries/` is one\n" +
		"baseline version or recorded run. Change it only with `wiregauge baseline`.\n"
)

const (
	// raceLimit is how long a writer goes on trying while others keep winning.
	raceLimit = 10 * time.Minute
	// maxRefusals is how often a push may fail while the branch stands still. A
	// server also refuses for the moment in which it takes another writer's push.
	maxRefusals = 4
)

// branch is a store on a branch of a git remote.
type branch struct {
	*remote
	files map[string]bool // the entries' files, as last loaded
}

func fetchBranch(ctx context.Context, db string) (*branch, error) {
	r, err := openRemote(ctx, db)
	if err != nil {
		return nil, err
	}
	b := &branch{remote: r}
	if err := b.fetch(ctx); err != nil {
		b.close()
		return nil, fmt.Errorf("%s: %w", db, err)
	}
	return b, nil
}

// list gives the files of the fetched branch, and refuses a branch that holds
// anything but a store, such as the project's own main.
func (b *branch) list(ctx context.Context) (files []string, err error) {
	if b.tip == "" {
		return nil, nil
	}
	names, err := b.git(ctx, nil, "ls-tree", "-r", "-z", "--name-only", b.tip)
	if files = strings.Split(names, "\x00"); err == nil && !slices.Contains(files, markerName) {
		err = fmt.Errorf("%s: %w: the branch holds other files; name a branch that does not exist yet, such as git:wiregauge-baselines", b.db, baselines.ErrForeign)
	}
	return files, err
}

// load reads the fetched branch into a private store.
func (b *branch) load(ctx context.Context) (*baselines.Store, error) {
	if _, err := b.list(ctx); err != nil {
		return nil, err
	}
	s, err := baselines.OpenPrivate(ctx, b.db)
	if b.files = make(map[string]bool); err != nil || b.tip == "" {
		return s, err
	}
	if err := b.loadInto(ctx, s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (b *branch) loadInto(ctx context.Context, s *baselines.Store) error {
	path := filepath.Join(b.dir, "branch.tar")
	if _, err := b.git(ctx, nil, "archive", "--format=tar", "--output="+path, b.tip); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for archive := tar.NewReader(file); ; {
		switch header, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeReg && strings.HasPrefix(header.Name, entriesDir):
			b.files[header.Name] = true
			if err := s.Load(ctx, b.db+":"+header.Name, archive); err != nil {
				return err
			}
		}
	}
}

// fileOf names an entry's file. Names sort by time, so that every reader
// numbers the versions alike.
func fileOf(e *baselines.Entry) string {
	return fmt.Sprintf("%s%s-%s-%s.txt", entriesDir, e.Time.UTC().Format("2006-01/02T150405.000000000"), e.Kind, unsafeInName().ReplaceAllString(e.ID, "_"))
}

func (b *branch) checkWritable(ctx context.Context) error {
	if _, err := b.list(ctx); err != nil {
		return err
	}
	commit, err := b.commit(ctx, "wiregauge", "Try the permission to push", map[string][]byte{markerName: []byte(markerText)})
	if err != nil {
		return err
	}
	// A branch that has moved on meanwhile is no lack of permission.
	if err := b.push(ctx, commit, "--dry-run", "--force"); err != nil {
		return b.unwritable(err)
	}
	return nil
}

func (b *branch) unwritable(cause error) error {
	return fmt.Errorf("%s: %w (%w); this job needs permission to push to that branch", b.db, baselines.ErrReadOnly, cause)
}

// change pushes what change does to the store. A push is never forced, so it
// fails if another writer came first; it then starts again from their commit.
func (b *branch) change(ctx context.Context, change func(*baselines.Store) error) error {
	for began, refused := time.Now(), 0; ; {
		attempt, before := time.Now(), b.tip
		p, err := b.prepare(ctx, change)
		if err != nil || p.commit == "" {
			return err
		}
		failure, err := b.send(ctx, p, func() {
			// A random pause, in scale with an attempt, spreads out those who lost.
			select {
			case <-ctx.Done():
			case <-time.After(rand.N(min(2*time.Since(attempt)+100*time.Millisecond, 30*time.Second))):
			}
		})
		if failure == nil {
			return err
		}
		if refused++; b.tip != before {
			refused = 0
		}
		if refused == maxRefusals || time.Since(began) > raceLimit {
			return b.unwritable(failure)
		}
	}
}

// prepare commits what change does to the fetched store.
func (b *branch) prepare(ctx context.Context, change func(*baselines.Store) error) (p proposal, err error) {
	s, err := b.load(ctx)
	if err != nil {
		return p, err
	}
	defer s.Close()
	before, err := entriesOf(ctx, s)
	if err != nil {
		return p, err
	}
	if err := change(s); err != nil {
		return p, err
	}
	after, err := entriesOf(ctx, s)
	if err != nil {
		return p, err
	}
	edits := make(map[string][]byte)
	for name := range before {
		if after[name] == nil && b.files[name] {
			edits[name] = nil
		}
	}
	author, subject := "", "Prune "+words.Count(len(edits), "recorded run")
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if e := after[name]; before[name] == nil {
			var text bytes.Buffer
			if err := s.ExportEntry(ctx, &text, e.ID); err != nil {
				return p, err
			}
			edits[name], p.added = text.Bytes(), append(p.added, name)
			author, subject = e.Author, fmt.Sprintf("%s: %s", e.Kind, cmp.Or(e.Reason, words.ShortID(e.Commit), e.ID))
		}
	}
	if len(edits) == 0 {
		return p, nil
	}
	if len(p.added) > 1 {
		author, subject = "", "Import "+words.Count(len(p.added), "entry")
	}
	edits[markerName] = []byte(markerText)
	p.commit, err = b.commit(ctx, author, subject, edits)
	return p, err
}

// entriesOf gives a store's entries by the names of their files.
func entriesOf(ctx context.Context, s *baselines.Store) (map[string]*baselines.Entry, error) {
	versions, err := s.Versions(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := s.Runs(ctx)
	entries := make(map[string]*baselines.Entry)
	for _, e := range slices.Concat(versions, runs) {
		entries[fileOf(e)] = e
	}
	return entries, err
}
