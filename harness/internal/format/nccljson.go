package format

import (
	"cmp"
	"encoding/json"
	"path"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// ncclReport is the file that -J writes. A number that is NaN, and every
// boolean, is written as a string.
type ncclReport struct {
	Args   []string
	Config struct {
		Graph, NGPUs int
		Aggregated   int `json:"aggregated_iterations"`
		Devices      []struct {
			Group    int
			Hostname string
		}
	}
	Results []struct {
		Size              int64
		Type, Redop, Root string
		OutOfPlace        map[string]json.RawMessage `json:"out_of_place"`
		InPlace           map[string]json.RawMessage `json:"in_place"`
	}
	Bounds  *struct{ Count int }           `json:"out_of_bounds"`
	Average struct{ Okay json.RawMessage } `json:"average_bus_bandwidth"`
	Errors  []string
}

// ncclKeys gives the column of the text table that each key stands for.
var ncclKeys = []struct {
	key string
	column
}{
	{"time", column{"time", record.Latency, 1e-6}}, {"cpu_time", column{"cputime", record.Latency, 1e-6}},
	{"alg_bw", column{"algbw", record.Bandwidth, 1e9}}, {"bus_bw", column{"busbw", "bandwidth_bus", 1e9}},
	{"nwrong", column{name: "#wrong"}},
}

func (n *ncclReader) readJSON() error {
	return eachJSON(n.document, n.run, "nccl-tests' JSON", func(l line, report ncclReport) error {
		if len(report.Args) > 0 {
			n.test = cmp.Or(ncclProgram().FindString(path.Base(report.Args[0])), n.test)
		}
		if c := report.Config; c.NGPUs > 1 {
			n.variant = n.variant.with("gpus", strconv.Itoa(c.NGPUs))
		}
		if c := report.Config; c.Graph > 0 {
			n.variant = n.variant.with("graph", strconv.Itoa(c.Graph))
		}
		if c := report.Config; c.Aggregated > 1 {
			n.variant = n.variant.with("aggregated", strconv.Itoa(c.Aggregated))
		}
		for _, device := range report.Config.Devices {
			n.hosts, n.groups = append(n.hosts, device.Hostname), max(n.groups, device.Group+1)
		}
		n.describe()
		for _, result := range report.Results {
			r := row{
				columns: []column{{name: "type"}, {name: "redop"}, {name: "root"}},
				cells:   []string{result.Type, result.Redop, strings.TrimSpace(result.Root)},
			}
			r.addNCCL(result.OutOfPlace, "")
			r.addNCCL(result.InPlace, "_inplace")
			n.addCells(record.Bytes(max(0, result.Size)), r)
		}
		last := strings.Join(report.Errors, " ")
		switch {
		case report.Bounds == nil:
			return n.runError(l, "the run ended before its count of wrong values; its last error was "+quote(last))
		case strings.Contains(string(report.Average.Okay), "false"):
			return n.runError(l, "the run failed its own check of the average bus bandwidth")
		case strings.TrimSpace(last) != "":
			n.warn("the run finished, and NCCL's last warning was %s", quote(last))
		}
		n.outOfBounds(strconv.Itoa(report.Bounds.Count))
		return nil
	})
}

func (r *row) addNCCL(values map[string]json.RawMessage, suffix string) {
	for _, k := range ncclKeys {
		if value, ok := values[k.key]; ok {
			if k.metric != "" {
				k.metric += suffix
			}
			text := strings.Trim(string(value), `"`)
			if v, ok := number(text); ok && k.metric != "" {
				text = unrounded("", v, 1).text
			}
			r.columns, r.cells = append(r.columns, k.column), append(r.cells, text)
		}
	}
}
