// Package superbench reads and writes SuperBench's baseline file: one JSON
// object from metric names to numbers, with no units, samples or machine.
//
// What a name means is known to the reader of SuperBench's results alone, and
// both directions ask it. A case that SuperBench has no name for goes by
// ID/METRIC_UNIT.
package superbench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	maxBytes = 16 << 20
	// unset is what SuperBench writes for a baseline that is yet to be made.
	unset = -1
)

// ownUnits are those of the cases that SuperBench has no name for, by base unit.
var ownUnits = map[string]struct {
	suffix string
	scale  float64
}{
	record.Seconds: {"_us", 1e-6}, record.BytesPerSecond: {"_GBps", 1e9}, record.PerSecond: {"_per_s", 1},
}

// Read gives a baseline file's figures as records, and the names that it had
// to leave out.
func Read(path string) (records []record.Record, left []string, err error) {
	text, err := textfile.Read(path, maxBytes)
	if err != nil {
		return nil, nil, err
	}
	lineOf := func(offset int) int { return 1 + bytes.Count(text[:max(offset, 0)], []byte("\n")) }
	var values map[string]json.RawMessage
	if err := json.Unmarshal(text, &values); err != nil {
		line := 1
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			line = lineOf(int(bad.Offset) - 1)
		}
		return nil, nil, fmt.Errorf("%s:%d: not a SuperBench baseline: %w", path, line, err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.Contains(name, "return_code") {
			continue
		}
		r, known := meaning(name)
		written := strings.Trim(string(values[name]), `" `) // SuperBench quotes some numbers
		v, err := strconv.ParseFloat(written, 64)
		switch {
		case !known || written == "null" || v == unset || math.IsNaN(v):
			left = append(left, name)
		case err != nil || !record.Usable(v):
			return nil, nil, fmt.Errorf("%s:%d: %s is %.40s, and a baseline must be a number above zero; correct it, or remove it",
				path, lineOf(bytes.Index(text, []byte(`"`+name+`"`))), name, written)
		default:
			r.Value *= v
			records = append(records, r)
		}
	}
	if len(records) == 0 {
		return nil, nil, fmt.Errorf(`%s: no figure that wiregauge knows; a SuperBench baseline looks like {"mem-bw/h2d_bw": 25.6}, `+
			"and for a run's results see 'wiregauge baseline refresh --help'", path)
	}
	return withPrimaries(records, values), left, nil
}

// parse has the reader of results read some names, each with the value 1.
func parse(names ...string) []record.Record {
	node := map[string]string{"node": "baseline"}
	for _, name := range names {
		node[name] = "1"
	}
	line, _ := json.Marshal(node) // strings cannot fail
	out, _ := format.Parse("", append(line, '\n'), format.Options{Format: "superbench"})
	return out.Records // none for an unknown name
}

// meaning gives the record that a name with the value 1 stands for.
func meaning(name string) (record.Record, bool) {
	if i := strings.LastIndexByte(name, '/'); i > 0 {
		for unit, own := range ownUnits {
			if metric, ok := strings.CutSuffix(name[i+1:], own.suffix); ok && record.UnitOf(metric) == unit {
				// As an instance of its own, each metric of a case is gated.
				return record.Record{Test: name[:i], Instance: metric, Metric: metric, Unit: unit, Value: own.scale}, true
			}
		}
	}
	if records := parse(name); len(records) == 1 && records[0].Status == record.Measured {
		return records[0], true
	}
	return record.Record{}, false
}

// withPrimaries marks the metric of each case that a check of results would
// gate, which depends on the others that the case has.
func withPrimaries(records []record.Record, values map[string]json.RawMessage) []record.Record {
	figure := func(r record.Record) record.Record {
		r.Value, r.Primary = 0, false
		return r
	}
	primary := make(map[record.Record]bool)
	measurements := slices.DeleteFunc(slices.Collect(maps.Keys(values)), func(name string) bool { return strings.Contains(name, "return_code") })
	for _, r := range parse(measurements...) {
		primary[figure(r)] = r.Primary
	}
	for i, r := range records {
		records[i].Primary = primary[figure(r)]
	}
	return records
}

// Write gives the baseline file for some baselines. The file has no room for
// two machine classes or branches of one case; of two placements, it takes the
// newer.
func Write(standing []baselines.Summary) ([]byte, error) {
	values, origin := make(map[string]json.Number), make(map[string]baselines.Summary)
	for _, s := range standing {
		name, scale := nameOf(s)
		switch other, taken := origin[name]; {
		case !taken:
		case other.Class != s.Class:
			return nil, fmt.Errorf("%s has baselines for both %s and %s; choose one with --class", s.ID, other.Class, s.Class)
		case other.Entry.Branch != s.Entry.Branch && other.Entry.Branch != "" && s.Entry.Branch != "":
			return nil, fmt.Errorf("%s has baselines for both %s and %s; choose one with --branch", s.ID, other.Entry.Branch, s.Entry.Branch)
		case other.Entry.Compare(s.Entry) > 0:
			continue
		}
		// Twelve digits lose what converting the unit added.
		values[name], origin[name] = json.Number(strconv.FormatFloat(s.Median/scale, 'g', 12, 64)), s
	}
	text, err := json.MarshalIndent(values, "", "  ")
	return append(text, '\n'), err
}

// nameOf finds the name that reads back as the case, and its unit's size.
func nameOf(s baselines.Summary) (name string, scale float64) {
	// The id is TEST/ROW[/SIZE], and the suite may have given the test any name.
	for _, rest, more := strings.Cut(s.ID, "/"); more; _, rest, more = strings.Cut(rest, "/") {
		names := []string{rest}
		if i := strings.LastIndexByte(rest, '/'); i >= 0 {
			sized := rest[:i] + "_" + rest[i+1:]
			names = append(names, sized, sized+"_time", sized+"_algbw", sized+"_busbw")
		}
		for _, name := range names {
			if r, known := meaning(name); known && r.Metric == s.Metric && record.CaseID("", r.Row, r.Size) == "/"+rest {
				return name, r.Value
			}
		}
	}
	own, known := ownUnits[s.Unit]
	if !known {
		own.scale = 1
	}
	return s.ID + "/" + s.Metric + own.suffix, own.scale
}

// IsJSON reports whether a file begins as a JSON object does, which no store
// or export does.
func IsJSON(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := textfile.Read(path, maxBytes)
	return err == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}
