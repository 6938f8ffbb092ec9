package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	maxResultsBytes = 512 << 20
	// An entry of a list takes far more memory than the few bytes that it may have
	// in a file, so entries are counted before any is read. A long list in a real
	// file has at least entryBytes for each.
	maxCases     = 100_000
	entryBytes   = 32
	shortEntries = 100_000
	loadAdvice   = "give the results.json that a run wrote"
)

// Load reads a results.json, or the one in a folder of reports.
func Load(path string) (*result.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, ResultsName)
	}
	text, err := textfile.Read(path, maxResultsBytes)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s: the file is empty; %s", path, loadAdvice)
	}
	if err := checkEntries(text); err != nil {
		return nil, fmt.Errorf("%s: %w; %s", path, err, loadAdvice)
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
		if err := storable(&run.Cases[i]); err != nil {
			return nil, fmt.Errorf("%s: case %d (%s): %w", path, i+1, caseName(&run.Cases[i]), err)
		}
	}
	return &run, nil
}

// checkEntries refuses a file whose lists are too long. It takes the entries of
// those at the top level for cases.
func checkEntries(text []byte) error {
	var open []byte // the brackets around this place
	cases, entries, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quoted && b == '\\':
			i++
		case quoted || b == '"':
			quoted = quoted != (b == '"')
		case opens(b):
			open = append(open, b)
		case closes(b) && len(open) > 0:
			open = open[:len(open)-1]
		case b == ',' && len(open) > 0 && open[len(open)-1] == '[':
			if entries++; len(open) == 2 {
				cases++
			}
		}
		if cases >= maxCases {
			return fmt.Errorf("it has more than the limit of %d cases", maxCases)
		} else if entries > shortEntries+len(text)/entryBytes {
			return errors.New("its lists have too many entries that are all but empty")
		}
	}
	return nil
}

func decodeError(path string, text []byte, err error) error {
	at := func(offset int64) string {
		return fmt.Sprintf("%s:%d", path, 1+bytes.Count(text[:max(offset-1, 0)], []byte("\n")))
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: not JSON: %w; %s", at(bad.Offset), err, loadAdvice)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path also has the Go names of embedded structs, which the file does not.
		keys := slices.DeleteFunc(strings.Split(bad.Field, "."), token.IsExported)
		return fmt.Errorf("%s: %s cannot be a JSON %s; %s", at(bad.Offset), cmp.Or(strings.Join(keys, "."), "the top level"), bad.Value, loadAdvice)
	}
	return fmt.Errorf("%s: %w; %s", path, err, loadAdvice)
}

// storable checks a case that may become a baseline.
func storable(c *result.Case) error {
	c.Unit = c.Kind().Unit
	switch standard, known := record.Known(c.Metric); {
	case c.ID == "":
		return errors.New(`it has no "id"`)
	case !slices.Contains(result.WorstFirst, c.Verdict):
		return fmt.Errorf("%q is not a verdict; use one of %s", c.Verdict, result.WorstFirst)
	case c.Unit == "" && len(c.Samples) > 0:
		return fmt.Errorf(`the metric %q has no "unit"`, c.Metric)
	case known && c.Better == "" && c.Unit != standard.Unit:
		return fmt.Errorf("%s is in %q; results.json holds it in %q", c.Metric, c.Unit, standard.Unit)
	}
	return nil
}
