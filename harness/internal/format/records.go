package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

const ownFormat = "wiregauge"

func markRecords(text string) bool {
	return strings.HasPrefix(text, `{"format":`) || strings.HasPrefix(text, "{") && strings.Contains(text, `"metric"`)
}

func readRecords(d *document) error {
	for i, l := range d.lines {
		begun := strings.HasPrefix(l.text, `{"test"`) || l.open && l.text[0] == '{'
		if !begun && !markRecords(l.text) {
			continue
		}
		r, err := decodeRecord(l.text)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF) && i == len(d.lines)-1:
			return d.cutOff(l)
		case err != nil:
			return d.badInput(l, "%v", err)
		}
		d.out.Records = append(d.out.Records, r)
		if r.Launch != nil {
			d.out.Version = r.Launch.Engine
		}
	}
	choosePrimaries(d.out.Records)
	return nil
}

// nonFinite matches what Python and C write in place of a JSON number.
var nonFinite = regexp.MustCompile(`(?i)(":\s*)-?(?:nan|inf|infinity)(\s*[,}\]])`)

const nonFiniteMarker = "${1}-1$2"

// decodeJSON reads one value. A NaN or an infinity becomes the marker -1.
func decodeJSON[T any](text string) (T, error) {
	var v T
	err := json.NewDecoder(strings.NewReader(text)).Decode(&v)
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		err = json.NewDecoder(strings.NewReader(nonFinite.ReplaceAllString(text, nonFiniteMarker))).Decode(&v)
	}
	if wrong := new(json.UnmarshalTypeError); errors.As(err, &wrong) {
		err = fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return v, err
}

func decodeRecord(text string) (record.Record, error) {
	r, err := decodeJSON[record.Record](text)
	if err != nil {
		return r, fmt.Errorf("not a record: %w", err)
	}
	standard, known := record.Known(r.Metric)
	unit, scale := record.BaseUnit(cmp.Or(r.Unit, standard.Unit))
	switch {
	case r.Format > record.Format:
		return r, fmt.Errorf("record format %d is newer than this program's %d; upgrade wiregauge", r.Format, record.Format)
	case r.Test == "":
		return r, errors.New(`the record has no "test"`)
	case r.Status == record.Skipped || r.Status == record.Invalid || r.Status == record.Corrupt || r.Status == record.Verified:
		r.Unit = unit
		return r, nil
	case r.Status != record.Measured:
		return r, fmt.Errorf("unknown status %q; use skipped, invalid, corrupt or verified", r.Status)
	case r.Metric == "":
		return r, errors.New(`the record has no "metric"`)
	case known && unit != standard.Unit:
		return r, fmt.Errorf("%s must be given in %q or a unit that converts to it, not %q", r.Metric, standard.Unit, r.Unit)
	case known && cmp.Or(r.Better, standard.Better) != standard.Better:
		return r, fmt.Errorf("a %s %s is always better; give the metric another name", standard.Better, r.Metric)
	case !known && r.Better != record.Lower && r.Better != record.Higher:
		return r, fmt.Errorf(`the metric %q needs "better": "lower" or "higher"`, r.Metric)
	}
	r.Unit = unit
	if scale != 1 {
		r.Value = exact(r.Value * scale)
	}
	if !r.Kind().Accepts(r.Value) {
		r.Status, r.Reason, r.Value = record.Invalid, fmt.Sprintf("the %s cannot be %g", r.Metric, r.Value), 0
	}
	return r, nil
}

// choosePrimaries leaves each case with one primary metric: the first that is
// marked, else the first without a suffix, else the first.
func choosePrimaries(records []record.Record) {
	rank := func(r record.Record) int {
		switch {
		case r.Primary:
			return 2
		case r.Metric == record.Latency || r.Metric == record.Bandwidth || r.Metric == record.Rate || r.Metric == record.Faults:
			return 1
		}
		return 0
	}
	best := map[subject]record.Record{}
	for _, r := range records {
		s := subject{r.Test, r.Row, r.Instance, r.Size}
		if held, ok := best[s]; !ok || rank(r) > rank(held) {
			best[s] = r
		}
	}
	for i, r := range records {
		records[i].Primary = r.Metric == best[subject{r.Test, r.Row, r.Instance, r.Size}].Metric
	}
}
