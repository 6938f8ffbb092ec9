package baselines

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/wiregauge/wiregauge/engine/record"
)

func private(t *testing.T, entries ...*Entry) *Store {
	t.Helper()
	s, err := OpenPrivate(t.Context(), "private")
	check(t, err)
	t.Cleanup(func() { s.Close() })
	for _, e := range entries {
		_, err := s.Append(t.Context(), e)
		check(t, err)
	}
	return s
}

func atHour(hour int) time.Time { return time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC) }

func recordedAt(hour int, branch string, cases ...Series) *Entry {
	return &Entry{Kind: Record, Time: atHour(hour), Measured: atHour(hour), Branch: branch, Series: cases}
}

// longSeries has too many launches for one part, and two instances.
func longSeries(value float64) Series {
	s := series("rare", partSize+1, value)
	s.Samples[0].Instance, s.Samples[1].Instance = "mlx5_0", "mlx5_0"
	return s
}

// longHistory has more runs of "busy" than excerpts describe. Versions lie among
// them and before them, and the runs of "stable" and of "rare" lie far back.
func longHistory(t *testing.T) *Store {
	var entries []*Entry
	for i := range RecentRuns + 20 {
		e := recordedAt(2*i, "main", series("busy", 1, float64(1+i)))
		switch {
		case i%100 == 5:
			e.Kind = Refresh
		case i < 3:
			e.Series = append(e.Series, longSeries(float64(1+i)))
		case i < 60:
			e.Branch = "stable"
		}
		entries = append(entries, e)
	}
	return private(t, entries...)
}

// archived gives a store with the versions of another, and with its runs in an archive.
func archived(t *testing.T, whole *Store) (s *Store, loads *int) {
	t.Helper()
	s, loads = private(t), new(int)
	copyOver := func(ctx context.Context, runs bool) error {
		var text bytes.Buffer
		return errors.Join(whole.Export(ctx, &text, runs), s.Load(ctx, "export", &text))
	}
	check(t, copyOver(t.Context(), false))
	excerpts, err := whole.Excerpts(t.Context())
	check(t, err)
	check(t, s.Attach(Archive{
		Excerpts: excerpts,
		Has:      func(e *Entry) bool { return e.Time.Equal(atHour(0)) },
		Load: func(ctx context.Context) error {
			*loads++
			return copyOver(ctx, true)
		},
	}))
	return s, loads
}

var sameSummaries = cmpopts.IgnoreUnexported(Summary{})

func newest(ctx context.Context, s *Store, id string, count int) (found []Summary, err error) {
	err = s.Scan(ctx, Query{Key: new(series(id, 0, 0).Key)}, func(series Summary) bool {
		found = append(found, series)
		return len(found) < count
	})
	return found, err
}

func TestAnArchiveChangesNoAnswerAndIsLoadedOnlyAtNeed(t *testing.T) {
	ctx, whole := t.Context(), longHistory(t)
	type query func(*Store) (any, error)
	scan := func(id string, count int) query {
		return func(s *Store) (any, error) { return newest(ctx, s, id, count) }
	}
	launches := func(id string, place int, read func(*Store, context.Context, Summary) ([]record.Sample, error)) query {
		return func(s *Store) (any, error) {
			found, err := newest(ctx, s, id, place)
			if err != nil {
				return nil, err
			}
			return read(s, ctx, found[place-1])
		}
	}
	export := func(runs bool) query {
		return func(s *Store) (any, error) {
			var text strings.Builder
			err := s.Export(ctx, &text, runs)
			return text.String(), err
		}
	}
	for _, c := range []struct {
		name  string
		loads int
		query query
	}{
		{"the newest runs", 0, scan("busy", RecentRuns)},
		{"all of a few old runs", 0, scan("rare", RecentRuns)},
		{"a new run's launches", 0, launches("busy", RecentLaunches, (*Store).Samples)},
		{"those of another branch's newest run", 0, launches("busy", RecentRuns-39, (*Store).Thinned)},
		{"a long series, thinned", 0, launches("rare", 1, (*Store).Thinned)},
		{"the versions", 0, export(false)},
		{"a run that it has", 0, func(s *Store) (any, error) {
			return s.Append(ctx, recordedAt(0, "main", series("busy", 1, 1), longSeries(1)))
		}},
		{"all runs of a key", 1, scan("busy", 2*RecentRuns)},
		{"an old run's launches", 1, launches("busy", 100, (*Store).Thinned)},
		{"a long series, whole", 1, launches("rare", 1, (*Store).Samples)},
		{"an export", 1, export(true)},
		{"the runs", 1, func(s *Store) (any, error) { return s.Runs(ctx) }},
		{"the keys", 1, func(s *Store) (any, error) { return s.Keys(ctx) }},
		{"a merge into it", 1, func(s *Store) (any, error) {
			return s.PlanMerge(ctx, private(t, recordedAt(6, "stable", series("busy", 1, 4))))
		}},
		{"a merge from it", 1, func(s *Store) (any, error) { return private(t).Merge(ctx, s) }},
		{"a timeline", 1, func(s *Store) (any, error) {
			var all [][]record.Sample
			err := s.ScanThinned(ctx, Query{Key: new(series("busy", 0, 0).Key)}, func(_ Summary, samples []record.Sample) bool {
				all = append(all, samples)
				return true
			})
			return all, err
		}},
	} {
		s, loads := archived(t, whole)
		want, err := c.query(whole)
		check(t, err)
		got, err := c.query(s)
		check(t, err)
		if diff := cmp.Diff(want, got, sameSummaries); diff != "" || *loads != c.loads {
			t.Errorf("%s: %d loads, want %d (-whole +archived):\n%s", c.name, *loads, c.loads, diff)
		}
	}
}

func TestExcerptsFollowNewRunsWithoutTheArchive(t *testing.T) {
	whole := longHistory(t)
	s, loads := archived(t, whole)
	var excerpts []map[string][]byte
	for _, store := range []*Store{whole, s} {
		// The newest, one that comes late, and one that is too old to matter.
		for _, hour := range []int{10 * RecentRuns, 2*RecentRuns + 1, 1} {
			_, err := store.Append(t.Context(), recordedAt(hour, "main", series("busy", 2, 7), series("new", 1, 7)))
			check(t, err)
		}
		files, err := store.Excerpts(t.Context())
		check(t, err)
		excerpts = append(excerpts, files)
	}
	if !maps.EqualFunc(excerpts[0], excerpts[1], bytes.Equal) || *loads != 0 {
		t.Errorf("the excerpts differ from the whole store's, or took %d loads", *loads)
	}
}

// The files in testdata were made from this run, and are never made again.
func TestStoredExcerptsAreReadWhole(t *testing.T) {
	only := series("a", 3, 2)
	only.Better, only.Experiment = record.Lower, "osu_latency"
	only.Samples[1].Instance = "mlx5_0"
	only.Outcome = Outcome{Build: strings.Repeat("0", 64), Finding: Better, Change: -0.25}
	run := recordedAt(1, "main", only)
	run.Commit, run.Author, run.Reason, run.Host = "abc", "Ada", "why", "agent-1"
	want, err := newest(t.Context(), private(t, run), "a", 2)
	check(t, err)
	paths, err := filepath.Glob("testdata/excerpts-3/*")
	check(t, err)
	files := make(map[string][]byte)
	for _, path := range paths {
		files[filepath.Base(path)], err = os.ReadFile(path)
		check(t, err)
	}
	s := private(t)
	check(t, s.Attach(Archive{Excerpts: files, Load: func(context.Context) error { return errors.New("loaded") }}))
	got, err := newest(t.Context(), s, "a", 2)
	check(t, err)
	if diff := cmp.Diff(want, got, sameSummaries); diff != "" {
		t.Fatalf("(-run +excerpt):\n%s", diff)
	}
	samples, err := s.Samples(t.Context(), got[0])
	check(t, err)
	if diff := cmp.Diff(only.Samples, samples); diff != "" {
		t.Errorf("(-run +excerpt):\n%s", diff)
	}
	for name, data := range files {
		damaged := maps.Clone(files)
		damaged[name] = data[:len(data)/2]
		if err := private(t).Attach(Archive{Excerpts: damaged}); !errors.Is(err, ErrCorrupt) {
			t.Errorf("with %s cut short: %v", name, err)
		}
	}
}
