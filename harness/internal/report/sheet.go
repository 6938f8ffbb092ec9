package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// sheet gathers lines, and lines up the columns of neighbouring rows.
type sheet struct {
	rows  [][]string
	group string // the heading that the last rows were under
}

func (p *sheet) row(cells ...string) { p.rows = append(p.rows, mapped(cells, words.Printable)) }

func (p *sheet) line(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// under starts a new table when the heading changes.
func (p *sheet) under(heading string, columns ...string) {
	if heading == p.group {
		return
	}
	if p.group != "" {
		p.row()
	}
	p.group = heading
	p.row(heading)
	if len(columns) > 0 {
		p.row(columns...)
	}
}

func (p *sheet) String() string { return strings.Join(aligned(p.rows), "") }

// aligned pads printable cells into columns, and gives a whole line for each row.
func aligned(rows [][]string) []string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n")+"\n")
	}
	return lines
}

// Warnings gives a line for each warning.
func Warnings(warnings []string) string {
	p := new(sheet)
	for _, warning := range warnings {
		p.line("warning: %s", warning)
	}
	return p.String()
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
