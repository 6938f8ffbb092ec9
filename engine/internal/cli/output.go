package cli

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

// output prints a run in one format.
type output interface {
	begin(testCase)
	progress(perf.Progress)
	end([]record.Record) error
}

func (c *command) newOutput(cases []testCase) output {
	if c.json {
		return jsonOutput{c.stdout}
	}
	return &countsOutput{output: c.timesOutput(cases), w: c.stdout, csv: c.csv}
}

func (c *command) timesOutput(cases []testCase) output {
	swept := slices.ContainsFunc(cases, func(c testCase) bool { return len(c.sizes) > 0 })
	if c.csv {
		o := &csvOutput{w: csv.NewWriter(c.stdout), finalOnly: c.finalOnly, swept: swept}
		for _, path := range c.batchFiles {
			o.header = append(o.header, filepath.Base(path))
		}
		if len(c.caseLines) > 0 {
			o.header = append(o.header, "case")
		}
		if swept {
			o.header = append(o.header, "size")
		}
		return o
	}
	return &table{w: c.stdout, finalOnly: c.finalOnly, separators: c.separators, extra: c.extra, swept: swept}
}

type jsonOutput struct{ w io.Writer }

func (jsonOutput) begin(testCase)         {}
func (jsonOutput) progress(perf.Progress) {}

func (o jsonOutput) end(records []record.Record) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	_, err := lines.WriteTo(o.w)
	return err
}

// columns gives a row's figures in ucx_perftest's order and units: microseconds,
// and a MB of 2^20 bytes.
func columns(p perf.Progress) []string {
	const microsecond, megabyte = 1e-6, 1 << 20
	fixed := func(v float64, decimals int) string { return strconv.FormatFloat(v, 'f', decimals, 64) }
	micro := func(seconds float64) string {
		if seconds < 0.01*microsecond { // three decimals would leave one digit, or none
			return fixed(seconds/microsecond, 5)
		}
		return fixed(seconds/microsecond, 3)
	}
	return []string{
		strconv.FormatInt(p.Iterations, 10),
		micro(p.Percentile), micro(p.Recent.Latency), micro(p.Overall.Latency),
		fixed(p.Recent.Bandwidth/megabyte, 2), fixed(p.Overall.Bandwidth/megabyte, 2),
		fixed(p.Recent.Rate, 0), fixed(p.Overall.Rate, 0),
	}
}

func rankOf(c testCase) string { return fmt.Sprintf("%.1f", cmp.Or(c.test.Percentile, 50)) }

type csvOutput struct {
	w                *csv.Writer
	finalOnly, swept bool
	header           []string // of the columns that name a case
	started          bool
	current          testCase
}

func (o *csvOutput) begin(c testCase) { o.current = c }

func (o *csvOutput) progress(p perf.Progress) {
	if o.finalOnly && !p.Final {
		return
	}
	// The writer keeps its first error for end.
	if !o.started {
		o.started = true
		_ = o.w.Write(append(o.header, "iterations", rankOf(o.current)+"_percentile_lat",
			"avg_lat", "overall_lat", "avg_bw", "overall_bw", "avg_mr", "overall_mr"))
	}
	_ = o.w.Write(slices.Concat(o.current.labels(o.swept), columns(p)))
	o.w.Flush()
}

func (o *csvOutput) end([]record.Record) error { return o.w.Error() }
