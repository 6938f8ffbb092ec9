package result

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

func TestLabelsHoldOnlyWhatTellsCasesApart(t *testing.T) {
	for log, want := range map[string]string{
		"osu_bw||buffers=D-H,type=MPI_CHAR||8":                                            "t/8",
		"osu_bw||buffers=H-H,type=MPI_CHAR||8; osu_bw||buffers=D-H,type=MPI_CHAR||8":      "t/buffers=H-H/8 t/buffers=D-H/8",
		"osu_bw||||8; osu_bw||buffers=D-H||8; osu_latency||||8":                           "t/osu_bw/8 t/osu_bw/buffers=D-H/8 t/osu_latency/8",
		"osu_bw||type=MPI_CHAR||8; osu_bw|MPI_INT|type=MPI_INT||8":                        "t/MPI_CHAR/8 t/MPI_INT/8",
		"nccl||type=float,op=sum||8; nccl||type=half,op=sum||8":                           "t/float/sum/8 t/half/sum/8",
		"gobench|A|pkg=x/a,procs=8; gobench|A|pkg=x/b,procs=8; gobench|B|pkg=x/b,procs=8": "t/x/a.A t/x/b.A t/B",
		"gobench|A|op=read; gobench|A|op=write":                                           "t/A/op=read t/A/op=write",
		"gobench|A|procs=2; gobench|A|procs=4":                                            "t/A-2 t/A-4",
		"ib_write_bw||mtu=4096|mlx5_0; ib_write_bw||mtu=1024|mlx5_1":                      "t t",
		"iperf3_tcp||streams=1,server=a; iperf3_tcp||streams=1,server=b":                  "t/server=a t/server=b",
		"own||huge; own||type=x":                                                          "t/huge t/type=x",
	} {
		all := testenv.Records(log)
		labels := NewLabels(false, all)
		var ids []string
		for _, r := range all {
			ids = append(ids, record.CaseID("t", labels.Row(ExperimentOf(r)), r.Size))
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("%s: got %s, want %s", log, got, want)
		}
	}
}

func TestBothBuildsNameACaseAlike(t *testing.T) {
	base, candidate := testenv.Records("gobench|A|pkg=a; gobench|B|pkg=a,window=1"), testenv.Records("gobench|A|pkg=a; gobench|B|pkg=a,window=2; gobench|A|pkg=b")
	labels := NewLabels(true, candidate, base)
	for i, want := range []string{"a.A", "B"} {
		if ours, theirs := labels.Row(ExperimentOf(candidate[i])), labels.Row(ExperimentOf(base[i])); ours != want || theirs != want {
			t.Errorf("got %s and %s, want %s", ours, theirs, want)
		}
	}
}

func TestFilesWithOnePeerEachAreRepeats(t *testing.T) {
	first, second := testenv.Records("x||peer=1"), testenv.Records("x||peer=2")
	if row := NewLabels(false, first, second).Row(ExperimentOf(first[0])); row != "" {
		t.Errorf("in two files: got %q", row)
	}
	if row := NewLabels(false, append(first, second...), first).Row(ExperimentOf(first[0])); row != "peer=1" {
		t.Errorf("in one file: got %q", row)
	}
}

func nameAmong(test string, log []record.Record, r record.Record) Name {
	e := ExperimentOf(r)
	return Name{CaseID{test, e, r.Size}, record.CaseID(test, NewLabels(false, log).Row(e), r.Size)}
}

func TestALabelNamesItsCaseWhateverElseIsInTheLog(t *testing.T) {
	runs := testenv.Records(`osu_bw||buffers=H-H,type=MPI_CHAR||8; osu_bw||buffers=D-H,type=MPI_CHAR||8; osu_bw|MPI_INT|buffers=H-H,type=MPI_INT||8;
		osu_bw||buffers=H-H,type=MPI_CHAR,window=2||8; osu_latency||||8; gobench|A|pkg=x/a,procs=8; gobench|A|pkg=x/b,procs=8;
		gobench|A|pkg=x/a,procs=2; iperf3_tcp||streams=1,server=a/1; iperf3_tcp||streams=4,server=b; own||huge; own||small`)
	rapid.Check(t, func(t *rapid.T) {
		r, others := rapid.SampledFrom(runs).Draw(t, "case"), rapid.SliceOf(rapid.SampledFrom(runs))
		then, now := nameAmong("t", append(others.Draw(t, "then"), r), r), nameAmong("t", append(others.Draw(t, "now"), r), r)
		if then.CaseID != now.CaseID || !now.Matches(then.Label, Aliases{}) {
			t.Fatalf("%q does not name %+v", then.Label, now)
		}
	})
}

func TestAPatternNamesNoOtherCase(t *testing.T) {
	log := testenv.Records("osu_bw||buffers=H-H||8; osu_bw||buffers=D-H||8; osu_latency||||8")
	for pattern, want := range map[string]bool{
		"t": true, "t/": true, "t/osu_bw": true, "t/*/8": true, "t/buffers=H-H": true, "*": true,
		"t/osu": false, "t/16": false, "t/buffers=D-H": false, "t/osu_latency": false, "t/*/16": false, "osu_bw": false, "": false,
	} {
		if name := nameAmong("t", log, log[0]); name.Matches(pattern, Aliases{}) != want {
			t.Errorf("%q names %s: want %t", pattern, name.Label, want)
		}
	}
}

func TestAFamilyNamesNoBenchmarkThatGoesByItself(t *testing.T) {
	name := Name{CaseID{Experiment: Experiment{Benchmark: "all_reduce_perf"}, Size: record.Bytes(8)}, "all_reduce_perf/8"}
	for pattern, want := range map[string]bool{"nccl/all_reduce_perf/8": true, "nccl": false, "nccl/8": false, "nccl/*": false} {
		if name.Matches(pattern, Aliases{}) != want {
			t.Errorf("%q: want %t", pattern, want)
		}
	}
}
