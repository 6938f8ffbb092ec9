package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	maxResultsBytes = 512 << 20
	loadAdvice      = "give the results.json that a run wrote"
)

// Load reads a results.json, or the one in a folder of reports.
func Load(path string) (*result.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, resultsName)
	}
	text, err := textfile.Read(path, maxResultsBytes)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s: the file is empty; %s", path, loadAdvice)
	}
	var run result.Run
	err = json.Unmarshal(text, &run)
	switch {
	case run.Schema > result.Schema: // whatever else went wrong follows from this
		return nil, fmt.Errorf("%s: schema %d is newer than this wiregauge reads (%d); upgrade wiregauge", path, run.Schema, result.Schema)
	case err != nil:
		return nil, decodeError(path, text, err)
	case run.Schema < 1 || run.Cases == nil:
		return nil, fmt.Errorf(`%s: it lacks "schema" or "cases"; %s`, path, loadAdvice)
	}
	for i := range run.Cases {
		if err := settle(&run.Cases[i]); err != nil {
			return nil, fmt.Errorf("%s: case %d (%s): %w", path, i+1, caseName(&run.Cases[i]), err)
		}
	}
	return &run, nil
}

func decodeError(path string, text []byte, err error) error {
	at := func(offset int64) string {
		return fmt.Sprintf("%s:%d", path, 1+bytes.Count(text[:max(offset-1, 0)], []byte("\n")))
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: not JSON: %w; %s", at(bad.Offset), err, loadAdvice)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be a JSON %s; %s", at(bad.Offset), cmp.Or(bad.Field, "the top level"), bad.Value, loadAdvice)
	}
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		where := at(int64(bytes.Index(text, []byte(bad.Value))) + 1)
		return fmt.Errorf("%s: %q is not an RFC 3339 time; write it as 2026-03-02T12:00:00Z", where, bad.Value)
	}
	return fmt.Errorf("%s: %w; %s", path, err, loadAdvice)
}

// settle checks a case that may become a baseline, and forgives the spelling
// of words that have only one meaning.
func settle(c *result.Case) error {
	word := func(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
	c.Verdict, c.Compared = result.Verdict(word(string(c.Verdict))), result.Comparison(word(string(c.Compared)))
	c.Metric, c.Placement = word(c.Metric), word(c.Placement)
	unit := record.UnitOf(c.Metric)
	c.Unit = cmp.Or(c.Unit, unit)
	switch {
	case c.ID == "":
		return errors.New(`it has no "id"`)
	case !slices.Contains(result.WorstFirst, c.Verdict):
		return fmt.Errorf("%q is not a verdict; use one of %s", c.Verdict, result.WorstFirst)
	case unit == "" && len(c.Samples) > 0:
		return fmt.Errorf("%q is not a metric; use %s, %s or %s", c.Metric, record.Latency, record.Bandwidth, record.Rate)
	case unit != "" && c.Unit != unit:
		return fmt.Errorf("%s is in %q; results.json holds it in %q", c.Metric, c.Unit, unit)
	}
	return nil
}
