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
	base := record.UnitOf(r.Metric)
	switch {
	case r.Format > record.Format:
		return r, fmt.Errorf("record format %d is newer than this program's %d; upgrade wiregauge", r.Format, record.Format)
	case r.Test == "":
		return r, errors.New(`the record has no "test"`)
	case r.Status == record.Skipped || r.Status == record.Invalid || r.Status == record.Corrupt || r.Status == record.Verified:
		return r, nil
	case r.Status != record.Measured:
		return r, fmt.Errorf("unknown status %q; use skipped, invalid, corrupt or verified", r.Status)
	case base == "":
		return r, fmt.Errorf("unknown metric %q; use latency, bandwidth or rate, with a suffix such as _p99 if need be", r.Metric)
	case cmp.Or(r.Unit, base) != base:
		return r, fmt.Errorf("%s must be given in %q, not %q", r.Metric, base, r.Unit)
	}
	r.Unit = base
	if base != record.Count && !record.Usable(r.Value) {
		r.Status, r.Reason = record.Invalid, fmt.Sprintf("the %s is not a positive number", r.Metric)
		r.Value = 0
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
		case !strings.Contains(r.Metric, "_"):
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
