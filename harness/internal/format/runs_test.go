package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
)

type fixture struct{ name, log, means string }

func fixtures(tb testing.TB) (all []fixture) {
	tb.Helper()
	archive, err := txtar.ParseFile("testdata/runs.txtar")
	if err != nil {
		tb.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files, 2) {
		all = append(all, fixture{pair[0].Name, string(pair[0].Data), strings.TrimSpace(string(pair[1].Data))})
	}
	return all
}

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

func TestEveryReaderReadsItsFixture(t *testing.T) {
	untested := Readers()
	for _, f := range fixtures(t) {
		out, err := Parse(f.name, []byte(f.log), Options{})
		if diff := cmp.Diff(f.means, describe(out.Records)); err != nil || diff != "" || out.Warnings != nil {
			t.Errorf("%s: error %v, warnings %q\n%s", f.name, err, out.Warnings, diff)
		}
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == out.Format })
	}
	if len(untested) > 0 {
		t.Errorf("no fixture for %q", untested)
	}
}

// checkJoins holds that the logs of any two runs, one after the other, give
// exactly the records of each.
func checkJoins(t *testing.T, logs map[string]string) {
	t.Helper()
	alone := map[string][]record.Record{}
	for name, log := range logs {
		out, err := Parse(name, []byte(log), Options{})
		if err != nil {
			t.Fatal(err)
		}
		alone[name] = out.Records
	}
	for first := range logs {
		for second := range logs {
			if first == second {
				continue
			}
			out, err := Parse("joined", []byte(logs[first]+"\n"+logs[second]), Options{})
			if want := slices.Concat(alone[first], alone[second]); err != nil || !slices.Equal(out.Records, want) {
				t.Errorf("%s, then %s: error %v\n%s", first, second, err, cmp.Diff(describe(want), describe(out.Records)))
			}
		}
	}
}

// checkCuts holds that a log which is cut anywhere gives an error, or only figures
// that the whole log gives: never part of a number, or a progress row.
func checkCuts(t *testing.T, name, log string, step int) {
	t.Helper()
	whole, _ := Parse(name, []byte(log), Options{})
	for n := len(log) - 1; n > 0; n -= step {
		out, _ := Parse(name, []byte(log[:n]), Options{})
		for _, r := range out.Records {
			// qperf prints a row's size after its figures.
			if !slices.ContainsFunc(whole.Records, func(w record.Record) bool {
				return w.Test == r.Test && w.Row == r.Row && (w.Size == r.Size || !r.Size.Known()) && w.Metric == r.Metric && w.Value == r.Value
			}) {
				t.Errorf("%s cut after %q: got %+v", name, log[max(0, n-60):n], r)
				return
			}
		}
	}
}

func TestJoiningGivesTheRecordsOfEach(t *testing.T) {
	logs := map[string]string{}
	for _, f := range fixtures(t) {
		logs[f.name] = f.log
	}
	checkJoins(t, logs)
}

func TestCuttingNeverGivesAWrongFigure(t *testing.T) {
	for _, f := range fixtures(t) {
		checkCuts(t, f.name, f.log, 1)
	}
}

// However the lines of parallel runs are mixed, their tags keep them apart.
func TestParallelRunsAreKeptApart(t *testing.T) {
	all := fixtures(t)
	rapid.Check(t, func(t *rapid.T) {
		tag := rapid.SampledFrom([]string{"%d: ", "[%d] ", "[1,%d]<stdout>:", "bench-%d  | ", "x1000c0s0b0n0 %d: ", "[stage-%d] "}).Draw(t, "tag")
		var streams [][]string
		var want []string
		for i, f := range rapid.SliceOfNDistinct(rapid.SampledFrom(all), 2, 4, func(f fixture) string { return f.name }).Draw(t, "runs") {
			// An echoed command has no tag, so in parallel it is no run's.
			if !strings.HasPrefix(f.log, "+ ") {
				streams = append(streams, slices.Collect(strings.Lines(prefixed(fmt.Sprintf(tag, i), f.log))))
				want = append(want, strings.Split(f.means, "\n")...)
			}
		}
		var log strings.Builder
		for len(streams) > 0 {
			i := rapid.IntRange(0, len(streams)-1).Draw(t, "next")
			log.WriteString(streams[i][0])
			if streams[i] = streams[i][1:]; len(streams[i]) == 0 {
				streams = slices.Delete(streams, i, i+1)
			}
		}
		out, err := Parse("mixed", []byte(log.String()), Options{})
		got := strings.Split(describe(out.Records), "\n")
		slices.Sort(got)
		if slices.Sort(want); want != nil && (err != nil || !slices.Equal(got, want)) {
			t.Fatalf("error %v\n%s\n%s", err, cmp.Diff(want, got), log.String())
		}
	})
}

const osuStart = "# OSU MPI Latency Test v7.4\n# Size  Avg Latency(us)\n1  2.00\n"

func TestLaunchersAndSchedulersFailARun(t *testing.T) {
	for _, sign := range []string{
		"prterun noticed that process rank 1 with PID 7 on node a exited on", "There are not enough slots available in the system to satisfy the 4",
		"[mpiexec@a] APPLICATION TIMED OUT, TIMEOUT = 5s", "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
		"x1000c0s0b0n0: rank 2 exited with code 255", "_pmiu_daemon(SIGCHLD): [NID 00002] PE RANK 3 exit signal Killed", "Application 71 exit codes: 134",
		"srun: error: b: task 1: Out Of Memory", "slurmstepd: error: *** JOB 7 ON a CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***",
		"slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.", "=>> PBS: job killed: walltime 77 exceeded limit 60",
		"TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.", "Exited with exit code 140.",
		"61.4s: job.exception type=timeout severity=0 resource allocation expired", "flux-job: task(s) Killed",
		"kernel: Memory cgroup out of memory: Killed process 7 (osu_latency)", "job.sh: line 9:    77 Killed                  mpirun osu_latency",
		"[a:7:0:7] ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB", "[a:7:0:7] ucp_ep.c:90  Fatal: no route",
		"pdsh@login: b: ssh exited with exit code 1", "bench-1 exited with code 137", "job.sh: line 4: ./osu_bw: No such file or directory",
		"salloc: Job 5 has exceeded its time limit and its allocation has been revoked.", "[1]+  Killed                  mpirun", "Terminated",
		"30.1s: flux-shell[0]: FATAL: osu_bw: task rank 1 on host b exited and exit-timeout=30s has expired", "job.sh: line 9: mpirun: command not found",
		"ssh: connect to host c port 22: No route to host", "[osu_bw.c:120] MPI call 'MPI_Send(buf)' failed.",
		`/usr/bin/mpirun.openmpi: Error: unknown option "--bogus"`, "srun: unrecognized option '--bogus'",
		"[mpiexec@a] match_arg (utils/args/args.c:163): unrecognized argument bogus",
		" 3/10 Test  #3: a ....Subprocess aborted***Exception:   0.00 sec", "1/1 Test #1: a ....***Timeout   1.00 sec", "    Test #6: a ....***Failed    0.00 sec",
		"1/2 Test #1: a ....***Not Run   0.00 sec", "2/4 se gv FAIL            0.00s   killed by signal 11 SIGSEGV", "3/4 slow  TIMEOUT         1.01s",
		// No list has these, but the sweep is short.
		"^C", "launch: rank 3 was evicted", "##[error]The operation was canceled.", "[a:5] pml_ucx.c:900  Error: ucx send failed",
	} {
		_, err := Parse("out", []byte(osuStart+sign+"\n"), Options{})
		if run, ok := errors.AsType[*RunError](err); !ok || run.Line != 4 {
			t.Errorf("%s: got %v", sign, err)
		}
	}
	for _, noise := range []string{
		"srun: error: WARNING: Multiple leaf switches contain nodes: a", "slurmstepd: error: couldn't chdir to `/x': going to /tmp instead",
		"+ grep -c 'Segmentation fault' log", "bench-1 exited with code 0", "Terminated at Fri Jan  2 03:04:05 2026", "curl: (7) Couldn't connect to server",
		"job.sh: line 9:    55 Terminated              nvidia-smi dmon", "Test timeout computed to be: 1500", "OOMKilled: false", "Job terminated normally",
		"srun: error: MPI: Cannot create context for mpi/pmix_v4", "# OSU MPI results for the Nightly Test", "# OSU MPI Latency Test", "# Size is in bytes (B)",
		"8/9 Test #8: a ....***Skipped   0.00 sec", "9/9 Test #9: a ....***Not Run (Disabled)   0.00 sec", "1/2 a EXPECTEDFAIL    0.01s",
		"0.53", "1.00 2.00 3.00 1/200 555",
	} {
		if _, err := Parse("out", []byte(osuStart+noise+"\n"), Options{}); err != nil {
			t.Errorf("%s: got %v", noise, err)
		}
	}
}

func TestAWholeSweepOutlivesLooseWords(t *testing.T) {
	const later = "cleanup: killed the agent\n"
	for log, whole := range map[string]bool{
		osuStart + "1048576  90.00\n": false, osuStart + "4194304  300.00\n": true,
		strings.Replace(osuStart, "Latency Test", "Allreduce Latency Test", 1) + "1048576  90.00\n": true,
	} {
		if _, err := Parse("out", []byte(log+later), Options{}); (err == nil) != whole {
			t.Errorf("%q: got %v", log, err)
		}
	}
}

func TestAHostIsTheInstance(t *testing.T) {
	const rule = "---------------\n"
	for _, log := range []string{
		prefixed("n1: ", osuStart) + prefixed("n2: ", osuStart), prefixed("n1\t", osuStart) + prefixed("n2\t", osuStart),
		rule + "n1\n" + rule + osuStart + rule + "n2\n" + rule + osuStart,
	} {
		out, err := Parse("out", []byte(log), Options{})
		if got := describe(out.Records); err != nil || got != "osu_latency/1@n1 *latency=2e-06\nosu_latency/1@n2 *latency=2e-06" {
			t.Errorf("%q: got %s, %v", log, got, err)
		}
	}
}

func TestARunnersTestsAreKeptApart(t *testing.T) {
	const (
		osu    = "osu_latency/1 [testcase=%s] *latency=2e-06"
		google = "googlebench/BM_A [program=%s] *latency=5e-09 latency_cpu=5e-09"
		table  = "Benchmark     Time             CPU   Iterations\nBM_A          5 ns 5 ns 10\n"
	)
	passed := func(n string) string { return n + "/2 Test #" + n + ": x ....   Passed    0.00 sec\n" }
	banner := func(program string) string { return "Running ./" + program + "\nRun on (2 X 2400 MHz CPU s)\n" }
	checkExamples(t, "osu", []example{
		{name: "ctest -V -j", text: "Start 1: over tcp\nStart 2: shm\n" + prefixed("2: ", osuStart) + prefixed("1: [1,0]<stdout>:", osuStart) + passed("1") + passed("2"),
			want: fmt.Sprintf(osu+"\n"+osu, "shm", "over-tcp")},
		{name: "cut off", text: "Start 1: shm\n" + prefixed("1: ", osuStart), failed: "before ctest's result for shm"},
		{name: "LastTest.log", text: "1/2 Test: a\n" + osuStart + "2/2 Test: b\n" + osuStart, want: fmt.Sprintf(osu+"\n"+osu, "a", "b")},
		{name: "Meson in parallel", text: "1/2 a RUNNING\n2/2 b RUNNING\n1/2 a OK  0.1s\n" + osuStart + "2/2 b OK  0.1s\n" + osuStart + "Ok:   2\n" + osuStart,
			want: fmt.Sprintf(osu+"\n"+osu, "a", "b") + "\nosu_latency/1 *latency=2e-06"},
		{name: "Meson's log", text: "=== 1/2 ===\ntest:  a\n" + osuStart + "=== 2/2 ===\ntest:  b\n" + osuStart, want: fmt.Sprintf(osu+"\n"+osu, "a", "b")},
	})
	checkExamples(t, "googlebench", []example{
		{name: "standard error comes last", text: table + banner("a") + table + banner("b"), want: fmt.Sprintf(google+"\n"+google, "a", "b")},
		{name: "or first, under Meson", text: "1/2 a RUNNING\n" + banner("a") + table + "2/2 b RUNNING\n" + table + banner("b"), want: fmt.Sprintf(google+"\n"+google, "a", "b")},
		{name: "a program with no table", text: banner("a") + table + banner("b"), failed: "before its result"},
		{name: "CSV", text: banner("a") + "name,iterations,real_time,cpu_time\n", refused: "CSV"},
		{name: "spaces in counters' names", text: strings.Replace(table, " 10\n", " 10 p50 us=10 p99 us=90 a label\n", 1),
			want: "googlebench/BM_A *latency=5e-09 latency_cpu=5e-09 p50 us=10 p99 us=90"},
		{name: "a counter that is no number", text: strings.Replace(table, " 10\n", " 10 a=-nan items_per_second=2k/s\n", 1),
			want: "googlebench/BM_A *latency=5e-09 latency_cpu=5e-09 a=invalid rate=2000"},
		{name: "and in their headings", text: strings.NewReplacer("Iterations", "Iterations p99 us qps", " 10\n", " 10 90 5k\n").Replace(table),
			want: "googlebench/BM_A *latency=5e-09 latency_cpu=5e-09"},
	})
}

// Some programs end their JSON with no newline, so cat runs the next file into it.
func TestJoiningNeedsNoNewlineAfterJSON(t *testing.T) {
	all := fixtures(t)
	for _, first := range all {
		if !strings.HasSuffix(first.log, "}\n") {
			continue
		}
		for _, second := range all {
			out, err := Parse("joined", []byte(strings.TrimSpace(first.log)+second.log), Options{})
			if got := describe(out.Records); first != second && (err != nil || got != first.means+"\n"+second.means) {
				t.Errorf("%s, then %s: got %s, %v", first.name, second.name, got, err)
			}
		}
	}
}

func TestWhatIsDoubtfulIsReported(t *testing.T) {
	for log, want := range map[string]string{
		osuStart + strings.Replace(osuStart, "2.00", "9.00", 1):                                                                   "the run at line 1 and the run at line 4 are pooled as samples of osu_latency/1, but they gave 2.00 us and 9.00 us",
		osuStart + "2\tUCX  WARN  slow 2.10\n4  2.20\n":                                                                           "line 4 is not a whole row",
		osuStart + "[a:7] pml selected ucx2     2.10\n4  2.20\n":                                                                  "line 4 is not a whole row",
		osuStart + "+ mpirun -np 2 osu_bw\n+ echo done\n":                                                                         "line 4 starts osu_bw, but no output of it follows",
		"to: a:1\nBenchmarkA 1 5 ns/op\nto: b:2\nBenchmarkA 1 50 ns/op\n":                                                         "the run at line 2 and the run at line 3 are pooled",
		"BenchmarkA 1 5 ns/op\na_test.go:4: up.BenchmarkB 1 5 ns/op\n":                                                            "line 2 is not a whole row",
		"tcp_lat:\n latency = 14.8 us\nnote: target latency = 5 us\n":                                                             "line 3 is not a whole row",
		"goos: linux\npkg: a\nBenchmarkA 1 5 ns/op\npkg: b\nBenchmarkA 1 5 ns/op\n":                                               "with no PASS",
		osuStart + "agent: cannot go on\n":                                                                                        "a sweep ends at 1 B and may have been stopped",
		"BenchmarkA 10 5 ns/op\nBenchmarkB 10 five ns/op\n":                                                                       "line 2 is not a whole row",
		osuStart + "# OSU MPI Multiple Bandwidth / Message Rate Test v5.8\n# [ pairs: 1 ] [ window size: varied ]\n1 0.50 1.00\n": "osu_mbw_mr -V were left out",
		osuStart + "2  2.10\n" + osuStart:                                                                                         "the run at line 5 stops at 1 B, and the run at line 1 went on to 2 B",
	} {
		if out, err := Parse("out", []byte(log), Options{}); err != nil || len(out.Warnings) != 1 || !strings.Contains(out.Warnings[0], want) {
			t.Errorf("%q: got %q, %v; want %s", log, out.Warnings, err, want)
		}
	}
}

func TestWrongDataIsCorrupt(t *testing.T) {
	signs := map[string]string{
		"perftest bandwidth": "VALIDATION: FAILED - 3 error(s)", "fi_pingpong": "Error at iteration=3 size=64 byte=0",
		"nixlbench": "Consistency check failed for iov 0:0", "nvbandwidth": " Invalid value when checking the pattern at 0x7f00",
		"sockperf latency": "sockperf: ERROR: data integrity test failed", "osu": "DATA VALIDATION ERROR: osu_bw exited with status 1",
	}
	for _, f := range fixtures(t) {
		if sign := signs[f.name]; sign != "" {
			if out, err := Parse(f.name, []byte(f.log+sign+"\n"), Options{}); err != nil || !slices.ContainsFunc(out.Records, isCorrupt) {
				t.Errorf("%s: got %s, %v", f.name, describe(out.Records), err)
			}
			delete(signs, f.name)
		}
	}
	if len(signs) > 0 {
		t.Errorf("no fixture for %v", signs)
	}
}
