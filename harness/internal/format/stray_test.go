package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Rows of several kinds, of which one could go missing while the others hide it.
var moreRows = []fixture{
	{name: "ucx batch", log: "| | | overhead (usec) | bandwidth (MB/s) | message rate (msg/s) |\n" +
		"| Test | # iterations | 50.0%ile | average | overall | average | overall | average | overall |\n" +
		"a_lat 1000 0.000 9.000 2.000 9.00 4.00 9 500000\nb_lat 1000 0.000 9.000 3.000 9.00 4.00 9 500000\n"},
	{name: "ucx batch csv", log: "f,iterations,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n" +
		"a_lat,1000,0.500,0.500,122.07,100.00,2000000,2000000\nb_lat,1000,0.500,0.600,122.07,100.00,2000000,2000000\n"},
	{name: "perftest sweep", log: "#bytes #iterations BW average[MB/sec] MsgRate[Mpps]\n64 9 1.00 0.500000\n128 9 2.00 0.500000\n"},
	{name: "osu barriers", log: "# OSU MPI Barrier Latency Test v7.4\n# Avg Latency(us)\n12.50\n# Avg Latency(us)\n13.50\n"},
	{name: "imb sweep", log: "# Benchmarking PingPong\n# #processes = 2\n#bytes #repetitions t[usec] Mbytes/sec\n1 9 1.00 1.00\n2 9 1.25 1.60\n4 time-out.; Time limit\n"},
	{name: "nccl sweep", log: "# size count type redop root time algbw busbw #wrong\n8 2 float sum -1 10.00 0.00 0.00 0\n" +
		"16 4 float sum -1 11.00 0.00 0.00 0\n# Out of bounds values : 0 OK\n"},
	{name: "go with prints", log: "pkg: x/a\nBenchmarkA-4 \tready\n    1000\t   12.5 ns/op\nBenchmarkB-4 \t    1000\t   7.00 hits\nPASS\n"},
	{name: "fabtests -m", log: "- { xfer_size: 64, iterations: 9, MB/sec: 32.00, usec/xfer: 2.00 }\n- { xfer_size: 128, iterations: 9, MB/sec: 32.00, usec/xfer: 4.00 }\n"},
	{name: "ucc sweep", log: "Collective:  Bcast\nCount Size Time, us\navg min max\n1 4 2.00 1.00 3.00\n2 8 2.50 1.00 3.00\n"},
	{name: "nixl sweep", log: "Block Size (B)  Batch Size  B/W (GB/Sec)  Avg Lat. (us)\n4096 1 2.048000 2.000000\n8192 1 4.096000 2.000000\n"},
	{name: "two records", log: `{"test":"a","metric":"latency","value":1}` + "\n" + `{"test":"b","metric":"latency","value":2}` + "\n"},
	{name: "two nodes", log: `{"node": "n1", "mem-bw/h2d_bw": 2}` + "\n" + `{"node": "n2", "mem-bw/h2d_bw": 3}` + "\n"},
}

// figuresOf lists what a log measured. A row that its user names, as a batch line, may
// begin with any text, so its name is left out.
func figuresOf(records []record.Record) (figures []string) {
	for _, r := range records {
		if r.Test == "ucx_perftest" || r.Test == "fabtests" {
			r.Row = ""
		}
		figures = append(figures, fmt.Sprint(r.Row, r.Size, r.Metric, r.Value, r.Status))
	}
	return figures
}

// rowsOf finds the lines that hold figures: the log reads otherwise if their digits change.
func rowsOf(lines []string, whole []string) (rows []int) {
	for i, text := range lines {
		changed := slices.Clone(lines)
		changed[i] = strings.NewReplacer("1", "3", "2", "3", "4", "3", "5", "3", "7", "3", "6", "3", "9", "3").Replace(text)
		if out, err := Parse("out", []byte(strings.Join(changed, "")), Options{}); err == nil && !slices.Equal(figuresOf(out.Records), whole) &&
			!strings.Contains(text, "#") {
			rows = append(rows, i)
		}
	}
	return rows
}

// A program that prints no newline puts its text before the next row. That row is still
// read, or else the user is told.
func TestStrayTextNeverLosesARowInSilence(t *testing.T) {
	type log struct {
		fixture
		lines, whole []string
		rows         []int
	}
	var logs []log
	untested := Readers()
	for _, f := range slices.Concat(fixtures(t), moreRows) {
		out, err := Parse(f.name, []byte(f.log), Options{})
		l := log{fixture: f, lines: slices.Collect(strings.Lines(f.log)), whole: figuresOf(out.Records)}
		if l.rows = rowsOf(l.lines, l.whole); err != nil || out.Warnings != nil || l.rows == nil {
			t.Fatalf("%s: rows %v, warnings %q, error %v", f.name, l.rows, out.Warnings, err)
		}
		logs, untested = append(logs, l), slices.DeleteFunc(untested, func(name string) bool { return name == out.Format })
	}
	if len(untested) > 0 {
		t.Errorf("no log for %q", untested)
	}
	check := func(fail func(string, ...any), l log, row int, stray string) {
		lines := slices.Clone(l.lines)
		lines[row] = stray + lines[row]
		out, err := Parse(l.name, []byte(strings.Join(lines, "")), Options{})
		told := err != nil || slices.ContainsFunc(out.Warnings, func(w string) bool { return !strings.Contains(w, "was read") })
		if !told && !slices.Equal(figuresOf(out.Records), l.whole) {
			fail("%s: %q gives, in silence:\n%s", l.name, lines[row], describe(out.Records))
		}
	}
	for _, l := range logs {
		for _, row := range l.rows {
			for _, stray := range []string{
				"listening...", "ready ", "waiting for peer: ", "rank 3 is up\t", "port=13337 ", "[h:77] done.", ".", "#7 is up. ", "Benchmark starts. ", "Benchmarking...", "a_test.go:4: ",
				"note\n", "pkg: libucx0\n", "Connecting to host db, port 5432\n", `{"event":"tick","node":"a/b","metric":1}` + "\n",
			} {
				check(t.Errorf, l, row, stray)
			}
		}
	}
	if t.Failed() {
		return
	}
	// Digits that run into a row's first number cannot be told from it, and a line that
	// begins as a quotation or a comment does is one.
	text := rapid.StringMatching(`[!$-*,.:-z|~-][ -~]{0,30}[a-zA-Z:,)\]!= \t]`)
	rapid.Check(t, func(t *rapid.T) {
		stray := text.Draw(t, "stray")
		for _, l := range logs {
			check(t.Fatalf, l, rapid.SampledFrom(l.rows).Draw(t, "row"), stray)
		}
	})
}
