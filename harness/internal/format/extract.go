package format

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// An Extract finds a figure in output that no reader knows.
type Extract struct {
	Metric  record.Metric  // in a base unit
	Pattern *regexp.Regexp // its first group is the figure
	Scale   float64        // from the printed unit to the base unit; 0 means 1
}

// groupedDigits matches a number such as 1,234,567.5. A comma in any other
// place may be a decimal point, so it is not guessed at.
var groupedDigits = lazy.Compile(`^[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$`)

// readExtracts makes a record of every match. The user asked for each metric
// by name, so all of them are primary.
func (d *document) readExtracts(text string) error {
	d.out.Format = "extract"
	text = escapes().ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), "")
	for _, e := range d.opt.Extract {
		matches := e.Pattern.FindAllStringSubmatch(text, maxRows+1)
		if len(matches) == 0 {
			failure := d.unfinished(d.lines, "the pattern for "+e.Metric.Name+", `"+e.Pattern.String()+"`, matches nothing in the output")
			failure.NoFigure = !slices.ContainsFunc(d.opt.Extract, func(other Extract) bool { return other.Pattern.MatchString(text) })
			return failure
		}
		for _, m := range matches {
			if err := d.countRow(); err != nil {
				return err
			}
			printed := strings.TrimSpace(m[1])
			if groupedDigits().MatchString(printed) {
				printed = strings.ReplaceAll(printed, ",", "")
			}
			d.addFigure(subject{test: d.out.Format}, e.Metric, figure{e.Metric.Name, printed, cmp.Or(e.Scale, 1)}, true)
		}
	}
	return nil
}
