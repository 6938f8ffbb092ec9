package stored_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	_ "github.com/mattn/go-sqlite3"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// A store is a fixture that --db can name.
type store struct {
	name string
	// from is the folder of testdata that holds it, and the release's listings of it.
	from string
	// place copies it into f as if it had been made on m, and gives its --db.
	place func(f folder, from string, m machine) string
}

var stores = []store{
	{"format 1", firstRelease, placeDatabase},
	{"format 1 with the optional columns", secondRelease, placeDatabase},
	{"export 1", firstRelease, placeExport},
	{"export 2", secondRelease, placeExport},
	{"git branch", "branch", placeBranch},
}

const (
	databaseFile = "store.db"
	exportFile   = "export.txt"
	remoteFolder = "remote"
)

func placeDatabase(f folder, from string, m machine) string {
	write(f.t, f.path(databaseFile), read(f.t, fixture(from, databaseFile)))
	if m != madeOn {
		db, err := sql.Open("sqlite3", f.path(databaseFile))
		check(f.t, err)
		defer db.Close()
		_, err = db.Exec(`UPDATE series SET class = ?, placement = ?`, m.Class, m.Placement)
		check(f.t, err)
	}
	return databaseFile
}

func placeExport(f folder, from string, m machine) string {
	write(f.t, f.path(exportFile), m.moveText(read(f.t, fixture(from, exportFile))))
	return exportFile
}

func placeBranch(f folder, from string, m machine) string {
	testenv.Need(f.t, "git", "git")
	remote := f.path(remoteFolder)
	f.run(0, "git", "clone", "--branch=baselines", fixture(from, "branch.bundle"), remote)
	if m != madeOn {
		for name := range strings.Lines(f.run(0, "git", "-C", remote, "ls-files")) {
			path := filepath.Join(remote, strings.TrimSpace(name))
			write(f.t, path, m.moveText(read(f.t, path)))
		}
		f.run(0, "git", "-C", remote, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-am", "Move")
	}
	// Git refuses a push to the branch that is checked out.
	f.run(0, "git", "-C", remote, "checkout", "--detach")
	return "git:" + remote + "#baselines"
}

func eachStore(t *testing.T, test func(folder, store)) {
	for _, s := range stores {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(newFolder(t), s)
		})
	}
}

// listing is all that a store holds. The export has every entry and launch, the
// log has the version numbers, and the list has the medians in force.
type listing struct {
	Entries   []string
	Log, List []map[string]any
}

func newListing(t *testing.T, export, log, list string) listing {
	// An export's paragraphs are its header, its entries and its end.
	paragraphs := strings.Split(export, "\n\n")
	return listing{
		Entries: paragraphs[1 : len(paragraphs)-1],
		Log:     decode[[]map[string]any](t, log),
		List:    decode[[]map[string]any](t, list),
	}
}

func (f folder) listing(db string) listing {
	export := f.wiregauge(0, "baseline", "export", "--db", db)
	log := f.wiregauge(0, "baseline", "log", "--runs", "--json", "--db", db)
	list := f.wiregauge(0, "baseline", "list", "--json", "--db", db)
	return newListing(f.t, export, log, list)
}

// requireListing compares a listing with the one that the release printed.
func (s store) requireListing(t *testing.T, got listing) {
	t.Helper()
	file := func(name string) string { return read(t, fixture(s.from, name)) }
	want := newListing(t, file(exportFile), file("log.json"), file("list.json"))
	var options cmp.Options
	if s.from == firstRelease {
		// That release did not print the direction, which its units imply.
		options = append(options, cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "better" }))
	}
	if diff := cmp.Diff(want, got, options); diff != "" {
		t.Errorf("(-release +today):\n%s", diff)
	}
}

// state gives the bytes of the stores in f and of their journals, or the commits of the branch.
func (f folder) state() map[string]string {
	state := make(map[string]string)
	for _, pattern := range []string{databaseFile + "*", exportFile + "*", remoteFolder + "/.git/refs/heads/*"} {
		paths, err := filepath.Glob(f.path(pattern))
		check(f.t, err)
		for _, path := range paths {
			state[path] = read(f.t, path)
		}
	}
	return state
}

func (f folder) requireState(want map[string]string) {
	f.t.Helper()
	if len(want) == 0 || !cmp.Equal(want, f.state()) {
		f.t.Error("reading changed the store")
	}
}

func TestEveryStoreOpensWholeAndIsLeftAsItWas(t *testing.T) {
	eachStore(t, func(f folder, s store) {
		db := s.place(f, s.from, madeOn)
		before := f.state()
		s.requireListing(f.t, f.listing(db))
		f.requireState(before)
	})
}

func TestReadOnlyDatabaseOpensWhole(t *testing.T) {
	for _, s := range stores[:2] {
		f := newFolder(t)
		db := s.place(f, s.from, madeOn)
		before := f.state()
		check(t, os.Chmod(f.path(db), 0o444))
		s.requireListing(t, f.listing(db))
		f.requireState(before)
	}
}

func TestAWriteKeepsAllHistory(t *testing.T) {
	eachStore(t, func(f folder, s store) {
		db := s.place(f, s.from, madeOn)
		if db == exportFile {
			db = databaseFile
			f.wiregauge(0, "baseline", "import", exportFile, "--db", db)
		}
		f.wiregauge(0, "baseline", "mute", "codec", "--until", "1d", "--reason", "written today", "--db", db)
		got := f.listing(db)
		// The mute is the newest entry: last in the export, and first in the log.
		if got.Log[0]["reason"] != "written today" {
			f.t.Fatalf("the newest entry is %v", got.Log[0])
		}
		got.Entries = got.Entries[:len(got.Entries)-1]
		got.Log = got.Log[1:]
		s.requireListing(f.t, got)
	})
}

func TestOldBaselinesJudgeSavedLogs(t *testing.T) {
	eachStore(t, func(f folder, s store) {
		db := s.place(f, s.from, f.thisMachine())
		before := f.state()
		judge := func(status int, log, filter string) {
			f.wiregauge(status, "check", "--results", log, "--filter", filter, "--db", db, "--require-baseline")
			cases := f.report().Cases
			if len(cases) != 2 {
				f.t.Errorf("%s: want two cases, got %+v", log, cases)
			}
			for _, c := range cases {
				if c.Compared != "stored" || (c.Verdict == "regression") != (status == 1) {
					f.t.Errorf("%s: got %+v", log, c)
				}
			}
		}
		judge(0, "latency.log", "^osu_latency/")
		judge(1, "latency-slow.log", "^osu_latency/")
		// The first release had no metrics of the user's own.
		if s.from != firstRelease {
			judge(0, "counts.jsonl", "^(encode|cache)$")
			judge(1, "counts-slow.jsonl", "^(encode|cache)$")
		}
		f.requireState(before)
	})
}

// A launched case finds its baseline by a digest of the test's parameters, which
// must not drift. The figures are real, so the verdict is not asserted.
func TestOldBaselinesApplyToLaunchedCases(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	for _, c := range []struct{ release, id string }{
		{firstRelease, "codec/BenchmarkEncode"},
		{secondRelease, "tcp/am_lat/8"},
	} {
		f := newFolder(t)
		db := placeDatabase(f, c.release, f.thisMachine())
		out := f.try(testenv.Bin(t, "wiregauge"), "check", "--suite", "suite.yaml", "--filter", c.id, "--budget", "1s", "--db", db)
		cases := f.report().Cases
		if len(cases) != 1 || cases[0].Compared != "stored" {
			t.Errorf("%s was not compared with the baseline of %s: %v", c.id, c.release, out)
		}
	}
}
