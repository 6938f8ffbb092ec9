package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// operatorFiles are written only by a fabric check.
var operatorFiles = []file{
	{"drain.txt", "", writeDrainList},
	{"fabric.prom", "", writePrometheus},
}

func fabricFiles(run *View) []file {
	if run.Fabric == nil {
		return heatMapFiles(run)
	}
	return append(heatMapFiles(run), operatorFiles...)
}

// writeDrainList gives a host and its reason on each line, for a shell's read.
func writeDrainList(w io.Writer, run *View) error {
	const longest = 200 // sinfo shows a reason in a column
	for _, bad := range run.Fabric.Drain {
		if _, err := fmt.Fprintf(w, "%s wiregauge: %.*s\n", words.Printable(bad.Host), longest, words.Printable(bad.Reason)); err != nil {
			return err
		}
	}
	return nil
}

// gauges collects samples by metric, since Prometheus wants each metric's together.
type gauges struct {
	names   []string
	samples map[string][]string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// add takes labels as a name and its value by turns.
func (g *gauges) add(name, help string, value float64, labels ...string) {
	if name = "wiregauge_fabric_" + name; g.samples[name] == nil {
		g.names, g.samples[name] = append(g.names, name), []string{"# HELP " + name + " " + help, "# TYPE " + name + " gauge"}
	}
	var pairs []string
	for label := range slices.Chunk(labels, 2) {
		pairs = append(pairs, label[0]+`="`+labelEscapes.Replace(words.Printable(label[1]))+`"`)
	}
	series := name
	if len(pairs) > 0 {
		series += "{" + strings.Join(pairs, ",") + "}"
	}
	g.samples[name] = append(g.samples[name], fmt.Sprintf("%s %v", series, value))
}

var prometheusNames = map[string]string{record.Bandwidth: "bandwidth_bytes_per_second", record.Latency: "latency_seconds"}

// writePrometheus gives the text that node_exporter's textfile collector reads.
// A case's instance is called part, since Prometheus sets that label itself.
func writePrometheus(w io.Writer, run *View) error {
	g := gauges{samples: make(map[string][]string)}
	g.add("start_time_seconds", "When the check began.", float64(run.Started.Unix()))
	g.add("exit_code", "0 is healthy, 1 slow or corrupt, and 3 not measured.", float64(run.exit))
	g.add("bad_hosts", "How many hosts failed the check.", float64(len(run.Fabric.Drain)))
	for _, c := range run.Cases {
		g.add("verdict", "1 for the verdict of the fleet, a host, a link or a switch.", 1, "test", c.ID, "part", c.Instance, "verdict", string(c.Verdict))
		if name := prometheusNames[c.Metric]; name != "" && c.Value > 0 {
			g.add(name, "The figure that was judged.", c.Value, "test", c.ID, "part", c.Instance)
		}
	}
	for _, p := range run.Fabric.Ports {
		at := []string{"test", p.ID, "host", p.Host, "adapter", p.Adapter}
		for i, value := range []float64{p.Sends, p.Receives} {
			if value > 0 {
				g.add("port_"+prometheusNames[p.Metric], "The median of an adapter's flows.", value, append(at, "direction", []string{"send", "receive"}[i])...)
			}
		}
		if p.LinkRate > 0 {
			g.add("port_link_rate_bytes_per_second", "What an adapter's link trained at.", p.LinkRate, at...)
		}
		for _, counter := range slices.Sorted(maps.Keys(p.Errors)) {
			g.add("port_errors", "By how much an error counter rose during the test.", float64(p.Errors[counter]), append(at, "counter", counter)...)
		}
	}
	for _, name := range g.names {
		if _, err := fmt.Fprintln(w, strings.Join(g.samples[name], "\n")); err != nil {
			return err
		}
	}
	return nil
}
