package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The runs here are made up; none is a measurement.

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func launches(around float64, n int, seed uint64) []record.Sample {
	random := rand.New(rand.NewPCG(seed, 1))
	samples := make([]record.Sample, n)
	for i := range samples {
		samples[i] = record.Sample{Value: around * math.Exp(0.02*random.NormFloat64()), At: float64(i)}
	}
	return samples
}

func bare(test string, size int64, metric string, verdict result.Verdict, reason string) result.Case {
	return result.Case{
		Subject:  result.Subject{Key: result.Key{ID: record.CaseID(test, "", record.Bytes(size)), Metric: metric}, Test: test, Size: record.Bytes(size), Unit: record.UnitOf(metric)},
		Decision: result.Decision{Verdict: verdict},
		Figures:  result.Figures{Compared: result.ByLimits, Threshold: 0.05},
		Reason:   reason,
		Seconds:  1.23456,
	}
}

func paired(test string, size int64, metric string, verdict result.Verdict, reference, change float64) result.Case {
	c := bare(test, size, metric, verdict, "")
	c.Compared, c.Reference, c.Value = result.ByPairs, reference, reference*(1+change)
	if c.Kind().Higher() {
		c.Value = reference * (1 - change)
	}
	c.Change, c.Detectable = &change, new(0.042)
	c.Interval = &result.Interval{Low: change - 0.02, High: change + 0.03}
	c.ReferenceSamples, c.Samples = launches(c.Reference, 24, 1), launches(c.Value, 24, 2)
	c.Again = fmt.Sprintf("wiregauge check --filter '^%s$' --base /opt/ucx-main --candidate ./install", c.ID)
	if verdict == result.Regression {
		c.Reason, c.Evidence = "slower than the base build", []string{"confirmed on 12 pairs"}
		c.Routine = []string{c.Reason, c.Evidence[0]}
	}
	return c
}

// sweep gives a bandwidth test from 1 KiB up, with a size for each change.
func sweep(test string, changes ...float64) []result.Case {
	var list []result.Case
	for i, change := range changes {
		size, verdict := int64(1024)<<i, result.Pass
		if change >= 0.05 {
			verdict = result.Regression
		}
		list = append(list, paired(test, size, record.Bandwidth, verdict, 14e9*float64(size)/float64(size+8192), change))
	}
	return list
}

func newRun(list ...result.Case) *result.Run {
	return &result.Run{
		Schema: result.Schema, Version: "1.0.0", Started: noon, Seconds: 41.23456, Suite: "perf.yaml",
		Machine: result.Machine{
			Class: "intel-sandybridge-e5-2670-2s", Microarch: "sandybridge", Model: "Xeon E5-2670", Sockets: 2,
			Host: "agent7", Kernel: "6.1.0", CPUs: []int{2, 4}, Placement: "same-node",
		},
		Cases: list,
	}
}

func explanation() *result.Explanation {
	return &result.Explanation{
		Lines:     []string{"pack_header in libucp.so.0 takes 900 ns a message, was 20 ns.", "getpid: 0 -> 1 a message."},
		Functions: []result.Function{{Name: "pack_header", Library: "libucp.so.0"}},
		Per:       "message", Launches: 4, Differences: []string{"libz.so.1 is 1.3, was 1.2"}, Hints: []string{"Build with -g to get source lines."},
		Commands: result.Commands{Base: []string{"/opt/ucx-main/bin/bench -s 16384"}, Candidate: []string{"install/bin/bench -s 16384"}},
		Profiles: result.Profiles{Base: "profiles/17-bw.base.pb.gz", Candidate: "profiles/17-bw.candidate.pb.gz"},
		Flame: &result.Frame{Base: 1.75e-6, Candidate: 2.66e-6, Trend: result.Slower, Calls: []result.Frame{
			{Name: "pack_header", Library: "libucp.so.0", Base: 20e-9, Candidate: 900e-9, Trend: result.Slower},
			{Name: "memcpy", Library: "libc.so.6", Base: 1.7e-6, Candidate: 1.7e-6},
		}},
	}
}

// everyVerdict has a case of each kind that a report must explain.
func everyVerdict() *result.Run {
	stored := paired("ucx/am_lat", 8, record.Latency, result.Regression, 187e-9, 0.71)
	stored.Compared, stored.Threshold, stored.Relaxed = result.ByStored, 0.1, []string{"sandybridge"}
	stored.Baseline = &result.Baseline{Version: 3, Branch: "main", Commit: "5be1d0c0ffee5be1d0", Author: "maintainer", Reason: "new firmware", Time: noon}
	stored.Others = map[string]float64{"latency_p99": 410e-9, "peak_memory": 8 << 20}
	stored.OtherUnits = map[string]string{"peak_memory": record.Byte}
	for i, s := range append(launches(215e-9, 12, 3), launches(187e-9, 18, 4)...) {
		stored.History = append(stored.History, result.Point{Time: noon.AddDate(0, 0, i-30), Commit: fmt.Sprintf("%07x", i), Value: s.Value, Baseline: i == 0 || i == 12})
	}
	within := bare("shm/put_lat", 8, record.Latency, result.Pass, "")
	within.Value, within.Limits, within.Samples = 74e-9, result.Limits{Max: 7.5e-6}, launches(74e-9, 9, 5)
	within.Warnings = []string{"the governor is powersave"}
	broken := bare("ib/write_bw", 65536, record.Bandwidth, result.Regression, "below its limit in 9 of 9 fresh launches")
	broken.Instance, broken.Value, broken.Limits, broken.Samples = "mlx5_1", 6e9, result.Limits{Min: 10e9}, launches(6e9, 9, 6)
	waived := paired("ucx/get", 8, record.Latency, result.Advisory, 90e-9, 0.2)
	waived.Excuse = &result.Excuse{Kind: "waived", Author: "contributor", Commit: "abc1234", Reason: "adds a checksum"}
	muted := paired("ucx/fadd", 8, record.Latency, result.Pass, 90e-9, 0)
	muted.Excuse = &result.Excuse{Kind: "muted", Author: "maintainer", Expires: noon.AddDate(0, 1, 0), Reason: "flaky switch"}
	doubt := paired("tcp/am_lat", 8, record.Latency, result.Inconclusive, 9e-6, 0.03)
	doubt.Interval, doubt.Detectable = &result.Interval{Low: -0.06, High: 0.14}, new(0.18)
	doubt.Reason = "the budget ended; a slowdown of more than 14% is ruled out"
	crashed := bare("ucx/stream_bw", 8, record.Bandwidth, result.Error, "ucx_perftest: killed by SIGSEGV")
	crashed.Output = "\x1b[31mCaught signal 11\x1b[0m\r\n==== backtrace ====\n"
	corrupt := bare("rails/data", 4096, record.Faults, result.Corrupt, "rank 2 received 0x41 for 0x40 at byte 17")

	run := newRun(within, stored, broken, waived, muted, doubt, crashed, corrupt,
		paired("ucx/put_mr", 8, record.Rate, result.Improved, 40e6, -0.25),
		bare("cma/put_bw", 8, record.Bandwidth, result.Skipped, "ptrace is not allowed here"),
		bare("cma/put_bw", 64, record.Bandwidth, result.Skipped, "ptrace is not allowed here"),
		bare("new/test", 8, record.Latency, result.NoBaseline, "this case has no baseline; run: wiregauge baseline refresh --suite perf.yaml --reason 'new case'"))
	run.Cases = append(run.Cases, sweep("ucx/tag_bw", 0.004, -0.01, 0.01, 0.12, 0.34, 0.28, 0.15, 0.01, 0, 0.08)...)
	run.Cases[len(run.Cases)-6].Explanation = explanation()
	run.Budget, run.Warnings = 300, []string{"CPUs 2 and 4 are shared with other load"}
	run.Machine.Relaxed = []string{"sandybridge"}
	run.Machine.Rules = []result.Rule{{Name: "sandybridge", Effect: "x2", Evidence: "cpuid family 6 model 0x2d"}}
	run.Source = result.Source{
		Commit: "0123456789abcdef0123", Branch: "faster-tags", PullRequest: "12", Target: "main", MergeBase: "5be1d0c0ffee5be1d0",
		BuildURL: "https://ci.example/job/ucx/7/", ReportURL: "https://ci.example/job/ucx/7/artifact/wiregauge-out/report.html",
		Waivers: []result.Waiver{{Cases: []string{"ucx/get"}, Author: "contributor", Commit: "abc1234", Reason: "adds a checksum"}},
	}
	run.Programs = []result.Program{{
		Role: "candidate", Path: "install/bin/ucx_perftest", Version: "1.22.0",
		Libraries: []record.Library{{Path: "install/lib/libucp.so.0", BuildID: "feedfacefeedfacefeed"}},
	}}
	return run
}

// crowded has 2,000 cases, of which 15 tests regress at three sizes each.
func crowded() *result.Run {
	run := newRun()
	for test := range 125 {
		changes := make([]float64, 16)
		if test%8 == 7 {
			copy(changes[4:], []float64{0.1, 0.1 + float64(test)/400, 0.07})
		}
		run.Cases = append(run.Cases, sweep(fmt.Sprintf("osu/test%03d", test), changes...)...)
	}
	return run
}

// fabric has all pairs of n hosts. Host 3 sends slowly, host 5 is dead, and so
// is one way of the link between the last two but one.
func fabric(n int) *result.Run {
	m := result.HeatMap{Title: "write bandwidth, 1 MiB", Unit: record.BytesPerSecond, Median: 12e9}
	noise := launches(m.Median, 1009, 7)
	for from := range n {
		m.Hosts = append(m.Hosts, fmt.Sprintf("node%04d", from))
		for to := range n {
			cell := result.Cell{From: from, To: to, Value: noise[(from*n+to)*7%len(noise)].Value}
			switch {
			case from == to:
				continue
			case from == 5 || to == 5:
				cell.Value = 0
			case from == 3:
				cell.Value *= 0.41
			case from == n-2 && to == n/2:
				cell.Value = m.Median * 0.6
			}
			m.Cells = append(m.Cells, cell)
		}
	}
	slow := paired("fabric/write_bw", 1<<20, record.Bandwidth, result.Regression, m.Median, 0.59)
	slow.Compared, slow.Instance, slow.Reason = result.ByFleet, "node0003", "node0003 sends at 41% of the fleet median"
	run := newRun(slow)
	run.HeatMaps = []result.HeatMap{m}
	return run
}

// saved writes every report, and gives their folder.
func saved(t *testing.T, run *result.Run) string {
	t.Helper()
	dir := t.TempDir()
	if err := NewView(run).Save(dir, []string{"tap", "plot", "gobench"}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
