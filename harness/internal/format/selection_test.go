package format

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
)

func TestCommandsAreNarrowed(t *testing.T) {
	sized := func(test, row, variant string, size int64) []record.Record {
		return []record.Record{{Test: test, Row: row, Variant: variant, Size: record.Bytes(size)}}
	}
	goRows := []record.Record{{Test: "gobench", Row: "BenchmarkA/x.y", Variant: "procs=8"}, {Test: "gobench", Row: "BenchmarkB"}}
	google := []record.Record{{Test: "googlebench", Row: "BM_A<int*>/8"}}
	pingPong := sized("imb", "PingPong", "", 8)
	for _, c := range []struct {
		cases         []record.Record
		messages      int
		command, want string // want is "" where it must be left alone
	}{
		{goRows, 1000, "taskset -c 1 a.test -test.bench=. -test.benchtime=20ms", `taskset -c 1 a.test -test.bench=^BenchmarkA$/^x\.y(-8)?$|^BenchmarkB$ -test.benchtime=20ms`},
		{goRows[1:], 0, "go test -bench . -benchmem ./...", "go test -bench ^BenchmarkB$ -benchmem ./..."},
		{goRows, 0, "harness -bench .", ""},
		{goRows, 0, "ssh node a.test -test.bench=.", ""},
		{goRows, 0, "./run.sh -test.bench=.", ""},
		{google, 0, "./run.sh", `BENCHMARK_FILTER=^(BM_A<int\*>/8)$ ./run.sh`},
		{google, 0, "b --benchmark_filter=-Slow", `BENCHMARK_FILTER=^(BM_A<int\*>/8)$ b --benchmark_filter=^(BM_A<int\*>/8)$`},
		{google, 0, "./run.sh --benchmark_filter=A", ""},
		{pingPong, 2000, "mpirun -np 1 IMB-MPI1 -iter 9,8 PingPong Bcast : -np 1 IMB-MPI1 -include Bcast -msglog 9",
			"mpirun -np 1 IMB-MPI1 PingPong -msglog 3:3 -zero_size off -iter 1000,2047,1000 : -np 1 IMB-MPI1 PingPong -msglog 3:3 -zero_size off -iter 1000,2047,1000"},
		{sized("imb", "Bcast/np4", "", 0), 50, "srun IMB-MPI1 -npmin 2 -sync off", "srun IMB-MPI1 Bcast -sync off -npmin 4 -msglog 0:0 -iter 50,0,50"},
		{pingPong, 50, "IMB-MPI1 -msglen sizes Bcast PingPong", "IMB-MPI1 PingPong -msglen sizes"},
		{pingPong, 0, "mpirun IMB-MPI1 : other", ""},
		{pingPong, 0, "sh -c /opt/IMB-MPI1", ""},
		{sized("osu_bw", "", "", 64), 3200, "srun -m block osu_bw -m1:9 -W 32 --iterations=5 D D", "srun -m block osu_bw -m 64:64 -i 100 -W 32 D D"},
		{slices.Concat(sized("osu_bw", "", "", 1), sized("osu_bw", "", "", 2)), 0, "osu_bw", ""},
		{sized("all_reduce_perf", "", "type=half,op=sum", 1024), 100, "all_reduce_perf -b 8 --maxbytes=1G -f 2 -d all -n 5", "all_reduce_perf -f 2 -b 1024 -e 1024 -d half -n 50"},
		{sized("all_gather_perf", "", "", 0), 0, "all_gather_perf -b 8", ""},
		{sized("ib_write_bw", "", "", 64), 900, "ib_write_bw -F --all --iters=1000 node", "ib_write_bw -s 64 -n 900 -F node"},
		{sized("ib_write_bw", "", "", 64), 900, "ib_write_bw -s 64 -D 1", "ib_write_bw -s 64 -D 1"},
		{sized("tag_bw", "", "", 8), 0, "ucx_perftest -t tag_bw", ""},
	} {
		argv, got := strings.Fields(c.command), ""
		if s := Select(c.cases, argv, nil); s != nil {
			got = strings.Join(slices.Concat(s.Env(), s.Command(argv, c.messages)), " ")
		}
		if got != c.want || strings.Join(argv, " ") != c.command {
			t.Errorf("%s:\n got %s\nwant %s", argv, got, c.want)
		}
	}
	if Select(sized("ib_write_bw", "", "", 64), []string{"ib_write_bw", "-a"}, []string{"./server.sh"}) != nil {
		t.Error("a client was narrowed without its server")
	}
}

// BenchmarkNames is what TestRealGoBenchmarksAreNarrowed runs.
func BenchmarkNames(b *testing.B) {
	for _, name := range []string{"a", "a", "ab", "a b|(c)[d]+\\", "x/y", "size-2", "size-64"} {
		b.Run(name, func(b *testing.B) { b.ReportMetric(1, "ns/op") })
	}
}

func TestRealGoBenchmarksAreNarrowed(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, cpus := range []string{"1", "2"} {
		argv := []string{self, "-test.run=^$", "-test.bench=Names", "-test.benchtime=1x", "-test.cpu=" + cpus}
		whole, err := parseRun(t, nil, argv...)
		if err != nil || len(whole.Records) != 7 {
			t.Fatal(err, whole)
		}
		for i := range whole.Records {
			wanted := whole.Records[i:min(i+1+i%2, len(whole.Records))]
			s := Select(wanted, argv, nil)
			out, err := parseRun(t, nil, s.Command(argv, 0)...)
			if got, complete := s.Find(out.Records); err != nil || !complete || !slices.Equal(got, wanted) {
				t.Errorf("%s: got %+v, want %+v (%v)", s.Command(argv, 0), got, wanted, err)
			}
		}
	}
}
