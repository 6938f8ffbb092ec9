package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// raceLimit is how long a writer goes on trying while others keep winning.
	raceLimit = 10 * time.Minute
	// maxRefusals is how often a push may fail while the branch stands still. A
	// server also refuses for the moment in which it takes another writer's push.
	maxRefusals = 4
)

// branch is a store on a branch of a git remote.
type branch struct{ *remote }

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

// checkWritable reports why a change would fail, and changes nothing.
func (b *branch) checkWritable(ctx context.Context) error {
	commit, err := b.commit(ctx, b.tip, "wiregauge", "Try the permission to push", map[string][]byte{markerName: []byte(markerText)})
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
	s, t, err := b.load(ctx)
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
		if after[name] == nil && t.files[name] != "" {
			edits[name] = nil
		}
	}
	listed := maps.Clone(t.listed)
	// Runs can be deleted only from a store that has loaded them.
	maps.DeleteFunc(listed, func(name, _ string) bool { return t.whole && after[name] == nil })
	pruned := len(edits) + len(t.listed) - len(listed)
	var added []*baselines.Entry
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if e := after[name]; before[name] == nil && !t.has(name) {
			var text bytes.Buffer
			if err := s.ExportEntry(ctx, &text, e.ID); err != nil {
				return p, err
			}
			edits[name] = text.Bytes()
			added, p.added = append(added, e), append(p.added, name)
		}
	}
	if len(added)+pruned == 0 {
		return p, nil
	}
	edits[markerName] = []byte(markerText)
	author, subject := describe(added, pruned)
	if p.commit, err = b.commit(ctx, b.tip, author, subject, edits); err != nil {
		return p, err
	}
	files, err := b.filesOf(ctx, p.commit)
	if err != nil {
		return p, err
	}
	edits = make(map[string][]byte)
	for name, e := range after {
		if e.Kind == baselines.Record && files[name] != "" {
			listed[name], edits[name] = files[name], nil
		}
	}
	if len(edits)+pruned == 0 {
		return p, nil
	}
	excerpts, err := s.Excerpts(ctx)
	if err != nil {
		return p, err
	}
	addEdits(edits, excerptsDir, t.excerpts, excerpts)
	addEdits(edits, "", listsOf(t.listed), listsOf(listed))
	p.commit, err = b.commit(ctx, p.commit, author, "Index the recorded runs", edits)
	return p, err
}

// addEdits adds the edits that turn some files of a folder into others.
func addEdits(edits map[string][]byte, dir string, from, to map[string][]byte) {
	for name := range from {
		if to[name] == nil {
			edits[dir+name] = nil
		}
	}
	for name, content := range to {
		if !bytes.Equal(content, from[name]) {
			edits[dir+name] = content
		}
	}
}

// describe words the commit that adds some entries, oldest first, or prunes runs.
func describe(added []*baselines.Entry, pruned int) (author, subject string) {
	if len(added) == 0 {
		return "", "Prune " + words.Count(pruned, "recorded run")
	}
	first, others := added[0], added[1:]
	subject = fmt.Sprintf("%s: %s", first.Kind, cmp.Or(first.Reason, words.ShortID(first.Commit), first.ID))
	unrelated := func(e *baselines.Entry) bool { return e.Kind == baselines.Record || e.Commit != first.Commit }
	switch {
	case len(others) == 0:
		return first.Author, subject
	case first.Kind == baselines.Record && !slices.ContainsFunc(others, unrelated):
		return first.Author, subject + ", with " + words.Count(len(others), "version")
	}
	return "", "Import " + words.Count(len(added), "entry")
}

// entriesOf gives the entries that a store has loaded, by the names of their files.
func entriesOf(ctx context.Context, s *baselines.Store) (map[string]*baselines.Entry, error) {
	loaded, err := s.Loaded(ctx)
	entries := make(map[string]*baselines.Entry)
	for _, e := range loaded {
		entries[fileOf(e)] = e
	}
	return entries, err
}
