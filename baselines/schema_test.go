package baselines

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/engine/record"
)

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(content)
}

// The fixtures hold made-up figures. They are never written again: a new
// format adds its own.
func TestEveryReleasedFormatIsStillRead(t *testing.T) {
	want := exported(t, saved(t, fixture(t, "export-1.txt")))
	for format := 1; format <= len(migrations); format++ {
		path := saved(t, fixture(t, fmt.Sprintf("store-%d.db", format)))
		if diff := cmp.Diff(want, exported(t, path)); diff != "" {
			t.Errorf("store format %d: %s", format, diff)
		}
		check(t, add(path, refresh("still writable", series("a", 1, 1))))
	}
	if diff := cmp.Diff(fixture(t, "export-1.txt"), want); diff != "" {
		t.Errorf("the export changed, and its format number did not: %s", diff)
	}
}

func TestAnyMetricNeedsNoNewStoreFormat(t *testing.T) {
	path, export := saved(t, fixture(t, "store-1.db")), saved(t, fixture(t, "export-2.txt"))
	s, err := OpenForWriting(t.Context(), path)
	check(t, err)
	defer s.Close()
	_, err = s.Merge(t.Context(), opened(t, export))
	check(t, err)
	if got := formatIn(t, s.db); got != 1 {
		t.Errorf("the store has format %d, which the release cannot open", got)
	}
	var text strings.Builder
	check(t, s.ExportEntry(t.Context(), &text, "any-metric"))
	if diff := cmp.Diff(fixture(t, "export-2.txt"), text.String()); diff != "" {
		t.Error(diff)
	}
	medians := make(map[record.Metric]float64)
	check(t, s.Scan(t.Context(), Query{Entry: "any-metric"}, func(s Summary) bool {
		medians[s.Kind()] = s.Median
		return true
	}))
	want := map[record.Metric]float64{{Name: "allocs", Unit: "allocs/op", Better: record.Lower}: 0, {Name: "hits", Unit: "1", Better: record.Higher}: 97}
	if diff := cmp.Diff(want, medians); diff != "" {
		t.Error(diff)
	}
}

func withMigration(t *testing.T, script string) {
	released := migrations
	migrations = append(slices.Clone(released), script)
	t.Cleanup(func() { migrations = released })
}

func formatIn(t *testing.T, db *sql.DB) (format int) {
	t.Helper()
	check(t, db.QueryRow(`PRAGMA user_version`).Scan(&format))
	return format
}

func TestOnlyAWriterMigratesTheFile(t *testing.T) {
	path := saved(t, fixture(t, "store-1.db"))
	before, text := snapshot(t, path), exported(t, path)
	withMigration(t, `ALTER TABLE entries ADD COLUMN note TEXT NOT NULL DEFAULT ''`)

	if got := formatIn(t, opened(t, path).db); got != len(migrations) || exported(t, path) != text {
		t.Errorf("the reader sees format %d, or other content", got)
	}
	if !cmp.Equal(before, snapshot(t, path)) {
		t.Error("a reader changed the file")
	}

	check(t, add(path))
	db := connect(path, "mode=ro")
	defer db.Close()
	if got := formatIn(t, db); got != len(migrations) || exported(t, path) != text {
		t.Errorf("after a writer the file has format %d, or other content", got)
	}
}

func TestFailedMigrationChangesNothing(t *testing.T) {
	path := saved(t, fixture(t, "store-1.db"))
	before := snapshot(t, path)
	withMigration(t, `DELETE FROM samples; INSERT INTO missing VALUES (1)`)
	if err := add(path); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
	if !cmp.Equal(before, snapshot(t, path)) {
		t.Error("the file changed")
	}
}
