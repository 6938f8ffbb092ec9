package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// countFetches gives a function that says how often a clone has fetched since it
// was last called.
func countFetches(t *testing.T, clone *gitrepo.Repo) func() int {
	log := filepath.Join(t.TempDir(), "fetches")
	t.Setenv("FETCHES", log)
	clone.Git("config", "remote.origin.uploadpack", `echo >>"$FETCHES"; git-upload-pack`)
	return func() int {
		lines, _ := os.ReadFile(log)
		os.Remove(log)
		return len(lines)
	}
}

func exportOf(t *testing.T, db string) string {
	t.Helper()
	l := must(Read(t.Context(), db))(t)
	defer l.Close()
	var text strings.Builder
	check(t, l.Store.Export(t.Context(), &text, true))
	return text.String()
}

// mixedHistory is a file with more runs on main than a check looks through. Those of
// stable lie partly beyond that, and those of another class and suite wholly.
func mixedHistory(t *testing.T) (project, []record.Key) {
	keys := []record.Key{keyOf("a"), keyOf("a"), keyOf("other-suite")}
	keys[1].Class = "zen5"
	file, began := newProject(t), time.Now().AddDate(0, -2, 0)
	s := must(baselines.OpenPrivate(t.Context(), "history"))(t)
	defer s.Close()
	for i := range historyReach + 70 {
		at := began.Add(time.Duration(i) * time.Hour)
		e := baselines.Entry{Kind: baselines.Record, Time: at, Measured: at, Branch: "main"}
		if i < 2 {
			e.Kind = baselines.Refresh
		}
		if i < 100 && i%2 == 1 {
			e.Branch = "stable"
		}
		for _, key := range keys {
			if i < 65 || key == keys[0] {
				e.Series = append(e.Series, baselines.Series{Key: key, Unit: record.Seconds, Samples: []record.Sample{{Value: float64(1 + i)}}})
			}
		}
		must(s.Append(t.Context(), &e))(t)
	}
	check(t, file.write(t.Context(), func(to *baselines.Store) error {
		_, err := to.Merge(t.Context(), s)
		return err
	}))
	return file, keys
}

func TestABranchAnswersAsAFileDoesFromOneFetch(t *testing.T) {
	clone, origin := cloned(t)
	fetches := countFetches(t, clone)
	file, keys := mixedHistory(t)
	branch := project{t, Writer{Path: db, Reason: file.Reason}}
	must(branch.Import(t.Context(), []string{file.Path}))(t)
	requireAlike := func(when string) {
		t.Helper()
		for _, src := range []result.Source{onMain, {Branch: "stable"}} {
			fetches()
			want, got := file.open(src), branch.open(src)
			for _, key := range keys {
				if diff := cmp.Diff(must(want.Lookup(key, seconds))(t), must(got.Lookup(key, seconds))(t), cmpopts.EquateComparable(record.Size{})); diff != "" {
					t.Errorf("%s, %v on %s (-file +branch):\n%s", when, key, src.Branch, diff)
				}
			}
			if n := fetches(); n != 1 {
				t.Errorf("%s, a check on %s fetched %d times", when, src.Branch, n)
			}
		}
		if exportOf(t, db) != exportOf(t, file.Path) {
			t.Errorf("%s, the exports differ", when)
		}
		if files := origin.Git("ls-tree", "-r", "baselines"); strings.Contains(files, "-record-") {
			t.Errorf("%s, the branch's tip holds whole runs", when)
		}
	}
	requireAlike("after an import")

	run := runAt(onMain, measured("a", 1))
	must(file.Record(t.Context(), run))(t)
	for _, known := range []bool{false, true} {
		fetches()
		branch.Hold()
		check(t, branch.Check(t.Context()))
		u := must(branch.Record(t.Context(), run))(t)
		branch.Release()
		if n := fetches(); n != 1 || u.Known != known {
			t.Errorf("a record fetched %d times, and Known is %v", n, u.Known)
		}
	}
	branch.link = nil
	requireAlike("after a record")

	for _, p := range []project{file, branch} {
		must(p.Prune(t.Context(), NoiseRuns, time.Now()))(t)
	}
	requireAlike("after a prune")
}

func TestAWriterThatHoldsAnOldFetchLosesNothing(t *testing.T) {
	cloned(t)
	other := project{t, Writer{Path: db, Reason: "test"}}
	other.refresh(onMain, measured("a", 1))
	holder := other
	holder.Hold()
	defer holder.Release()
	check(t, holder.Check(t.Context()))
	other.record(onMain, measured("a", 2))
	holder.record(onMain, measured("a", 3))
	holder.record(onMain, measured("a", 4))
	if got := other.lookup("a"); len(got.Runs) != 3 || len(entries(t, db)) != 4 {
		t.Errorf("a check sees %d runs, and the log has %d entries", len(got.Runs), len(entries(t, db)))
	}
}

func TestASquashedHistoryIsNotTakenForAShortOne(t *testing.T) {
	_, origin := cloned(t)
	p := project{t, Writer{Path: db, Reason: "test"}}
	p.refresh(onMain, measured("a", 1))
	p.record(onMain, measured("a", 2))
	origin.Git("branch", "--force", "baselines", origin.Git("commit-tree", "-m", "Squash", "baselines^{tree}"))
	l := must(Read(t.Context(), db))(t)
	defer l.Close()
	if err := l.Store.Export(t.Context(), io.Discard, true); !errors.Is(err, baselines.ErrCorrupt) || !strings.Contains(err.Error(), "history lacks") {
		t.Errorf("got %v", err)
	}
}

func TestACommitsSubjectSaysWhatItAdds(t *testing.T) {
	run := &baselines.Entry{Kind: baselines.Record, Commit: "abc"}
	move := &baselines.Entry{Kind: baselines.Accept, Commit: "abc", Reason: "waived"}
	unrelated := &baselines.Entry{Kind: baselines.Refresh, Commit: "def"}
	for want, added := range map[string][]*baselines.Entry{
		"Prune 3 recorded runs":        nil,
		"accept: waived":               {move},
		"record: abc, with 2 versions": {run, move, move},
		"Import 2 entries":             {run, run},
		"Import 3 entries":             {run, move, unrelated},
	} {
		if _, got := describe(added, 3); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
