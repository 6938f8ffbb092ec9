package format

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/engine/record"
)

// An example is an output, modelled on its program's printing code, and what it
// means: the records in the form that describe gives, or part of an error.
type example struct {
	name    string
	text    string
	command string
	want    string
	failed  string // part of a RunError
	refused string // part of any other error
}

// describe gives a line for each case: its id, @instance, [variant] and its figures, of
// which the primary has a star.
func describe(records []record.Record) string {
	var b strings.Builder
	var last string
	seen := map[string]bool{}
	for _, r := range records {
		id := strings.TrimSuffix(record.CaseID(r.Test, r.Row, r.Size)+"@"+r.Instance, "@")
		if r.Variant != "" {
			id += " [" + r.Variant + "]"
		}
		if id != last || seen[r.Metric] {
			b.WriteString("\n" + id)
			clear(seen)
		}
		last, seen[r.Metric] = id, true
		star := map[bool]string{true: "*"}[r.Primary]
		if r.Status == record.Measured {
			fmt.Fprintf(&b, " %s%s=%g", star, r.Metric, r.Value)
		} else {
			fmt.Fprintf(&b, " %s%s=%s", star, r.Metric, r.Status)
		}
	}
	return strings.TrimSpace(b.String())
}

func checkExamples(t *testing.T, format string, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			out, err := Parse("out", []byte(e.text), Options{Command: strings.Fields(e.command)})
			run := new(RunError)
			if cause := e.failed + e.refused; cause != "" {
				if err == nil || !strings.Contains(err.Error(), cause) || errors.As(err, &run) != (e.failed != "") || out.Records != nil {
					t.Fatalf("got %#v and %q, want an error with %q", err, describe(out.Records), cause)
				}
				return
			}
			if err != nil || out.Format != format {
				t.Fatalf("got format %q, error %v", out.Format, err)
			}
			if diff := cmp.Diff(strings.TrimSpace(e.want), describe(out.Records)); diff != "" {
				t.Error(diff)
			}
			checkInvariants(t, out)
		})
	}
}

// checkInvariants holds what Parse promises of any output that it accepts.
func checkInvariants(t *testing.T, out Output) {
	t.Helper()
	if len(out.Records) == 0 {
		t.Error("no records and no error")
	}
	primaries := map[subject]bool{}
	for _, r := range out.Records {
		s := subjectOf(r)
		primaries[s] = primaries[s] || r.Primary
		if r.Status == record.Measured && (r.Unit == "" || !r.Kind().Accepts(r.Value)) {
			t.Errorf("unusable record %+v", r)
		}
	}
	for s, has := range primaries {
		if !has {
			t.Errorf("%+v has no primary metric", s)
		}
	}
}

func TestOutputWithNoResult(t *testing.T) {
	checkExamples(t, "", []example{
		{name: "empty", failed: "out: the output is empty"},
		{name: "blank", text: "\r\n \n", failed: "empty"},
		{name: "complaint", text: "starting\nsh: 1: osu_bw: not found\n", failed: `out:2: the run failed: "sh: 1: osu_bw: not found"`},
		{name: "error after a warning", text: "WARNING: cannot lock memory\nNo IB devices found\n", failed: "No IB devices"},
		{name: "one rank", text: "This test requires exactly two processes\n", failed: "exactly two"},
		{name: "crash", text: "run.sh: line 3:  4242 Killed  ./bench\n", failed: "Killed"},
		{name: "a command's chatter", text: "hello\n", command: "bench", failed: `it ends with "hello"`},
		{name: "another file", text: "hello\n", refused: `out:1: "hello" is not the output of a known benchmark`},
	})
}

func TestChoosingAFormat(t *testing.T) {
	const osu, gobench = "# Size  Latency (us)\n8  1.50\n", "BenchmarkA 10 5 ns/op\n"
	for name, want := range map[string]string{"ocu": "unknown format", "nccl": "this is osu output, not nccl"} {
		if _, err := Parse("out", []byte(osu), Options{Format: name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("as %s: got %v, want %q", name, err, want)
		}
	}
	out, err := Parse("out", []byte(osu+gobench), Options{})
	if got := describe(out.Records); err != nil || out.Format != "osu" || got != "osu/8 *latency=1.5e-06\ngobench/BenchmarkA *latency=5e-09" {
		t.Errorf("mixed output: got %q, %v", got, err)
	}
	out, err = Parse("out", []byte(osu+gobench), Options{Format: "GoBench", Size: record.Bytes(64)})
	if got := describe(out.Records); err != nil || got != "gobench/BenchmarkA/64 *latency=5e-09" {
		t.Errorf("named format: got %q, %v", got, err)
	}
	if _, err := Parse("out", make([]byte, MaxBytes+1), Options{}); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("past the limit: got %v", err)
	}
}

func TestGobench(t *testing.T) {
	const head = "goos: linux\ngoarch: amd64\npkg: x/a\n"
	checkExamples(t, "gobench", []example{
		{name: "counts and units", text: head + "BenchmarkA/n=1-8 \t 100\t 12.5 ns/op\t 80.00 MB/s\t 3 allocs/op\t 16 B/op\nBenchmarkA/n=1-8 100 13 ns/op\nPASS\nok x/a 1s\n",
			want: "gobench/BenchmarkA/n=1 [pkg=x/a,procs=8] *latency=1.25e-08 bandwidth=8e+07 allocs/op=3 B/op=16\ngobench/BenchmarkA/n=1 [pkg=x/a,procs=8] *latency=1.3e-08"},
		{name: "only a custom unit", text: "BenchmarkA 1 7 widgets 0 allocs/op\n", want: "gobench/BenchmarkA *widgets=7 allocs/op=0"},
		{name: "cut in a unit", text: "BenchmarkA 1 4 ns/op\nBenchmarkB 1 4 ns/o", failed: "cut off"},
		{name: "a failure in -json", text: `{"Action":"build-fail","ImportPath":"x/a"}` + "\n", failed: "the run failed"},
		{name: "-cpu", text: "BenchmarkA 1 4 ns/op\nBenchmarkA-2 1 3 ns/op\n",
			want: "gobench/BenchmarkA *latency=4e-09\ngobench/BenchmarkA [procs=2] *latency=3e-09"},
		{name: "numbers in names", text: "BenchmarkA 1 4 ns/op\nBenchmarkB/size-64 1 3 ns/op\n",
			want: "gobench/BenchmarkA *latency=4e-09\ngobench/BenchmarkB/size-64 *latency=3e-09"},
		{name: "a test's log", text: "a_test.go:4: Segmentation fault is handled\nBenchmarkA 1 4 ns/op\n", want: "gobench/BenchmarkA *latency=4e-09"},
		{name: "prints", text: head + "BenchmarkA\nBenchmarkA-2 \tlistening\n  10\t 7 ns/op\nPASS\n", want: "gobench/BenchmarkA [pkg=x/a,procs=2] *latency=7e-09"},
		{name: "two packages", text: head + "BenchmarkA 1 1 ns/op\nPASS\npkg: x/b\nBenchmarkA 1 2 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a] *latency=1e-09\ngobench/BenchmarkA [pkg=x/b] *latency=2e-09"},
		{name: "no newline", text: "BenchmarkA 1 4 ns/op", want: "gobench/BenchmarkA *latency=4e-09"},
		{name: "invalid", text: "BenchmarkA 1 NaN ns/op\nBenchmarkB 1 -1 ns/op\nBenchmarkC 1 0 ns/op\n",
			want: "gobench/BenchmarkA *latency=invalid\ngobench/BenchmarkB *latency=invalid\ngobench/BenchmarkC *latency=invalid"},
		{name: "failure", text: head + "BenchmarkA 1 4 ns/op\n--- FAIL: BenchmarkB\nFAIL\n", failed: "--- FAIL: BenchmarkB"},
		{name: "panic", text: "BenchmarkA 1 4 ns/op\npanic: boom\n", failed: "boom"},
		{name: "no PASS", text: head + "BenchmarkA 1 4 ns/op\n", failed: "cut off"},
		{name: "cut in a row", text: "BenchmarkA 1 4 ns/op\nBenchmarkB 100 12", failed: "cut off"},
		{name: "a file of results", text: head + "BenchmarkA 1 1 ns/op\n" + strings.Replace(head, "x/a", "x/b", 1) + "BenchmarkA 1 2 ns/op\n",
			want: "gobench/BenchmarkA [pkg=x/a] *latency=1e-09\ngobench/BenchmarkA [pkg=x/b] *latency=2e-09"},
		{name: "configuration does not make it one", text: "suite: nightly\n" + head + "BenchmarkA 1 1 ns/op\n", failed: "cut off"},
		{name: "benchstat", text: head + "│ a.txt │\nA-8 1.5n ± 1%\n", refused: "benchstat"},
		{name: "no PASS, and a name with no row", text: head + "BenchmarkA 1 1 ns/op\n" + head + "BenchmarkA-2 \t\n", failed: "cut off"},
		{name: "one package of two has no PASS", text: head + "BenchmarkA 1 1 ns/op\n" + head + "BenchmarkA 1 1 ns/op\nPASS\n", failed: "cut off"},
		{name: "prints with no newline", text: head + "BenchmarkA-2 \tlistening...  10\t 7 ns/op\nBenchmarkB\nok then.BenchmarkB-2 \t 10\t 8 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a,procs=2] *latency=7e-09\ngobench/BenchmarkB [pkg=x/a,procs=2] *latency=8e-09"},
		{name: "the same in -json", text: `{"Action":"output","Package":"x","Output":"BenchmarkB\n"}` + "\n" + `{"Action":"output","Package":"x","Output":"hi"}` + "\n" +
			`{"Action":"output","Package":"x","Output":"BenchmarkB-2 \t 10\t 8 ns/op\nPASS\n"}` + "\n", want: "gobench/BenchmarkB [procs=2] *latency=8e-09"},
		{name: "configuration in -json", text: `{"Action":"output","Package":"x","Output":"tls: on\n"}` + "\n" + `{"Action":"output","Package":"x","Output":"goos: linux\nBenchmarkB 1 8 ns/op\nPASS\n"}` + "\n",
			want: "gobench/BenchmarkB [tls=on] *latency=8e-09"},
		{name: "a name with no row, then the next", text: head + "BenchmarkA-2 \tBenchmarkB-2 \t 10\t 8 ns/op\nPASS\n", failed: "cut off"},
		{name: "a print of its own name", text: head + "BenchmarkA-2 \tlog: BenchmarkA\tN=1\nlog BenchmarkA\tN=9\nBenchmarkA 9\n 10\t 7 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a,procs=2] *latency=7e-09"},
		{name: "a print of numbers", text: head + "BenchmarkA-2 \tup\n100 200 msgs\n 10\t 7 ns/op\nPASS\n", want: "gobench/BenchmarkA [pkg=x/a,procs=2] *latency=7e-09"},
		{name: "a job's configuration", text: "tls: on\n+ go test\n" + head + "BenchmarkA 1 1 ns/op\nPASS\ntls: off\n" + head + "BenchmarkA 1 2 ns/op\nPASS\n" +
			head + "BenchmarkB 1 3 ns/op\nPASS\ntls:\n" + strings.Replace(head, "amd64", "386", 1) + "BenchmarkA 1 4 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a,tls=on] *latency=1e-09\ngobench/BenchmarkA [pkg=x/a,tls=off] *latency=2e-09\n" +
				"gobench/BenchmarkB [pkg=x/a,tls=off] *latency=3e-09\ngobench/BenchmarkA [pkg=x/a,goarch=386] *latency=4e-09"},
		{name: "a package's configuration ends with it", text: head + "tls: on\nBenchmarkA 1 1 ns/op\nPASS\npkg: x/b\nBenchmarkB 1 2 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a,tls=on] *latency=1e-09\ngobench/BenchmarkB [pkg=x/b] *latency=2e-09"},
		{name: "a benchmark's prints are no configuration", text: "port: 1\n" + head + "BenchmarkA-2 \tport: 2\nport: 3\n 10\t 7 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a,procs=2] *latency=7e-09"},
		{name: "nor is the rest of a job's log", text: "far: away\n" + strings.Repeat("Building\n", 5) + "go: downloading x\napi_token: abc\ndate: 2026-01-02\n" + head + "BenchmarkA 1 1 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a] *latency=1e-09"},
		{name: "nor what b.Log prints, nor an address", text: head + "addr: 127.0.0.1:4321\nBenchmarkA 1 1 ns/op\n--- BENCH: BenchmarkA\n a_test.go:4: stats\n retries: 4\nBenchmarkA 1 1 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a] *latency=1e-09\ngobench/BenchmarkA [pkg=x/a] *latency=1e-09"},
		{name: "a print that begins like a name", text: head + "Benchmarking...BenchmarkA-2 \tBenchmarking...  10\t 7 ns/op\nBenchmarking...BenchmarkB-2 \t 10\t 8 ns/op\nPASS\n",
			want: "gobench/BenchmarkA [pkg=x/a,procs=2] *latency=7e-09\ngobench/BenchmarkB [pkg=x/a,procs=2] *latency=8e-09"},
		{name: "a quoted row", text: head + "BenchmarkA 1 1 ns/op\nPASS\n< BenchmarkA 1 9 ns/op\n", want: "gobench/BenchmarkA [pkg=x/a] *latency=1e-09"},
		{name: "nothing matched", text: head + "PASS\n", failed: "no result"},
	})
}

func TestOnlyGOMAXPROCSLeavesAName(t *testing.T) {
	for names, want := range map[string]string{
		"A-8": "A|8", "A/size-512-8": "A/size-512|8", "A/n=1-8": "A/n=1|8", "A/small-8 A/large-8": "A/small|8 A/large|8",
		"A/x A/x-4": "A/x| A/x|4", "A-8 B/size-64 B/x-8": "A|8 B/size-64| B/x|8",
		"A/size-64": "A/size-64|", "A/size-64 B/size-64": "A/size-64| B/size-64|", "A/size-8 A/size-16": "A/size-8| A/size-16|",
		"A/tcp-4096 A/shm-4096": "A/tcp-4096| A/shm-4096|", "A/a-1 A/b-1": "A/a-1| A/b-1|",
		"A/size-64 B/len-64": "A/size-64| B/len-64|", "A/x-512": "A/x-512|", "A/json-8 B/json-8": "A/json|8 B/json|8",
	} {
		var log strings.Builder
		for name := range strings.FieldsSeq(names) {
			log.WriteString("Benchmark" + name + " 1 4 ns/op\n")
		}
		out, err := Parse("out", []byte(log.String()), Options{})
		var got []string
		for _, r := range out.Records {
			got = append(got, strings.TrimPrefix(r.Row, "Benchmark")+"|"+strings.TrimPrefix(r.Variant, "procs="))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v", names, got, err)
		}
	}
}

func TestADirectionIsKnownOrUnknown(t *testing.T) {
	for want, names := range map[record.Better]string{
		record.Higher: "qps ops/ms GB/s req/sec MBps Gbps GFLOPS IOPS BytesPerSec msgs_per_second Mpps throughput msg_rate ops/cycle frames/min GB/s/core read-MiB/s",
		record.Lower: "p99-ns wait_sec init_ms send-ns/op p99-µs ns/msg latency_us sys-ns/op B/op bytes/conn allocs syscalls/op cache-misses errors/s drop_rate cycles/byte " +
			"peak-RSS-bytes text-bytes p95-ns/STW s/op PauseMs",
		record.Unknown: "widgets score ratio % hits hit-rate rows/op bytes total_bytes sent-bytes ops_ms GB_s allocs/s ms/s rate " +
			"tokens_sec req_sec foo_sec events_ms widgets_us evictions/s leaked-B/s cost/hour qps-stddev flops/op MB/J bytes/write error-free-ops/s",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := directionOf(name); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
	// A Unit line holds for the rest of the log, and what parse prints reads the same again.
	const log = "Unit qps better=lower\npkg: a\nBenchmarkA 1 4 ns/op\npkg: b\nBenchmarkB 1 4 qps 5 widgets\n" + `{"test":"a","metric":"x","better":"unknown","value":1}`
	out, err := Parse("out", []byte(log), Options{})
	var got []record.Better
	for _, r := range out.Records {
		got = append(got, r.Better)
	}
	if want := []record.Better{"", record.Lower, record.Unknown, record.Unknown}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// pytestJSON has keys of Google Benchmark's JSON and of hyperfine's.
const pytestJSON = "{\n\"machine_info\": {\n\"node\": \"a\"\n},\n\"benchmarks\": [\n{\n\"name\": \"test_error_path\",\n\"stats\": {\n\"mean\": 0.5,\n\"stddev\": 0.1\n}\n}\n]\n}\n"

func TestAnUnknownFormatIsCalledThat(t *testing.T) {
	const unknown = "known benchmark"
	checkExamples(t, "", []example{
		{name: "pytest-benchmark's JSON", text: pytestJSON, refused: unknown},
		{name: "on one line", text: strings.ReplaceAll(pytestJSON, "\n", ""), refused: unknown},
		{name: "its table", text: "Name (time in us)  Min  Max\ntest_failover  1.50 (1.0)  2.50 (1.0)\n", refused: unknown},
		{name: "from a command", text: pytestJSON, command: "pytest", failed: unknown},
	})
}

func TestOtherJSONLeavesALogAsItWas(t *testing.T) {
	for _, other := range []string{
		pytestJSON, `{"resources": [{"type": "node", "count": 2}], "cwd": "/opt"}`, `{"node":"n1","msg":"wrote /tmp/a"}`,
		`{"event":"started","pid":7}`, `{"event":"start","data":{}}`, `{"metric":"gpu_temperature","value":60}`, `{"format":"json"}`, `{"torch":"2.5","nccl_version":22807}`,
		"{\n\"context\": {\n\"rank\": 1\n},\n\"start\": {\n\"test_info\": 1\n},\n\"tools\": [\n\"nvbandwidth\"\n]\n}",
	} {
		other = strings.TrimSpace(other) + "\n"
		out, err := Parse("out", []byte(other+osuStart+other+"2  2.10\n"+other), Options{})
		if got := describe(out.Records); err != nil || out.Warnings != nil || got != "osu_latency/1 *latency=2e-06\nosu_latency/2 *latency=2.1e-06" {
			t.Errorf("%s: got %s, %q, %v", other, got, out.Warnings, err)
		}
	}
}

func TestOwnRecords(t *testing.T) {
	const good = `{"test": "a", "size": 8, "metric": "latency", "unit": "s", "value": 1.5e-7}` + "\n"
	checkExamples(t, Own, []example{
		{name: "primary is chosen", text: `{"test":"a","size":8,"metric":"latency_p99","value":1}` + "\nlog\n" + good,
			want: "a/8 latency_p99=1 *latency=1.5e-07"},
		{name: "primary is kept", text: good + `{"test":"a","size":8,"metric":"rate","value":5,"primary":true}`, want: "a/8 latency=1.5e-07 *rate=5"},
		{name: "tests are kept", text: good + `{"test":"b","metric":"rate","status":"skipped","reason":"Segmentation fault"}`,
			want: "a/8 *latency=1.5e-07\nb *rate=skipped"},
		{name: "invalid", text: strings.Replace(good, "1.5e-7", "NaN", 1) + strings.Replace(good, "1.5e-7", "-1", 1),
			want: "a/8 *latency=invalid\na/8 *latency=invalid"},
		{name: "usual units", text: `{"test":"a","metric":"pinned","unit":"MiB","better":"lower","value":1.5}` + "\n" + strings.Replace(good, `"s"`, `"ms"`, 1),
			want: "a *pinned=1.572864e+06\na/8 *latency=1.5e-10"},
		{name: "zero", text: `{"test":"a","metric":"allocs","better":"lower","value":0}` + "\n" + strings.Replace(good, "1.5e-7", "0", 1),
			want: "a *allocs=0\na/8 *latency=invalid"},
		{name: "no test", text: good + `{"metric":"rate","value":5}`, refused: `has no "test"`},
		{name: "no value", text: `{"test":"a","metric":"allocs","better":"lower"}`, refused: `has no "value"`},
		{name: "cut off", text: good + good[:40], failed: "out:2: the run was cut off"},
		{name: "cut off early", text: good + good[:4], failed: "cut off"},
		{name: "unit", text: strings.Replace(good, `"s"`, `"MiB"`, 1), refused: `latency must be given in "s"`},
		{name: "metric", text: strings.Replace(good, "latency", "speed", 1), refused: `needs "better"`},
		{name: "type", text: strings.Replace(good, "1.5e-7", `"fast"`, 1), refused: `"value" cannot be a JSON string`},
		{name: "newer", text: `{"format":2,"test":"a"}`, refused: "upgrade"},
	})
}

func TestExtract(t *testing.T) {
	opt := Options{Extract: []Extract{
		{record.NewMetric("setup", record.Seconds, record.Lower), regexp.MustCompile(`(?m)^took (\S+) ms$`), 1e-3},
		{record.NewMetric("retries", record.Count, record.Lower), regexp.MustCompile(`retries: (\S+)`), 0},
	}}
	for text, want := range map[string]string{
		"\x1b[1mtook 1,250.5 ms\x1b[0m\r\nretries: 0\nKilled\n": "extract *setup=1.2505 *retries=0",
		"took 1,5 ms\nretries: -1\n":                            "extract *setup=invalid *retries=invalid",
	} {
		if out, err := Parse("out", []byte(text), opt); err != nil || describe(out.Records) != want {
			t.Errorf("%q: got %q, %v", text, describe(out.Records), err)
		}
	}
	if _, err := Parse("out", []byte("took 1 ms\n"), opt); err == nil || !strings.Contains(err.Error(), "the pattern for retries") {
		t.Errorf("no match: got %v", err)
	}
	_, err := Parse("out", []byte("hello\n"), Options{Command: []string{"bench"}})
	if err == nil || !strings.Contains(err.Error(), "extract: [") || !strings.Contains(err.Error(), "format: time") {
		t.Errorf("unknown output: got %v", err)
	}
}

func TestAFloodIsRefused(t *testing.T) {
	for _, text := range []string{strings.Repeat("y\n", MaxLines+1), strings.Repeat("y\r", MaxLines+1), "# Size  Latency (us)\n" + strings.Repeat("1 2.00\n", maxRows+1)} {
		if _, err := Parse("out", []byte(text), Options{}); err == nil || !strings.Contains(err.Error(), "more than the limit") {
			t.Errorf("got %v", err)
		}
	}
}
