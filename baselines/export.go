package baselines

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	exportMagic = "wiregauge-baselines"
	// exportFormat is the format that is written. Older ones are read by the same
	// rules, since they only lack some keywords.
	exportFormat = 3
	exportEnd    = "end"
	exportLegend = `# Entries are in order of time, and their cases in order of id. A line of
# numbers is one launch, in base units: its value; seconds into the run; the
# ping-pong, memcpy and socket probes before it, and after it; context
# switches; steal; other processes' load. A value alone has none of these.
`
)

// Export writes the store as text, with or without its recorded runs. Stores
// with the same entries give the same bytes, and a new version only adds lines
// at the end. Open reads the text back.
func (s *Store) Export(ctx context.Context, w io.Writer, runs bool) error {
	if runs {
		if err := s.complete(ctx); err != nil {
			return err
		}
		return s.export(ctx, w, `WHERE true`)
	}
	return s.export(ctx, w, `WHERE version > 0`)
}

// ExportEntry writes an export that holds only the entry with the given id.
func (s *Store) ExportEntry(ctx context.Context, w io.Writer, id string) error {
	if err := s.completeFor(ctx, Query{Entry: id}); err != nil {
		return err
	}
	return s.export(ctx, w, `WHERE e.id = ?`, id)
}

func (s *Store) export(ctx context.Context, w io.Writer, where string, args ...any) error {
	_, err := fmt.Fprintf(w, "%s %d\n%s", exportMagic, exportFormat, exportLegend)
	if err != nil {
		return err
	}
	var text []byte
	err = s.each(ctx, func(e *Entry) error {
		text = appendEntry(text[:0], e)
		_, err := w.Write(text)
		return err
	}, where, args...)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "\n%s\n", exportEnd)
	return err
}

// A field ties a keyword of the export to the value that it holds, for writing
// and for reading. An empty value is not written.
type field struct {
	name string
	get  func() string
	set  func(string) error
}

func (e *Entry) textFields() []field {
	return []field{
		textField("id", &e.ID), timeField("time", &e.Time), timeField("measured", &e.Measured),
		textField("author", &e.Author), textField("reason", &e.Reason),
		textField("branch", &e.Branch), textField("commit", &e.Commit), textField("host", &e.Host),
		textField("pattern", &e.Pattern), textField("new-name", &e.NewName), timeField("expires", &e.Expires),
		{"undoes", func() string { return strings.Join(e.Undoes, " ") }, func(ids string) error {
			e.Undoes = strings.Fields(ids)
			return nil
		}},
	}
}

func (s *Series) textFields() []field {
	return []field{
		textField("metric", &s.Metric), textField("unit", &s.Unit),
		textField("better", (*string)(&s.Better)), textField("experiment", &s.Experiment),
		textField("class", &s.Class), textField("placement", &s.Placement), textField("params", &s.Params),
		numberField("method", &s.Method), numberField("probe", &s.ProbeVersion),
		textField("build", &s.Build), textField("finding", (*string)(&s.Finding)), fractionField("change", &s.Change),
	}
}

func textField(name string, v *string) field {
	return field{name, func() string { return *v }, func(text string) error {
		*v = text
		return nil
	}}
}

func timeField(name string, v *time.Time) field {
	get := func() string {
		if v.IsZero() {
			return ""
		}
		return v.UTC().Format(time.RFC3339Nano)
	}
	return field{name, get, func(text string) (err error) {
		if *v, err = time.Parse(time.RFC3339Nano, text); err != nil {
			return fmt.Errorf("%q is not a time such as 2026-01-31T14:00:00Z", text)
		}
		return nil
	}}
}

func numberField(name string, v *int) field {
	get := func() string {
		if *v == 0 {
			return ""
		}
		return strconv.Itoa(*v)
	}
	return field{name, get, func(text string) (err error) {
		if *v, err = strconv.Atoi(text); err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		return nil
	}}
}

func fractionField(name string, v *float64) field {
	get := func() string {
		if *v == 0 {
			return ""
		}
		return strconv.FormatFloat(*v, 'g', -1, 64)
	}
	return field{name, get, func(text string) (err error) {
		if *v, err = strconv.ParseFloat(text, 64); err != nil {
			return fmt.Errorf("%q is not a number", text)
		}
		return nil
	}}
}

func appendEntry(text []byte, e *Entry) []byte {
	text = fmt.Appendf(text, "\nentry %s\n", e.Kind)
	text = appendFields(text, "  ", e.textFields())
	byKey := func(a, b Series) int { return a.Compare(b.Key) }
	for _, s := range slices.SortedFunc(slices.Values(e.Series), byKey) {
		text = fmt.Appendf(text, "  case %s\n    # median %s of %d\n",
			quote(s.ID), quote(record.FormatValue(s.Median(), s.Unit)), len(s.Samples))
		text = appendFields(text, "    ", s.textFields())
		instance := ""
		for _, sample := range s.Samples {
			if sample.Instance != instance {
				instance = sample.Instance
				text = fmt.Appendf(text, "    instance %s\n", cmp.Or(quote(instance), `""`))
			}
			text = appendSample(text, sample)
		}
	}
	return text
}

func appendFields(text []byte, indent string, fields []field) []byte {
	for _, f := range fields {
		if v := f.get(); v != "" {
			text = fmt.Appendf(text, "%s%s %s\n", indent, f.name, quote(v))
		}
	}
	return text
}

func appendSample(text []byte, s record.Sample) []byte {
	all := toColumns(s)
	numbers := all[:]
	if s == (record.Sample{Value: s.Value, Instance: s.Instance}) {
		numbers = all[:1]
	}
	text = append(text, "   "...)
	for _, v := range numbers {
		text = strconv.AppendFloat(append(text, ' '), v, 'g', -1, 64)
	}
	return append(text, '\n')
}

// quote leaves plain text plain, and makes a Go string of what would not
// survive as the rest of a line.
func quote(text string) string {
	quoted := strconv.Quote(text)
	if quoted[1:len(quoted)-1] == text && strings.TrimSpace(text) == text {
		return text
	}
	return quoted
}
