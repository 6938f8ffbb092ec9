package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// hyperfineStage knows the file of --export-json. Other programs' JSON has
// "results" too, so it goes by the first figures.
func hyperfineStage(text string) stage {
	if strings.HasPrefix(text, `"stddev":`) || strings.HasPrefix(text, "{") && strings.Contains(text, `"command":`) && strings.Contains(text, `"stddev":`) {
		return anywhere
	}
	return unknown
}

type hyperfineReport struct {
	Results []struct {
		Command            string
		Mean, User, System float64
		Times              []float64
		ExitCodes          []*int `json:"exit_codes"` // null for a signal
		Parameters         map[string]string
	}
}

// readHyperfine makes each timed run a sample, since each is a launch.
func readHyperfine(d *document, r run) error {
	return eachJSON(d, r, "hyperfine's JSON", func(l line, report hyperfineReport) error {
		for _, result := range report.Results {
			d.beginWithin(l) // two commands may have one name
			s := subject{test: "hyperfine", row: result.Command}
			for _, name := range slices.Sorted(maps.Keys(result.Parameters)) {
				s.variant = s.variant.with(name, result.Parameters[name])
			}
			if i := slices.IndexFunc(result.ExitCodes, func(code *int) bool { return code == nil || *code != 0 }); i >= 0 {
				d.flag(s, record.Latency, record.Invalid, fmt.Sprintf("the command failed in run %d", i+1))
				continue
			}
			if len(result.Times) == 0 {
				result.Times = []float64{result.Mean}
			}
			for _, seconds := range result.Times {
				if err := d.countRow(); err != nil {
					return err
				}
				d.add(s, record.Latency, []figure{unrounded(record.Latency, seconds, 1)})
			}
			for i, seconds := range []float64{result.User, result.System} {
				m := record.NewMetric([]string{"user_time", "system_time"}[i], record.Seconds, record.Lower)
				d.addFigure(s, m, unrounded(m.Name, seconds, 1), false)
			}
		}
		return nil
	})
}
