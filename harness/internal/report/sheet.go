package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// sheet gathers lines, and lines up the columns of neighbouring rows.
type sheet struct {
	text  strings.Builder
	table *tabwriter.Writer
	group string // the heading that the last rows were under
}

func newSheet() *sheet {
	p := new(sheet)
	p.table = tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	return p
}

func (p *sheet) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = words.Printable(cell)
	}
	fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}

func (p *sheet) line(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// under starts a new table when the heading changes.
func (p *sheet) under(classHeading string, columns ...string) {
	if classHeading == p.group {
		return
	}
	if p.group != "" {
		p.row()
	}
	p.group = classHeading
	p.row(classHeading)
	if len(columns) > 0 {
		p.row(columns...)
	}
}

func (p *sheet) String() string {
	p.table.Flush()
	var trimmed strings.Builder
	for line := range strings.Lines(p.text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// Warnings gives a line for each warning.
func Warnings(warnings []string) string {
	p := newSheet()
	for _, warning := range warnings {
		p.line("warning: %s", warning)
	}
	return p.String()
}

// ChangeText words a fraction that is positive when worse.
func ChangeText(fraction float64) string {
	size := words.Percent(fraction)
	switch {
	case math.IsInf(fraction, 1):
		return "worse, up from zero"
	case math.IsInf(fraction, -1):
		return "better, up from zero"
	case math.Abs(fraction) < 0.0005:
		return "same"
	case fraction > 0:
		return size + " worse"
	}
	return size + " better"
}

func minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }

func commitText(id string) string { return cmp.Or(words.ShortID(id), "-") }

func versionText(e *baselines.Entry) string { return strconv.FormatInt(e.Version, 10) }

func classHeading(class, branch string) string {
	if branch == "" {
		return "class " + class + ", any branch"
	}
	return "class " + class + ", branch " + branch
}
