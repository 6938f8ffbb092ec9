package cli

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

// countsOutput prints the cases of --count in a table or CSV of their own, since
// ucx_perftest's has no columns for them. It hands the others on.
type countsOutput struct {
	output
	w       io.Writer
	csv     bool
	current testCase
	headed  bool // the last line printed was one of counts
}

func (o *countsOutput) begin(c testCase) {
	o.current = c
	o.headed = o.headed && c.test.Count
	o.output.begin(c)
}

func (o *countsOutput) end(records []record.Record) error {
	var err error
	if o.current.test.Count && records[0].Status == record.Measured {
		if !o.headed {
			o.headed = true
			err = o.row("for each message", catalog.Counts())
		}
		var figures []string
		for _, r := range records {
			figures = append(figures, o.figure(r.Value))
		}
		err = cmp.Or(err, o.row(o.current.title(), figures))
	}
	return cmp.Or(err, o.output.end(records))
}

func (o *countsOutput) figure(value float64) string {
	if o.csv {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

func (o *countsOutput) row(label string, cells []string) error {
	if o.csv {
		return csv.NewWriter(o.w).WriteAll([][]string{append([]string{label}, cells...)})
	}
	line := fmt.Sprintf("%-24s", label)
	for _, cell := range cells {
		line += fmt.Sprintf(" %13s", cell)
	}
	_, err := fmt.Fprintln(o.w, line)
	return err
}
