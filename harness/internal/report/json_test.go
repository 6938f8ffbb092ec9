package report

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func loadText(t *testing.T, text string) (*result.Run, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "r.json")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestLoadGivesBackWhatWasSaved(t *testing.T) {
	want := everyVerdict()
	want.HeatMaps = fabric(8).HeatMaps
	dir := saved(t, want)
	clean := read(t, dir, ResultsName)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":        clean,
		"Windows":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       utf16,
		"a later key":  strings.Replace(clean, "{", `{"added_later": [1],`, 1),
		"blank around": "\n\n" + clean + "\n\n",
	} {
		got, err := loadText(t, text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(record.Size{}), cmpopts.IgnoreFields(result.Case{}, "Routine")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if _, err := Load(dir); err != nil {
		t.Errorf("the folder: %v", err)
	}
}

func TestLoadRefuses(t *testing.T) {
	with := func(fields string) string { return `{"schema": 1, "cases": [{` + fields + `}]}` }
	for text, want := range map[string]string{
		" \n":                                  "r.json: the file is empty",
		"{\n\"schema\": 1,\n\"cases\": [":      "r.json:3: not JSON",
		"<?xml version=\"1.0\"?>":              "r.json:1: not JSON",
		"{}\n{}":                               "r.json:2: not JSON",
		"[]":                                   "the top level cannot be a JSON array",
		`{"test": "t", "value": 1}`:            `lacks "schema" or "cases"`,
		`{"schema": 2, "cases": {}}`:           "schema 2 is newer",
		with("\n" + `"value": "1,5"`):          "r.json:2: cases.value cannot be a JSON string",
		with(`"verdict": "pass"`):              `case 1 (): it has no "id"`,
		with(`"id": "t", "verdict": "passed"`): `case 1 (t): "passed" is not a verdict`,
		with(`"id": "t", "verdict": "pass", "metric": "latency", "unit": "us"`):  `latency is in "us"`,
		with(`"id": "t", "verdict": "pass", "metric": "speed", "samples": [{}]`): `"speed" has no "unit"`,
		"{\n\"started\": \"2 March\"}":                                           `r.json: parsing time "2 March"`,
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestContractKeysAreAlwaysThere(t *testing.T) {
	var got struct {
		Schema  int
		Machine map[string]json.RawMessage
		Cases   []map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(read(t, saved(t, &result.Run{Cases: make([]result.Case, 1)}), ResultsName)), &got); err != nil {
		t.Fatal(err)
	}
	if got.Schema != 1 || string(got.Machine["relaxed"]) != "[]" {
		t.Errorf("schema %d, machine %s", got.Schema, got.Machine)
	}
	for key, want := range map[string]string{
		"id": `""`, "instance": `""`, "metric": `""`, "unit": `""`, "value": "0", "verdict": `""`, "compared": `""`,
		"change": "null", "detectable": "null", "relaxed": "[]", "samples": "[]",
	} {
		if value := string(got.Cases[0][key]); value != want {
			t.Errorf("%s is %q, want %s", key, value, want)
		}
	}
	if text := read(t, saved(t, &result.Run{}), ResultsName); !strings.Contains(text, `"cases": []`) {
		t.Errorf("a run without cases:\n%s", text)
	}
}

func TestIndentChangesOnlySpace(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune(`{}[],:"\ a`)))
	deep := rapid.SliceOfN(rapid.SliceOfN(rapid.MapOfN(text, rapid.SliceOfN(rapid.SliceOfN(text, 0, 2), 0, 2), 0, 2), 0, 2), 0, 2)
	rapid.Check(t, func(t *rapid.T) {
		compact, err := json.Marshal(deep.Draw(t, "value"))
		if err != nil {
			t.Fatal(err)
		}
		var again bytes.Buffer
		laidOut := indent(compact)
		if err := json.Compact(&again, laidOut); err != nil || !bytes.Equal(again.Bytes(), compact) {
			t.Fatalf("%s became %s (%v)", compact, laidOut, err)
		}
	})
}

func TestAnInfiniteChangeIsNull(t *testing.T) {
	c := paired("t", 8, record.Latency, result.Inconclusive, 1e-6, 0.1)
	c.Change, c.Detectable, c.Interval.High = new(math.NaN()), new(math.Inf(1)), math.Inf(1)
	run, err := Load(saved(t, newRun(c)))
	if err != nil {
		t.Fatal(err)
	}
	if got := run.Cases[0]; got.Change != nil || got.Detectable != nil || got.Interval != nil {
		t.Errorf("got %+v", got)
	}
}
