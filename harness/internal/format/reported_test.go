package format

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
)

// reported holds the right result of each row of reported/EXPECTED.tsv that is
// about parse: the primary figures in order, then any that the row adds.
var reported = map[string]struct{ want, also, failed, warning, command string }{
	"go-custom-metric-dropped":        {want: "latency=8e-07 req/s=5000"},
	"go-test-json":                    {want: "latency=8e-07"},
	"google-benchmark-json":           {want: "latency=2.5e-06", also: "BM_Send/64"},
	"host-prefix":                     {want: "bandwidth=1.2e+10 bandwidth=5e+09", also: "ib_write_bw/65536@node02"},
	"imb-mt":                          {want: "latency=1.1e-06", also: "PingPongMT/4"},
	"imb-old-megabyte":                {want: "latency=0.0001", also: "bandwidth=1.048576e+10"},
	"iperf3-old-bidir":                {want: "bandwidth=1.5e+09", also: "bandwidth_forward=1e+09 bandwidth_reverse=5e+08"},
	"iperf3-streams-merged":           {want: "bandwidth=1e+09 bandwidth=4e+09"},
	"nccl-collectives-merged":         {want: "bandwidth=2.621e+10 bandwidth=5.243e+10", also: "collective=reduce_scatter"},
	"nccl-harmless-warning":           {want: "bandwidth=2.5175e+11", warning: "Unable to open device mlx5_2"},
	"nccl-json":                       {want: "bandwidth=2.62144e+10", also: "latency=4e-05"},
	"nccl-rank-counts-merged":         {want: "bandwidth=2.621e+10 bandwidth=6.55e+09", also: "ranks=4"},
	"nvbandwidth":                     {want: "bandwidth=5e+10 bandwidth=2.5e+10", also: "@gpu1"},
	"osu-gpu-variants-merged":         {want: "bandwidth=6.4e+09 bandwidth=6e+09 bandwidth=3e+08", also: "buffers=D-H"},
	"osu-hello-refuses-log":           {want: "latency=2e-06 latency=6e-06", also: "osu_allreduce/8"},
	"osu-killed-read-as-whole":        {failed: "rank 3 died from signal 11"},
	"osu-killed-read-as-whole-2":      {failed: "time limit"},
	"osu-one-launch-failed":           {failed: "osu_bw never started"},
	"osu-parameters-merged":           {want: "bandwidth=4e+07 bandwidth=3.2e+08", also: "rate=4e+07"},
	"perftest-json":                   {want: "latency=1.5e-06", also: "ib_write_lat/2@mlx5_0"},
	"perftest-json-2":                 {want: "bandwidth=1.2e+10", also: "rate=183105"},
	"perftest-later-runs-dropped":     {want: "bandwidth=1.2e+10 bandwidth=1.25e+09", also: "@mlx5_1"},
	"perftest-next-run-failed":        {failed: "Couldn't connect to node03"},
	"perftest-output-flag":            {want: "bandwidth=1.2e+10", also: "ib_write_bw/65536", command: "ib_write_bw -s 65536 --report_gbits --output=bandwidth node02"},
	"perftest-own-limit-failed":       {failed: "below bw limit"},
	"perftest-parallel-wrong-adapter": {want: "bandwidth=1.2e+10 bandwidth=5e+09", also: "@mlx5_1 [qps=1,connection=RC,depth=128,mtu=4096,peer=0x2] bandwidth_peak=5.05e+09"},
	"perftest-run-infinitely":         {want: "bandwidth=1.2e+10 bandwidth=1.1e+10 bandwidth=2e+09"},
	"perftest-validation-failed":      {want: "bandwidth=corrupt"},
	"row-after-log-fragment":          {want: "bandwidth=2.621e+10 bandwidth=4.194e+10 bandwidth=5.992e+10"},
	"superbench-nccl-pattern":         {want: "bandwidth=1e+11 bandwidth=1e+10", also: "allreduce/8388608@node01:1_0"},
	"superbench-tcp-failures":         {want: "latency=0.0002", warning: "8 of 10 connections to node02 failed"},
	"ucx-variants-merged":             {want: "bandwidth=2.097152e+10 bandwidth=2.097152e+09", also: "memory=cuda"},
}

func TestReportedFaults(t *testing.T) {
	for _, entry := range strings.Split(strings.TrimSpace(readData(t, "reported/EXPECTED.tsv")), "\n")[1:] {
		cells := strings.Split(entry, "\t")
		if !strings.HasPrefix(cells[1], "wiregauge parse") {
			continue
		}
		c, log := reported[strings.TrimSuffix(cells[0], ".txt")], readData(t, "reported/"+cells[0])
		out, err := Parse(cells[0], []byte(log), Options{Command: strings.Fields(c.command)})
		if c.failed != "" {
			if run, ok := errors.AsType[*RunError](err); !ok || !strings.Contains(run.Cause, c.failed) {
				t.Errorf("%s: got %v, want a failed run that says %q", cells[0], err, c.failed)
			}
			continue
		}
		var figures []string
		cases := map[subject]bool{}
		for _, r := range out.Records {
			if r.Primary {
				_, figure, _ := strings.Cut(describe([]record.Record{r}), " *")
				figures, cases[subjectOf(r)] = append(figures, figure), true
			}
		}
		warned := slices.ContainsFunc(out.Warnings, func(w string) bool { return strings.Contains(w, c.warning) })
		if err != nil || strings.Join(figures, " ") != c.want || !strings.Contains(describe(out.Records), c.also) || warned != (c.warning != "") ||
			len(cases) != len(figures) && !strings.Contains(cells[2], "three samples") {
			t.Errorf("%s: want %s\ngot %s\nwarnings %q, error %v", cells[0], cells[2], describe(out.Records), out.Warnings, err)
		}
		if !strings.Contains(c.want, "corrupt") {
			checkCuts(t, cells[0], log, 1+len(log)/300)
		}
	}
}

func TestPublicOutputsJoinAndCut(t *testing.T) {
	logs := goodOutputs(t)
	for name, log := range logs {
		checkCuts(t, name, log, 1+len(log)/60)
		// The joins are many, so the longest logs are left out.
		if len(log) > 3000 {
			delete(logs, name)
		}
	}
	checkJoins(t, logs)
}
