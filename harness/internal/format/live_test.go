package format

import (
	"errors"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

func parseRun(t *testing.T, env []string, argv ...string) (Output, error) {
	t.Helper()
	ran := testenv.Run(t, t.TempDir(), env, argv...)
	return Parse(argv[0], []byte(ran.Stdout+ran.Stderr), Options{Command: argv})
}

func TestRealUCXPerftest(t *testing.T) {
	batch := filepath.Join(t.TempDir(), "batch")
	if err := os.WriteFile(batch, []byte("4096 -t tag_bw -s 4096\nbad -t am_lat -x none -d none\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, find := range map[string]func(*testing.T) string{
		"installed": func(t *testing.T) string { return testenv.Need(t, "ucx_perftest", "ucx-utils") },
		"new":       func(t *testing.T) string { return filepath.Join(testenv.NewUCX(t), "bin", "ucx_perftest") },
	} {
		t.Run(name, func(t *testing.T) {
			for flags, wantID := range map[string]string{
				"-t tag_bw -s 4096":       "tag_bw/4096",
				"-t tag_bw -s 4096 -v":    "tag_bw/4096",
				"-t tag_bw -s 4096 -f -N": "tag_bw/4096",
				"-f -b " + batch:          "ucx_perftest/4096",
				"-b " + batch:             "ucx_perftest/4096",
			} {
				argv := append([]string{find(t), "-l", "-n", "200", "-w", "10"}, strings.Fields(flags)...)
				out, err := parseRun(t, []string{"UCX_TLS=self"}, argv...)
				if err != nil {
					t.Fatalf("%s: %v", flags, err)
				}
				values := map[string]float64{}
				for _, r := range out.Records {
					if record.CaseID(r.Test, r.Row, r.Size) == wantID {
						values[r.Metric] = r.Value
					}
				}
				// Taking its MB for 10^6 bytes would be 4.6% out.
				if size := values[record.Bandwidth] / values[record.Rate]; !(math.Abs(size/4096-1) < 0.01) {
					t.Errorf("%s: bandwidth over rate is %g bytes in %s", flags, size, describe(out.Records))
				}
				if last := out.Records[len(out.Records)-1]; (last.Status == record.Invalid) != strings.Contains(flags, batch) {
					t.Errorf("%s: the last record is %+v", flags, last)
				}
			}
		})
	}
}

func TestRealIperf(t *testing.T) {
	iperf := testenv.Need(t, "iperf3", "iperf3")
	port := freePort(t)
	client := []string{iperf, "-J", "-c", "127.0.0.1", "-p", port, "-t", "1", "-b", "8M", "-l", "1000"}
	_, err := parseRun(t, nil, client...)
	if run := new(RunError); !errors.As(err, &run) || !strings.Contains(run.Cause, "refused") {
		t.Errorf("with no server: got %v", err)
	}

	serve(t, iperf, "-s", "-B", "127.0.0.1", "-p", port)
	for flag, want := range map[string]string{"-u": "iperf3_udp [streams=1,", "-R": "iperf3_tcp_reverse [streams=1,"} {
		out, err := parseClient(t, append(client, flag)...)
		// Paced at 8 Mb/s, so a figure in bits would be far past this.
		if got := describe(out.Records); err != nil || !strings.HasPrefix(got, want) || out.Records[0].Value > 3e6 || out.Version == "" {
			t.Errorf("%s: got %q, version %q, error %v", flag, got, out.Version, err)
		}
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// serve runs a server until the test ends.
func serve(t *testing.T, argv ...string) {
	t.Helper()
	server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
}

// parseClient tries until the server listens.
func parseClient(t *testing.T, argv ...string) (Output, error) {
	t.Helper()
	out, err := parseRun(t, nil, argv...)
	for tries := 0; err != nil && tries < 100; tries++ {
		time.Sleep(100 * time.Millisecond)
		out, err = parseRun(t, nil, argv...)
	}
	return out, err
}

// Each prints one measurement in two units, which agree only if both were read rightly.
func TestRealClientsAndServers(t *testing.T) {
	for _, c := range []struct{ program, pkg, server, client, id string }{
		{"qperf", "qperf", "-lp PORT", "127.0.0.1 -lp PORT -t 1 -v -e 5 -m 4K tcp_lat", "tcp_lat/4096"},
		{"sockperf", "sockperf", "sr --tcp -i 127.0.0.1 -p PORT", "tp --tcp -i 127.0.0.1 -p PORT -t 1 -m 4096 --mps 1000", "sockperf_throughput/4096"},
		{"fi_pingpong", "libfabric-bin", "-p tcp -e msg -d lo -I 5 -S 4096 -B PORT", "-p tcp -e msg -d lo -I 5 -S 4096 -P PORT 127.0.0.1", "fi_pingpong/4096"},
	} {
		t.Run(c.program, func(t *testing.T) {
			t.Parallel()
			path, port := testenv.Need(t, c.program, c.pkg), freePort(t)
			argv := func(args string) []string {
				return append([]string{path}, strings.Fields(strings.ReplaceAll(args, "PORT", port))...)
			}
			serve(t, argv(c.server)...)
			out, err := parseClient(t, argv(c.client)...)
			got := map[string]record.Record{}
			for _, r := range out.Records {
				if record.CaseID(r.Test, r.Row, r.Size) == c.id {
					got[r.Metric] = r
				}
			}
			// These are messages a second.
			first, second, slack := got[record.Bandwidth].Value/4096, got[record.Rate].Value, got[record.Bandwidth].Resolution/4096
			if latency, ok := got[record.Latency]; ok && first == 0 {
				first = 1 / latency.Value
			} else if ok {
				second = 1 / latency.Value
			}
			if err != nil || !(math.Abs(first-second) < 0.02*first+slack) {
				t.Errorf("got %s, %v", describe(out.Records), err)
			}
		})
	}
}

const (
	googleProgram = `#include <benchmark/benchmark.h>
#include <unistd.h>
static void BM_Nap(benchmark::State& s) { for (auto _ : s) usleep(2000); }
BENCHMARK(BM_Nap)->Iterations(2);
BENCHMARK_MAIN();
`
	goProgram = `package nap
import ("testing"; "time")
func BenchmarkNap(b *testing.B) { for b.Loop() { time.Sleep(2 * time.Millisecond) } }
`
)

// Each times a sleep of 2 ms, so a wrong unit is a thousand times out.
func TestRealTimers(t *testing.T) {
	for name, c := range map[string]struct{ program, pkg, script, id string }{
		"hyperfine": {"hyperfine", "hyperfine", "hyperfine -N -r 2 --export-json out 'sleep 0.002' >/dev/null; cat out", "hyperfine/sleep 0.002"},
		"go":        {"go", "golang", "go test -json -vet off -bench . -benchtime 2x nap_test.go", "gobench/BenchmarkNap"},
		"google": {"g++", "g++", "g++ nap.cc -lbenchmark -lpthread -o nap && ./nap --benchmark_out=out 2>&1 && cat out",
			"googlebench/BM_Nap/iterations:2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, c.program, c.pkg)
			if _, err := os.Stat("/usr/include/benchmark"); err != nil && name == "google" {
				testenv.Missing(t, "needs Google Benchmark: install libbenchmark-dev")
			}
			dir := t.TempDir()
			for file, text := range map[string]string{"nap.cc": googleProgram, "nap_test.go": goProgram} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			ran := testenv.Run(t, dir, nil, "sh", "-c", c.script)
			out, err := Parse(name, []byte(ran.Stdout), Options{})
			if err != nil {
				t.Fatal(err, ran.Stderr)
			}
			for _, r := range out.Records {
				if r.Primary && (record.CaseID(r.Test, r.Row, r.Size) != c.id || r.Value < 2e-3 || r.Value >= 2) {
					t.Errorf("got %+v", r)
				}
			}
		})
	}
}
