package baselines

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
)

func mergeInto(t *testing.T, path string, sources ...string) (Merged, error) {
	t.Helper()
	var from []*Store
	for _, source := range sources {
		from = append(from, opened(t, source))
	}
	planned, planErr := opened(t, path).PlanMerge(t.Context(), from...)
	s, err := OpenForWriting(t.Context(), path)
	check(t, err)
	defer s.Close()
	merged, err := s.Merge(t.Context(), from...)
	if merged != planned || (err == nil) != (planErr == nil) {
		t.Errorf("planned %+v, %v, and did %+v, %v", planned, planErr, merged, err)
	}
	return merged, err
}

func TestAnyTextAndNumberSurvivesAnExport(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
		rapid.SampledFrom([]string{"end", " x ", `"q"`, "# not a comment", "a\nentry refresh", "'); DROP TABLE entries; --"}))
	finite := rapid.Float64Range(0, math.MaxFloat64)
	sample := rapid.Custom(func(r *rapid.T) record.Sample {
		return record.Sample{
			Value: rapid.Float64Range(1e-300, 1e300).Draw(r, "value"), At: finite.Draw(r, "at"), Instance: text.Draw(r, "instance"),
			Conditions: record.Conditions{After: record.Probe{Socket: finite.Draw(r, "probe")}},
		}
	})
	rapid.Check(t, func(r *rapid.T) {
		want := &Entry{
			ID: "x", Version: 1, Kind: Accept, Time: time.Unix(0, rapid.Int64Min(1).Draw(r, "time")).UTC(),
			Author: text.Draw(r, "author"), Reason: text.Draw(r, "reason"), Branch: text.Draw(r, "branch"),
			Series: []Series{{
				Key:  Key{ID: text.Draw(r, "id") + "a", Metric: record.Rate, Class: text.Draw(r, "class")},
				Unit: record.PerSecond, Experiment: text.Draw(r, "experiment"), Samples: rapid.SliceOfN(sample, 1, 5).Draw(r, "samples"),
			}},
		}
		got, err := opened(t, saved(t, "wiregauge-baselines 1\n"+string(appendEntry(nil, want))+"end\n")).load(t.Context(), "x")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			r.Fatal(err, diff)
		}
	})
}

func TestImportRestoresWholeAndTwiceChangesNothing(t *testing.T) {
	original := saved(t, fixture(t, "store-1.db"))
	export := saved(t, exported(t, original))
	path := filepath.Join(t.TempDir(), "new.db")
	first, err := mergeInto(t, path, export)
	check(t, err)
	want, _ := opened(t, original).Versions(t.Context())
	got, _ := opened(t, path).Versions(t.Context())
	if diff := cmp.Diff(want, got); diff != "" || exported(t, path) != exported(t, original) || first.Runs == 0 {
		t.Errorf("not restored whole: %+v %s", first, diff)
	}
	before := snapshot(t, path)
	second, err := mergeInto(t, path, export, original)
	check(t, err)
	if second != (Merged{Known: 2 * (first.Versions + first.Runs)}) || !cmp.Equal(before, snapshot(t, path)) {
		t.Errorf("the second import did %+v, or changed the file", second)
	}
}

func TestStoresMergeInAnyOrder(t *testing.T) {
	a := newStore(t, refresh("a1", series("x", 2, 1)))
	b := newStore(t, refresh("b1", series("x", 2, 2)))
	check(t, add(a, refresh("a2", series("y", 2, 3))))
	fromA := saved(t, exported(t, a))
	for _, pair := range [][2]string{{a, b}, {b, fromA}} {
		_, err := mergeInto(t, pair[0], pair[1])
		check(t, err)
	}
	versions, err := opened(t, a).Versions(t.Context())
	check(t, err)
	if exported(t, a) != exported(t, b) || len(versions) != 3 || versions[1].Reason != "b1" || versions[1].Version != 3 {
		t.Errorf("got\n%s\nand\n%s", exported(t, a), exported(t, b))
	}
}

func TestEditedEntryIsNotMergedOverItsOriginal(t *testing.T) {
	path := newStore(t, refresh("", series("x", 1, 1.5)))
	before := exported(t, path)
	_, err := mergeInto(t, path, newStore(t, refresh("", series("y", 1, 1))), saved(t, strings.Replace(before, "    1.5 ", "    2.5 ", 1)))
	if err == nil || !strings.Contains(err.Error(), "differs") || exported(t, path) != before {
		t.Errorf("got %v, or part was imported", err)
	}
}

func TestExportAsPeopleSaveIt(t *testing.T) {
	clean := fixture(t, "export-1.txt")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	check(t, err)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"BOM": "\ufeff" + clean, "UTF-16": utf16, "tabs": strings.ReplaceAll(clean, "\n  ", " \n\n\t"),
		"no last newline": strings.TrimSpace(clean), "twice": clean + clean,
	} {
		if exported(t, saved(t, text)) != asWrittenNow(clean) {
			t.Errorf("%s reads differently", name)
		}
	}
}

func TestBadExportsNameTheLine(t *testing.T) {
	lines := []string{"wiregauge-baselines 1", "entry refresh", "id a", "time 2026-01-01T00:00:00Z", "case x", "metric latency", "unit s", "1e-6", "end"}
	for _, tc := range []struct {
		line       int
		text, want string
	}{
		{8, "0", ":8: x: a value of 0 cannot be a baseline"},
		{8, "1e-6 3", ":8: a launch has 1 or 11 numbers"},
		{8, "1,5", `:8: "1,5" is not a number`},
		{8, "", ":2: x latency: there are no samples"},
		{9, "", ":9: the file is cut short"},
		{7, "unit us", `:2: x latency: the unit is "us"`},
		{7, "metric rate", `:7: "metric" is unknown, repeated or out of place`},
		{4, "time yesterday", `:4: "yesterday" is not a time`},
		{3, "", ":2: the entry needs a time, and an id"},
		{2, "entry wish", `:2: "wish" is not a kind`},
		{5, "<<<<<<< HEAD", ":5: a merge conflict"},
		{5, `case "x`, ":5: the quotes"},
	} {
		edited := slices.Clone(lines)
		edited[tc.line-1] = tc.text
		path := saved(t, strings.Join(edited, "\n")+"\n")
		if _, err := Open(t.Context(), path); err == nil || !strings.HasPrefix(err.Error(), path+tc.want) {
			t.Errorf("%q: got %v, want %s", tc.text, err, tc.want)
		}
	}
}
