package format

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// A ucxLayout is what a header says about the rows under it.
type ucxLayout struct {
	columns  []column // from the iteration count on
	csv      bool
	names    int    // of a CSV's leading columns, one for each batch file
	stage    string // a table's first heading: "Stage", "Test" with -f, or none in old versions
	timeName string // "latency" or "overhead"
}

func tableCells(text string) []string {
	cells := strings.Split(strings.Trim(text, "|"), "|")
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

// ucxTableLayout pairs the nth "overall" with the nth group of the upper line.
func ucxTableLayout(groupLine, header string) *ucxLayout {
	layout := &ucxLayout{}
	var groups []unit
	var timeScale float64
	for _, cell := range tableCells(groupLine) {
		if m := headingUnit().FindStringSubmatch(cell); m != nil {
			u, _ := lookupUnit(m[2], binaryMB)
			groups = append(groups, u)
			if u.family == record.Latency {
				layout.timeName, timeScale = m[1], u.scale
			}
		}
	}
	for _, cell := range tableCells(header) {
		c := column{name: cell}
		switch {
		case cell == "Stage" || cell == "Test":
			layout.stage = cell
			continue
		case cell == "overall" && len(groups) > 0:
			c.metric, c.scale, groups = groups[0].family, groups[0].scale, groups[1:]
		case cell == "typical":
			c.metric, c.scale = "latency_p50", timeScale
		case percentile().MatchString(cell):
			c.metric, c.scale = "latency_"+suffixFor(cell), timeScale
		}
		layout.columns = append(layout.columns, c)
	}
	return layout
}

var ucxCSVColumns = map[string]column{
	"overall_lat": {metric: record.Latency, scale: 1e-6},
	"overall_bw":  {metric: record.Bandwidth, scale: float64(binaryMB)},
	"overall_mr":  {metric: record.Rate, scale: 1},
	"typical_lat": {metric: "latency_p50", scale: 1e-6},
}

func ucxCSVLayout(header string) *ucxLayout {
	headings := csvCells(header)
	layout := &ucxLayout{csv: true}
	layout.names = max(0, slices.IndexFunc(headings, func(h string) bool {
		return h == "iterations" || strings.HasPrefix(h, "avg_") || ucxCSVColumns[h].metric != "" || percentile().MatchString(h)
	}))
	for _, heading := range headings[layout.names:] {
		c := ucxCSVColumns[heading]
		if percentile().MatchString(heading) {
			c = column{metric: "latency_" + suffixFor(heading), scale: 1e-6}
		}
		layout.columns = append(layout.columns, c)
	}
	return layout
}

func csvCells(text string) []string {
	cells := strings.Split(text, ",")
	for i := range cells {
		cells[i] = strings.Trim(cells[i], `" `)
	}
	return cells
}

// split parts a line into its label and the numbers that follow.
func (l *ucxLayout) split(text string) (label string, numbers []string) {
	var cells []string
	if l.csv {
		if cells = csvCells(text); len(cells) <= l.names {
			return "", nil
		}
		label, cells = strings.Join(cells[:l.names], "/"), cells[l.names:]
	} else {
		cells = strings.Fields(text[max(0, strings.Index(text, "Final:")):])
		if !isNumber(strings.ReplaceAll(cells[0], ",", "")) {
			label, cells = cells[0], cells[1:]
		}
	}
	for _, cell := range cells {
		cell = strings.ReplaceAll(cell, ",", "") // -N groups the digits
		if !isNumber(cell) {
			break // -X adds words
		}
		numbers = append(numbers, cell)
	}
	// With -f, a batch line may be named by a number.
	if label == "" && l.stage == "Test" && len(numbers) > 1 &&
		(len(numbers) == len(l.columns)+1 || isUCXThreadTotal(numbers[1:])) {
		return numbers[0], numbers[1:]
	}
	return label, numbers
}

// ucxThreadTotal is the short final row of a test with several threads, which
// has no header of its own.
var ucxThreadTotal = []column{{}, ucxCSVColumns["overall_lat"], ucxCSVColumns["overall_bw"], ucxCSVColumns["overall_mr"]}

// isUCXThreadTotal tells that row from the start of a full one by its decimals.
func isUCXThreadTotal(numbers []string) bool {
	return len(numbers) == len(ucxThreadTotal) && decimals(numbers[2]) != 3 && decimals(numbers[3]) == 0
}
