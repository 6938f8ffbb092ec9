package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	topRule = "+--------------+--------------+------------------------------+---------------------+-----------------------+"
	rule    = "+--------------+--------------+----------+---------+---------+----------+----------+-----------+-----------+"
)

// table is ucx_perftest's, so that scripts written for it can read ours.
type table struct {
	w                                   io.Writer
	err                                 error
	finalOnly, separators, extra, swept bool

	current   testCase
	rows      int    // of the current case
	heading   string // the last one printed
	libraries []record.Library
}

func (t *table) printf(format string, args ...any) {
	_, err := fmt.Fprintf(t.w, format, args...)
	t.err = cmp.Or(t.err, err)
}

func (t *table) begin(c testCase) { t.current, t.rows = c, 0 }

func (t *table) label() string { return strings.Join(t.current.labels(t.swept), "/") }

// open prints what goes above a case's first row.
func (t *table) open() {
	what, first := "overhead", "Stage"
	if kind, _ := kindOf(t.current.test.Name); kind.Metric == record.Latency && len(t.current.names) == 0 {
		what = "latency"
	}
	if t.finalOnly {
		first = "Test"
	}
	heading := fmt.Sprintf("%s\n"+
		"|              |              |       %8s (usec)        |   bandwidth (MB/s)  |  message rate (msg/s) |\n%s\n"+
		"|    %5s     | # iterations |%5s%%ile | average | overall |  average |  overall |  average  |  overall  |\n%[3]s\n",
		topRule, what, rule, first, rankOf(t.current))
	if heading != t.heading {
		t.heading = heading
		t.printf("%s", heading)
	}
	if label := t.label(); label != "" && !t.finalOnly {
		t.printf("+%s%s\n", label, rule[min(1+len(label), len(rule)-1):])
	}
}

func (t *table) progress(p perf.Progress) {
	if t.finalOnly && !p.Final {
		return
	}
	if t.rows++; t.rows == 1 {
		t.open()
	}
	stage := "[thread 0]"
	if t.finalOnly {
		stage = t.label()
	} else if p.Final {
		stage = "Final:"
	}
	var row strings.Builder
	row.WriteString(stage)
	for i, figure := range columns(p) {
		if t.separators && (i == 0 || i >= 6) {
			figure = thousands(figure)
		}
		ends := []int{28, 39, 49, 59, 71, 82, 94, 106}[i]
		row.WriteString(strings.Repeat(" ", max(ends-row.Len()-len(figure), 1)) + figure)
	}
	if t.extra {
		row.WriteString("  " + p.Driver)
	}
	t.printf("%s\n", row.String())
}

func thousands(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// end prints what the columns have no room for.
func (t *table) end(records []record.Record) error {
	var tail []string
	for _, r := range records {
		suffix, isTail := strings.CutPrefix(r.Metric, record.Latency+"_")
		switch {
		case r.Status == record.Verified:
			t.printf("# %s\n", strings.TrimSpace(r.Row+" verified: "+r.Reason))
		case isTail && t.extra:
			tail = append(tail, suffix+" "+record.FormatValue(r.Value, r.Unit))
		}
		if r.Launch != nil && !t.finalOnly {
			t.nameLibraries(r.Launch.Libraries)
		}
	}
	if len(tail) > 0 {
		t.printf("# latency: %s\n", strings.Join(tail, ", "))
	}
	return t.err
}

func (t *table) nameLibraries(libraries []record.Library) {
	for _, l := range libraries {
		// One says which build it is; -X lists its modules too.
		if !slices.Contains(t.libraries, l) && (t.extra || len(t.libraries) == 0) {
			t.libraries = append(t.libraries, l)
			t.printf("# loaded %s, build id %s\n", strings.TrimSpace(l.Path+" "+l.Version), cmp.Or(l.BuildID, "none"))
		}
	}
}
