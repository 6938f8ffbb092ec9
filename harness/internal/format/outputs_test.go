package format

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

// A meaning is what a heading of EXPECTED.tsv stands for. It is written apart
// from the readers' own tables, so that a wrong unit there shows.
type meaning struct {
	metric        string
	scale         float64
	row, instance string
}

const mib = 1024 * 1024

var meanings = map[string]meaning{
	"bandwidth (MB/s) > overall":         {"bandwidth", mib, "", ""},
	"latency (usec) > overall":           {"latency", 1e-6, "", ""},
	"overhead (usec) > overall":          {"latency", 1e-6, "", ""},
	"latency (usec) > typical":           {"latency_p50", 1e-6, "", ""},
	"latency (usec) > 50.0%ile":          {"latency_p50", 1e-6, "", ""},
	"message rate (msg/s) > overall":     {"rate", 1, "", ""},
	"message rate":                       {"rate", 1, "", ""},
	"bandwidth":                          {"bandwidth", mib, "", ""},
	"small > overhead (usec) > overall":  {"latency", 1e-6, "small", ""},
	"large > bandwidth (MB/s) > overall": {"bandwidth", mib, "large", ""},
	"large > overall_bw":                 {"bandwidth", mib, "large", ""},
	"BW average[MB/sec]":                 {"bandwidth", mib, "", ""},
	"BW average[Gb/sec]":                 {"bandwidth", 125e6, "", ""},
	"BW peak[MB/sec]":                    {"bandwidth_peak", mib, "", ""},
	"MsgRate[Mpps]":                      {"rate", 1e6, "", ""},
	"t_typical[usec]":                    {"latency", 1e-6, "", ""},
	"99% percentile[usec]":               {"latency_p99", 1e-6, "", ""},
	"Bandwidth (MB/s)":                   {"bandwidth", 1e6, "", ""},
	"MB/s":                               {"bandwidth", 1e6, "", ""},
	"Messages/s":                         {"rate", 1, "", ""},
	"Avg Latency(us)":                    {"latency", 1e-6, "", ""},
	"Min Latency(us)":                    {"latency_min", 1e-6, "", ""},
	"Max Latency(us)":                    {"latency_max", 1e-6, "", ""},
	"out-of-place > time":                {"latency", 1e-6, "", ""},
	"out-of-place > busbw":               {"bandwidth_bus", 1e9, "", ""},
	"in-place > time":                    {"latency_inplace", 1e-6, "", ""},
	"in-place > algbw":                   {"bandwidth_inplace", 1e9, "", ""},
	"in-place > busbw":                   {"bandwidth_bus_inplace", 1e9, "", ""},
	"t[usec]":                            {"latency", 1e-6, "", ""},
	"t_avg[usec]":                        {"latency", 1e-6, "", ""},
	"Mbytes/sec":                         {"bandwidth", 1e6, "", ""},

	"sb-validation-01 > ib-loopback/IB_write_8388608_Avg_0:0": {"bandwidth", mib, "ib-loopback/ib_write_bw", "sb-validation-01:0:0"},
	"sb-validation-01 > nccl-bw/allreduce_8388608_busbw:0":    {"bandwidth_bus", 1e9, "nccl-bw/allreduce", "sb-validation-01:0"},
	"sb-validation-01 > nccl-bw/allreduce_8388608_time:0":     {"latency", 1e-6, "nccl-bw/allreduce", "sb-validation-01:0"},
	"sb-validation-01 > kernel-launch/event_time:0":           {"latency", 1e-3, "kernel-launch/event_time", "sb-validation-01:0"},
	"sb-validation-03 > mem-bw/h2d_bw:2":                      {"bandwidth", 1e9, "mem-bw/h2d_bw", "sb-validation-03:2"},
}

func readData(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(testenv.Data(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestExpectedValues(t *testing.T) {
	for _, entry := range strings.Split(strings.TrimSpace(readData(t, "EXPECTED.tsv")), "\n")[1:] {
		cells := strings.Split(entry, "\t")
		file, heading, printed := cells[0], cells[2], cells[3]
		size, _ := wholeSize(cells[1])
		out, err := Parse(file, []byte(readData(t, file)), Options{})
		if heading == "failed run" {
			if run := new(RunError); !errors.As(err, &run) || !strings.Contains(run.Cause, printed) {
				t.Errorf("%s: got %v, want a failed run that quotes %q", file, err, printed)
			}
			continue
		}
		m, known := meanings[heading]
		if err != nil || !known || out.Format != filepath.Base(filepath.Dir(file)) {
			t.Errorf("%s: format %q, error %v, heading known: %v", entry, out.Format, err, known)
			continue
		}
		found := slices.DeleteFunc(out.Records, func(r record.Record) bool {
			sized := r.Size == size || out.Format == "ucx_perftest" && !r.Size.Known()
			return r.Metric != m.metric || !sized || m.row != "" && r.Row != m.row || m.instance != "" && r.Instance != m.instance
		})
		want, _ := number(printed)
		want *= m.scale
		if want == 0 && len(found) > 0 || want != 0 && (len(found) != 1 || math.Abs(found[0].Value/want-1) > 1e-13) {
			t.Errorf("%s: got %+v, want %g once, or nothing for 0", entry, found, want)
		}
	}
}

// goodOutputs gives the public outputs of runs that worked, by name.
func goodOutputs(tb testing.TB) map[string]string {
	tb.Helper()
	paths, err := filepath.Glob(testenv.Data(tb, "outputs", "*", "*"))
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no outputs: %v", err)
	}
	outputs := map[string]string{}
	for _, path := range paths {
		if name := strings.TrimPrefix(path, testenv.DataDir()); !strings.Contains(name, "failed") {
			outputs[name] = readData(tb, name)
		}
	}
	return outputs
}

func TestDecorationChangesNothing(t *testing.T) {
	forms := []string{
		"%s\r\n", "\x1b[1;32m%s\x1b[0m\n", "%s\n\n", "\x1b[8mha:////4ABCdef==\x1b[0m%s\n",
		"[2026-01-02T03:04:05.678Z] %s\n", "03:04:05 %s\n", "03:04:05  %s\n", "00:00:01.234 %s\n", "[03:04:05] %s\n",
		"2026-01-02 03:04:05 %s\n", "[2026-01-02 03:04:05] %s\n", "2026-01-02T03:04:05.1234567Z %s\n", "2026-01-02T03:04:05+0100  %s\n",
		"2026-01-02T03:04:05.123456Z 01O %s\n", "Jan  2 03:04:05 %s\n", "3:04:05 PM %s\n",
		"[1,0]<stdout>:%s\n", "[prterun-h-77@1,0]<stdout>: %s\n", "Fri Jan  2 03:04:05 2026<stdout>:%s\n", "[0] %s\n", " 0: %s\n",
		"bench-1  | %s\n", "bench-1  | 2026-01-02T03:04:05.123456789Z %s\n", "[pod/bench-0/main] %s\n", "[   12.345678] %s\n",
		"[2026-01-02T03:04:05.678Z] [perf] 12: %s\r\n", "x1000c0s0b0n0 0: %s\n", "bench\tRun it\t2026-01-02T03:04:05.1234567Z %s\n",
		"2026-01-02T03:04:05.123456789Z stdout F %s\n", "2026-01-02 03:04:05,123 - INFO - %s\n", "Jan  2 03:04:05 node01 job.sh[77]: %s\n",
		"%s\n[1798198721.568150] [h:1:0] parser.c:9 UCX  WARN  failed to set 3 variables\n",
		"%s\nsrun: error: ioctl(TIOCGWINSZ): Inappropriate ioctl for device\n",
		"%s\n2 more processes have sent help message help-mpi-btl.txt\n+ echo done\n",
	}
	for _, fixture := range fixtures(t) {
		name, text := fixture.name, fixture.log
		plain, err := Parse(name, []byte(text), Options{})
		if err != nil {
			t.Fatal(err)
		}
		checkInvariants(t, plain)
		variants := map[string]string{"BOM": "\ufeff" + text, "pasted from a web page": strings.ReplaceAll(text, " ", "\u00a0"), "no last newline": strings.TrimRight(text, "\n")}
		for _, form := range forms {
			var b strings.Builder
			for l := range strings.Lines(text) {
				fmt.Fprintf(&b, form, strings.TrimSuffix(l, "\n"))
			}
			variants[form] = b.String()
		}
		if out, err := Parse(name, []byte(prefixed("node01: ", text)), Options{}); err != nil || len(out.Records) != len(plain.Records) ||
			!strings.HasPrefix(out.Records[0].Instance, "node01") {
			t.Errorf("%s under pdsh: got %s, error %v", name, describe(out.Records), err)
		}
		for form, variant := range variants {
			if out, err := Parse(name, []byte(variant), Options{}); err != nil || !slices.Equal(out.Records, plain.Records) {
				t.Errorf("%s as %q: %d records for %d, error %v", name, form, len(out.Records), len(plain.Records), err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, fixture := range fixtures(f) {
		f.Add(fixture.log)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if out, err := Parse("out", []byte(text), Options{Command: strings.Fields(text[:min(len(text), 40)])}); err == nil {
			checkInvariants(t, out)
		}
	})
}
