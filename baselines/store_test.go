package baselines

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/engine/record"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func series(id string, launches int, value float64) Series {
	s := Series{Key: Key{ID: id, Metric: record.Latency, Class: "test", Placement: "same-node", Params: "p", Method: 1, ProbeVersion: 1}, Unit: record.Seconds}
	for i := range launches {
		s.Samples = append(s.Samples, record.Sample{Value: value, At: float64(i), Conditions: record.Conditions{
			Before: record.Probe{PingPong: 7e-8}, After: record.Probe{PingPong: 8e-8},
		}})
	}
	return s
}

func refresh(reason string, cases ...Series) *Entry {
	return &Entry{Kind: Refresh, Author: "test", Reason: reason, Branch: "main", Series: cases}
}

// newStore makes a store with the entries, and gives its path.
func newStore(t *testing.T, entries ...*Entry) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baselines.db")
	check(t, add(path, entries...))
	return path
}

func opened(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func exported(t *testing.T, path string) string {
	t.Helper()
	var text bytes.Buffer
	check(t, opened(t, path).Export(t.Context(), &text, true))
	return text.String()
}

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// snapshot gives the content of every file beside a store.
func snapshot(t *testing.T, path string) map[string]string {
	t.Helper()
	names, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	files := make(map[string]string)
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), name.Name()))
		check(t, err)
		files[name.Name()] = string(content)
	}
	return files
}

func execute(t *testing.T, path, script string) {
	t.Helper()
	db := connect(path, "")
	defer db.Close()
	_, err := db.Exec(script)
	check(t, err)
}

func TestEveryFieldOfASampleIsStored(t *testing.T) {
	var sample record.Sample
	next := int64(0)
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch next++; v.Kind() {
		case reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		case reflect.Float64:
			v.SetFloat(float64(next) / 3)
		case reflect.String:
			v.SetString("mlx5_0")
		default:
			v.SetInt(next)
		}
	}
	fill(reflect.ValueOf(&sample).Elem())
	samples := []record.Sample{sample}
	got := unpack(pack(samples, 0))
	check(t, Summary{Launches: 1, instances: packInstances(samples)}.nameInstances(got))
	if got[0] != sample {
		t.Errorf("got %+v, want %+v: a new field needs a new format", got[0], sample)
	}
}

func TestSamplesKeepTheirOrderAndThinEvenly(t *testing.T) {
	for _, n := range []int{1, 199, 200, 201, 401, 3001} {
		want := series("a", n, 1e-6)
		for i := range want.Samples {
			want.Samples[i].Instance = []string{"", "mlx5_0", "mlx5_1"}[i/50%3]
		}
		s := opened(t, newStore(t, refresh("", want)))
		var found Summary
		check(t, s.Scan(t.Context(), Query{Key: &want.Key}, func(s Summary) bool { found = s; return false }))
		all, err := s.Samples(t.Context(), found)
		check(t, err)
		if !slices.Equal(all, want.Samples) {
			t.Errorf("%d samples came back changed", n)
		}
		thin, err := s.Thinned(t.Context(), found)
		check(t, err)
		if len(thin) > 200 || len(thin) < min(n, 100) || thin[len(thin)-1].At < 0.99*float64(n-1) {
			t.Errorf("%d samples thinned to %d, the last at %v", n, len(thin), thin[len(thin)-1].At)
		}
		if slices.ContainsFunc(thin, func(s record.Sample) bool { return !slices.Contains(all, s) }) {
			t.Errorf("%d samples were changed by thinning", n)
		}
	}
}

func TestAppendAddsVersionsAndOverwritesNothing(t *testing.T) {
	ahead := refresh("a clock that runs ahead", series("a", 1, 1))
	ahead.Time = time.Now().Add(time.Hour)
	run := &Entry{Kind: Record, Time: time.Now(), Series: []Series{series("a", 1, 2)}}
	again := *run
	s := opened(t, newStore(t, ahead, run, &again, refresh("later", series("a", 1, 3))))
	var got []string
	check(t, s.Scan(t.Context(), Query{}, func(s Summary) bool {
		got = append(got, fmt.Sprint(s.Entry.Kind, " ", s.Entry.Version, " ", s.Median))
		return true
	}))
	if diff := cmp.Diff([]string{"refresh 2 3", "refresh 1 1", "record 0 2"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnusableValuesAreRefused(t *testing.T) {
	path := newStore(t)
	before := exported(t, path)
	for _, v := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		err := add(path, refresh("", series("good", 1, 1), series("bad", 1, v)))
		if err == nil || !strings.Contains(err.Error(), "bad latency: a value of") {
			t.Errorf("%v: got %v", v, err)
		}
	}
	if exported(t, path) != before {
		t.Error("part of a refused entry was stored")
	}
}

func TestAwkwardPaths(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"job %2F main@2/a?mode=memory#b.db", ":memory:", "file:x.db"} {
		check(t, add(name, refresh("kept", series("a", 1, 1))))
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil || !strings.Contains(exported(t, name), "reason kept") {
			t.Errorf("%q does not hold the store: %v", name, err)
		}
	}
}

func TestAURLIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, url := range []string{"s3://bucket/b.db", "HTTPS://example.com/b.db", "file:///b.db", "git://host/repo"} {
		_, err := Open(t.Context(), url)
		if left, _ := os.ReadDir("."); err == nil || add(url) == nil || len(left) > 0 {
			t.Errorf("%s: got %v, and %d files", url, err, len(left))
		}
	}
}

func TestANewStoreFollowsTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for _, mask := range []os.FileMode{0o002, 0o077} {
		syscall.Umask(int(mask))
		path := filepath.Join(t.TempDir(), "group", "baselines.db")
		check(t, add(path, refresh("first", series("a", 1, 1))))
		for name, want := range map[string]os.FileMode{path: 0o666 &^ mask, filepath.Dir(path): 0o777 &^ mask} {
			info, err := os.Stat(name)
			check(t, err)
			if info.Mode().Perm() != want {
				t.Errorf("%s has mode %v, want %v", name, info.Mode().Perm(), want)
			}
		}
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baselines.db")
	s := opened(t, path)
	versions, err := s.Versions(t.Context())
	if err != nil || len(versions) > 0 || s.Exists() || len(snapshot(t, path)) > 0 {
		t.Errorf("got %v, %v and files %v", versions, err, snapshot(t, path))
	}
	if _, err := s.Append(t.Context(), refresh("", series("a", 1, 1))); !errors.Is(err, ErrReadOnly) {
		t.Errorf("a reader's Append gave %v", err)
	}
}

func TestBadFilesAreRefusedAndLeftUntouched(t *testing.T) {
	good := func(t *testing.T) string { return newStore(t, refresh("", series("a", 2000, 1))) }
	damaged := func(change func([]byte) []byte) func(*testing.T) string {
		return func(t *testing.T) string {
			content, err := os.ReadFile(good(t))
			check(t, err)
			return saved(t, string(change(content)))
		}
	}
	altered := func(base func(*testing.T) string, script string) func(*testing.T) string {
		return func(t *testing.T) string {
			path := base(t)
			execute(t, path, script)
			return path
		}
	}
	file := func(content string) func(*testing.T) string {
		return func(t *testing.T) string { return saved(t, content) }
	}
	for name, tc := range map[string]struct {
		make func(*testing.T) string
		want error
	}{
		"one byte":        {file("\n"), ErrForeign},
		"prose":           {file(strings.Repeat("some notes\n", 500)), ErrForeign},
		"one long line":   {file(strings.Repeat("\x00", 2*maxLine)), ErrForeign},
		"other database":  {altered(file(""), `CREATE TABLE t (x)`), ErrForeign},
		"other, WAL":      {altered(file(""), `PRAGMA journal_mode = WAL; CREATE TABLE t (x)`), ErrForeign},
		"newer store":     {altered(good, `PRAGMA user_version = 99`), ErrNewer},
		"newer export":    {file("wiregauge-baselines 4\nend\n"), ErrNewer},
		"cut in half":     {damaged(func(b []byte) []byte { return b[:len(b)/2] }), ErrCorrupt},
		"cut to a header": {damaged(func(b []byte) []byte { return b[:100] }), ErrCorrupt},
		"zeroed pages":    {damaged(func(b []byte) []byte { clear(b[len(b)/2:]); return b }), ErrCorrupt},
		"bad page size":   {damaged(func(b []byte) []byte { b[16], b[17] = 3, 3; return b }), ErrCorrupt},
		"dropped table":   {altered(good, `DROP TABLE samples`), ErrCorrupt},
	} {
		t.Run(name, func(t *testing.T) {
			path := tc.make(t)
			before := snapshot(t, path)
			_, readErr := Open(t.Context(), path)
			for _, err := range []error{readErr, add(path, refresh("", series("b", 1, 1)))} {
				if !errors.Is(err, tc.want) || !strings.HasPrefix(err.Error(), path+": ") {
					t.Errorf("got %v, want %v", err, tc.want)
				}
			}
			if !cmp.Equal(before, snapshot(t, path)) {
				t.Error("the file or its directory changed")
			}
		})
	}
}

// SQLite itself cannot tell that a stored number has changed.
func TestFlippedBitInASampleIsCaught(t *testing.T) {
	want := series("a", 10, 1.234e-7)
	content, err := os.ReadFile(newStore(t, refresh("", want)))
	check(t, err)
	content[bytes.Index(content, pack(want.Samples, 0))+3] ^= 1
	err = opened(t, saved(t, string(content))).Export(t.Context(), new(bytes.Buffer), true)
	if !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyRecordedRunsCanBeDeleted(t *testing.T) {
	version := refresh("", series("a", 1, 1))
	run := &Entry{Kind: Record, Time: time.Now(), Series: []Series{series("a", 5000, 2)}}
	path := newStore(t, version, run)
	s, err := OpenForWriting(t.Context(), path)
	check(t, err)
	defer s.Close()
	before := snapshot(t, path)["baselines.db"]
	if s.DeleteRuns(t.Context(), []*Entry{run, version}) == nil || snapshot(t, path)["baselines.db"] != before {
		t.Error("deleting a version was not refused whole")
	}
	check(t, s.DeleteRuns(t.Context(), []*Entry{run}))
	check(t, s.Compact(t.Context()))
	if after := snapshot(t, path)["baselines.db"]; len(after) > len(before)/2 || strings.Count(exported(t, path), "\nentry ") != 1 {
		t.Errorf("the file went from %d to %d bytes", len(before), len(after))
	}
}

// WAL needs shared memory, which NFS does not give.
func TestStoreUsesARollbackJournal(t *testing.T) {
	path := newStore(t, refresh("", series("a", 1, 1)))
	execute(t, path, `PRAGMA journal_mode = WAL`)
	check(t, add(path, refresh("", series("a", 1, 2))))
	const versionOffset, legacy = 18, 1
	if files := snapshot(t, path); len(files) != 1 || files["baselines.db"][versionOffset] != legacy {
		t.Errorf("%d files, file format %d", len(files), files["baselines.db"][versionOffset])
	}
}
