package baselines

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/engine/record"
)

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(content)
}

// asWrittenNow gives an export of an older format under today's number.
func asWrittenNow(export string) string {
	_, rest, _ := strings.Cut(export, "\n")
	return fmt.Sprintf("%s %d\n%s", exportMagic, exportFormat, rest)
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
	if diff := cmp.Diff(asWrittenNow(fixture(t, "export-1.txt")), want); diff != "" {
		t.Errorf("the export changed, and its format number did not: %s", diff)
	}
}

// The two kinds of format 1, as scripts that change the first into each.
const (
	withoutOptionalColumns = ``
	withOptionalColumns    = `ALTER TABLE series ADD COLUMN better TEXT NOT NULL DEFAULT '';
		ALTER TABLE series ADD COLUMN experiment TEXT NOT NULL DEFAULT '';
		UPDATE series SET better = 'lower', experiment = 'warm cache' WHERE id % 2`
)

// oldStore makes a store of format 1 with the entries, and gives its path.
func oldStore(t *testing.T, kind string, entries ...*Entry) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baselines.db")
	db := connect(path, "")
	defer db.Close()
	_, err := db.Exec(`ATTACH ? AS new`, newStore(t, entries...))
	check(t, err)
	_, err = db.Exec(migrations[0] + fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = 1;
		INSERT INTO entries SELECT * FROM new.entries;
		INSERT INTO series SELECT id, entry, time, baseline, %s, unit, median, launches FROM new.series;
		INSERT INTO samples SELECT * FROM new.samples;`, applicationID, keyColumns) + kind)
	check(t, err)
	return path
}

func formatIn(t *testing.T, path string) (format int) {
	t.Helper()
	db := connect(path, "mode=ro")
	defer db.Close()
	check(t, db.QueryRow(`PRAGMA user_version`).Scan(&format))
	return format
}

func TestOnlyAWriterMigratesTheFile(t *testing.T) {
	for _, kind := range []string{withoutOptionalColumns, withOptionalColumns} {
		path := oldStore(t, kind, standardEntry())
		before := snapshot(t, path)
		text := exported(t, path)
		if strings.Contains(text, "experiment warm cache") != (kind == withOptionalColumns) {
			t.Errorf("the reader has the optional columns wrong:\n%s", text)
		}
		if !cmp.Equal(before, snapshot(t, path)) {
			t.Error("a reader changed the file")
		}
		check(t, add(path))
		if got := formatIn(t, path); got != len(migrations) || exported(t, path) != text {
			t.Errorf("after a writer the file has format %d, or other content", got)
		}
	}
}

func TestAReaderCarriesOnAfterAMigration(t *testing.T) {
	path := saved(t, fixture(t, "store-1.db"))
	reader := opened(t, path)
	_, err := mergeInto(t, path, saved(t, fixture(t, "export-2.txt")))
	check(t, err)
	var text strings.Builder
	check(t, reader.ExportEntry(t.Context(), &text, "any-metric"))
	if diff := cmp.Diff(asWrittenNow(fixture(t, "export-2.txt")), text.String()); diff != "" {
		t.Error(diff)
	}
	medians := make(map[record.Metric]float64)
	check(t, reader.Scan(t.Context(), Query{Entry: "any-metric"}, func(s Summary) bool {
		medians[s.Kind()] = s.Median
		return true
	}))
	want := map[record.Metric]float64{
		{Name: "allocs", Unit: "allocs/op", Better: record.Lower}: 0,
		{Name: "hits", Unit: "1", Better: record.Higher}:          97,
	}
	if diff := cmp.Diff(want, medians); diff != "" {
		t.Error(diff)
	}
}

// A first writer that was killed may leave a database without tables.
func TestADatabaseWithNoTablesReadsAsEmpty(t *testing.T) {
	path := saved(t, "")
	execute(t, path, `VACUUM`)
	before := snapshot(t, path)
	if exported(t, path) != exported(t, newStore(t)) || !cmp.Equal(before, snapshot(t, path)) {
		t.Error("it does not read as empty, or the reader changed it")
	}
}

func TestWritersRaceToMigrate(t *testing.T) {
	const writers = 8
	for _, kind := range []string{withoutOptionalColumns, withOptionalColumns} {
		first := standardEntry()
		path := oldStore(t, kind, first)
		var writing errgroup.Group
		for range writers {
			writing.Go(child(t, "write-some", path).Run)
		}
		check(t, writing.Wait())
		ids, err := audit(path)
		check(t, err)
		if len(ids) != 1+writers*writesEach || ids[0] != first.ID {
			t.Errorf("the store holds %q", ids)
		}
	}
}

// hangInMidMigration stops after the real migration has dropped the old table,
// with so small a cache that the file is half written.
func hangInMidMigration(path string) error {
	migrations[1] = `PRAGMA cache_size = 1;` + migrations[1] + `UPDATE samples SET data = zeroblob(100000);
		CREATE TABLE endless AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n`
	before, err := os.Stat(path)
	if err != nil {
		return err
	}
	go func() {
		for range time.Tick(time.Millisecond) {
			now, err := os.Stat(path)
			if err == nil && now.Size() > before.Size()+100000 {
				fmt.Println("half way")
				return
			}
		}
	}()
	return add(path)
}

func TestAKilledMigrationLosesNothing(t *testing.T) {
	for _, kind := range []string{withoutOptionalColumns, withOptionalColumns} {
		path := oldStore(t, kind, standardEntry())
		want := exported(t, path)
		leaveHotJournal(t, "hang-migrating", path)
		before := snapshot(t, path)
		if exported(t, path) != want || !cmp.Equal(before, snapshot(t, path)) {
			t.Error("a reader saw the unfinished migration, or changed the store")
		}
		check(t, add(path))
		if formatIn(t, path) != len(migrations) || exported(t, path) != want {
			t.Error("the next writer did not migrate the store whole")
		}
	}
}

func TestFailedMigrationChangesNothing(t *testing.T) {
	path := saved(t, fixture(t, "store-1.db"))
	before := snapshot(t, path)
	released := migrations
	migrations = append(slices.Clone(released), `DELETE FROM samples; INSERT INTO missing VALUES (1)`)
	defer func() { migrations = released }()
	if err := add(path); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
	if !cmp.Equal(before, snapshot(t, path)) {
		t.Error("the file changed")
	}
}
