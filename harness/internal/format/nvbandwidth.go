package format

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	nvTitle  = lazy.Compile(`^Running (\w*(?:_memcpy\w*|_(?:ce|sm))|device_local_copy)\.$`)
	nvMatrix = lazy.Compile(`(?:GPU\(column\)|All Gpus|^Bisect benchmarking).*\((GB/s|ns)\)$|^Bisect benchmarking`)
	nvPart   = lazy.Compile(`\) ((?:Read|Write)\d) bandwidth`)
)

const nvWaived = "nvbandwidth waived it: this machine cannot run it"

func nvbandwidthStage(text string) stage {
	switch {
	case strings.HasPrefix(text, "nvbandwidth Version: "):
		return banner
	case strings.HasPrefix(strings.TrimLeft(text, "{ "), `"nvbandwidth"`):
		return report
	case strings.HasPrefix(text, "Running ") && nvTitle().MatchString(text):
		return title
	case strings.Contains(text, "GPU(column)"):
		return anywhere
	}
	return unknown
}

func isNvbandwidthJSON(object string) bool {
	return hasKeys("nvbandwidth", "testcases")(object) || hasKeys("nvbandwidth", "error")(object)
}

// An nvCell is one figure of a matrix, under the line that describes the matrix.
type nvCell struct{ description, row, column, text string }

func (d *document) addNVCell(test string, c nvCell) error {
	if c.text == "N/A" {
		return nil
	}
	s := subject{test: cmp.Or(test, "nvbandwidth"), instance: "gpu" + c.column}
	if strings.Contains(c.description, "GPU(row)") || c.row != "0" {
		s.instance = "gpu" + c.row + "-gpu" + c.column
	}
	if m := nvPart().FindStringSubmatch(c.description); m != nil {
		s.row = strings.ToLower(m[1])
	}
	f := figure{record.Bandwidth, c.text, 1e9}
	if strings.HasSuffix(c.description, "(ns)") {
		f = figure{record.Latency, c.text, 1e-9}
	}
	d.add(s, f.metric, []figure{f})
	return d.countRow()
}

func readNvbandwidth(d *document, r run) error {
	if strings.Contains(r.first.text, `"nvbandwidth"`) {
		return readNvbandwidthJSON(d, r)
	}
	var (
		test, description string
		columns           []string
		waived            bool
	)
	for _, l := range r.lines {
		cells := strings.Fields(l.text)
		switch m := nvTitle().FindStringSubmatch(l.text); {
		case m != nil:
			test = m[1]
		case strings.HasPrefix(l.text, "nvbandwidth Version: "):
			d.out.Version = cells[2]
		case strings.HasPrefix(l.text, "Waived:"):
			waived = true // the text does not say which test
		case strings.Contains(l.text, "Invalid value when checking the pattern"):
			d.flag(subject{test: test}, record.Faults, record.Corrupt, quote(l.text))
			return nil
		case strings.HasPrefix(l.text, "ERROR") || strings.Contains(l.text, " in expression "):
			return d.failed(l)
		case nvMatrix().MatchString(l.text):
			description, columns = l.text, nil
		case description == "":
		case cells[0] == "SUM":
			description = ""
		case columns == nil:
			// Only the test of bisection names its column.
			if cells[0] == "0" || strings.HasPrefix(description, "Bisect") {
				columns = cells
			}
		case len(cells) == 1 || !isCell(cells[1]) || len(cells) > len(columns)+1 || !isNumber(cells[0]) && !strings.HasPrefix(description, "Bisect"):
			d.dropIfRow(&table{columns: make([]column, len(columns)+1)}, l)
		case len(cells) != len(columns)+1 || l.open && cells[len(columns)] != "N/A" && decimals(cells[len(columns)]) < 2:
			return d.cutOff(l)
		default:
			for i, column := range columns {
				if err := d.addNVCell(test, nvCell{description, cells[0], column, cells[i+1]}); err != nil {
					return err
				}
			}
		}
	}
	if waived && test == "" && d.gaveNothing() {
		d.flag(subject{test: "nvbandwidth"}, record.Bandwidth, record.Skipped, nvWaived)
	}
	return d.needResult(r)
}

type nvReport struct {
	Nvbandwidth struct {
		Version, Error string
		Testcases      []struct {
			Name, Status, Error string
			Description         string     `json:"bandwidth_description"`
			Matrix              [][]string `json:"bandwidth_matrix"`
		}
	}
}

func readNvbandwidthJSON(d *document, r run) error {
	return eachJSON(d, r, "nvbandwidth's JSON", func(l line, report nvReport) (err error) {
		if d.out.Version = report.Nvbandwidth.Version; report.Nvbandwidth.Error != "" {
			return d.runError(l, "the run failed: "+quote(report.Nvbandwidth.Error))
		}
		for _, t := range report.Nvbandwidth.Testcases {
			if t.Status == "Waived" {
				d.flag(subject{test: t.Name}, record.Bandwidth, record.Skipped, nvWaived)
			} else if t.Status != "Passed" {
				return d.runError(l, t.Name+" failed: "+quote(cmp.Or(t.Error, t.Status)))
			}
			// A test of both directions appends three matrices, and describes only
			// the last, which is their total.
			if n := len(t.Matrix); strings.Contains(t.Description, "Total") && n%3 == 0 {
				t.Matrix = t.Matrix[2*n/3:]
			}
			for row, cells := range t.Matrix {
				for column, text := range cells {
					if v, ok := number(text); ok {
						text = unrounded("", v, 1).text
					}
					err = cmp.Or(err, d.addNVCell(t.Name, nvCell{t.Description, strconv.Itoa(row), strconv.Itoa(column), text}))
				}
			}
		}
		return err
	})
}
