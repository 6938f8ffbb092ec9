package naming

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// records reads "test|row|variant|instance|size" for each record, parted by ";".
func records(log string) (all []record.Record) {
	for item := range strings.SplitSeq(log, ";") {
		f := append(strings.Split(strings.TrimSpace(item), "|"), "", "", "", "")
		size, _ := record.ParseSize(f[4])
		all = append(all, record.Record{Test: f[0], Row: f[1], Variant: f[2], Instance: f[3], Size: size, Metric: record.Latency, Primary: true})
	}
	return all
}

func TestIDsHoldOnlyWhatTellsCasesApart(t *testing.T) {
	for log, want := range map[string]string{
		"osu_bw||buffers=D-H,type=MPI_CHAR||8":                                            "t/8",
		"osu_bw||buffers=H-H,type=MPI_CHAR||8; osu_bw||buffers=D-H,type=MPI_CHAR||8":      "t/buffers=H-H/8 t/buffers=D-H/8",
		"osu_bw||||8; osu_bw||buffers=D-H||8; osu_latency||||8":                           "t/osu_bw/8 t/osu_bw/buffers=D-H/8 t/osu_latency/8",
		"osu_bw||type=MPI_CHAR||8; osu_bw|MPI_INT|type=MPI_INT||8":                        "t/MPI_CHAR/8 t/MPI_INT/8",
		"nccl||type=float,op=sum||8; nccl||type=half,op=sum||8":                           "t/float/sum/8 t/half/sum/8",
		"gobench|A|pkg=x/a,procs=8; gobench|A|pkg=x/b,procs=8; gobench|B|pkg=x/b,procs=8": "t/x/a.A t/x/b.A t/B",
		"gobench|A|procs=2; gobench|A|procs=4":                                            "t/A-2 t/A-4",
		"ib_write_bw||mtu=4096|mlx5_0; ib_write_bw||mtu=1024|mlx5_1":                      "t t",
		"iperf3_tcp||streams=1,server=a; iperf3_tcp||streams=1,server=b":                  "t/server=a t/server=b",
		"own||huge; own||type=x":                                                          "t/huge t/type=x",
	} {
		all := records(log)
		names := New("t", false, all)
		var ids []string
		for _, r := range all {
			ids = append(ids, record.CaseID("t", names.Of(r).Row, r.Size))
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("%s: got %s, want %s", log, got, want)
		}
	}
}

func TestBothBuildsNameACaseAlike(t *testing.T) {
	base, candidate := records("gobench|A|pkg=a; gobench|B|pkg=a,window=1"), records("gobench|A|pkg=a; gobench|B|pkg=a,window=2; gobench|A|pkg=b")
	names := New("t", true, candidate, base)
	for i, want := range []string{"a.A", "B"} {
		if ours, theirs := names.Of(candidate[i]).Row, names.Of(base[i]).Row; ours != want || theirs != want {
			t.Errorf("got %s and %s, want %s", ours, theirs, want)
		}
	}
}

func TestFilesWithOnePeerEachAreRepeats(t *testing.T) {
	first, second := records("x||peer=1"), records("x||peer=2")
	if row := New("t", false, first, second).Of(first[0]).Row; row != "" {
		t.Errorf("in two files: got %q", row)
	}
	if row := New("t", false, append(first, second...), first).Of(first[0]).Row; row != "peer=1" {
		t.Errorf("in one file: got %q", row)
	}
}

func TestAFigureThatTheReleaseDidNotReadIsOnlyInDoubt(t *testing.T) {
	for _, released := range []bool{true, false} {
		store, all := memory{}, records("gobench|A; gobench|Serve")
		store.refresh("t", "gobench|A", released)
		names := New("t", false, all)
		found, err := NewFinder(store, []record.Key{{ID: "t/A"}}).Find(
			names, names.Of(all[1]), record.Key{ID: "t/Serve"}, record.Size{}, record.NewMetric("req/s", record.PerSecond, record.Higher))
		if err != nil || found.Baseline != nil || (found.Doubt != "") != released {
			t.Errorf("released %t: got %+v, %v", released, found, err)
		}
	}
}

func TestRunsThatMeetAtOneSizeAreStillShared(t *testing.T) {
	const log = "x||memory=host||1; x||memory=host||2; x||memory=cuda||1; x||memory=cuda||2"
	store := memory{}
	store.refresh("t", log, true)
	store["t/2"].Samples[1].Value = 11
	if got := store.check(t, "t", log); got != "1, 10, 100, 11" {
		t.Errorf("got %s", got)
	}
}

type memory map[string]result.Stored

func (m memory) Lookup(key record.Key, _ record.Metric) (result.Stored, error) { return m[key.ID], nil }

// refresh stores a log whose nth record has the figure 10 to the n. The first
// release stored no experiment, and no settings in an id.
func (m memory) refresh(test, log string, released bool) {
	all, made := records(log), &result.Baseline{Time: time.Unix(int64(len(m)), 0)}
	names, value := New(test, false, all), 1.0
	for _, r := range all {
		name := names.Of(r)
		id, experiment := record.CaseID(test, name.Row, r.Size), name.Experiment()
		if released {
			id, experiment = record.CaseID(test, names.plainRow(name.experiment), r.Size), ""
		}
		if m[id].Baseline != made {
			m[id] = result.Stored{Baseline: made, Experiment: experiment}
		}
		stored := m[id]
		stored.Samples = append(stored.Samples, record.Sample{Value: value})
		m[id], value = stored, 10*value
	}
}

// check gives each record's baseline figures, "-" for none, "?" where it is in
// doubt, and "+SIZE" for each size that its sweep stopped short of.
func (m memory) check(t *testing.T, test, log string) string {
	t.Helper()
	var keys []record.Key
	for id := range m {
		keys = append(keys, record.Key{ID: id})
	}
	all := records(log)
	finder, names := NewFinder(m, keys), New(test, false, all)
	var got []string
	for _, r := range all {
		name := names.Of(r)
		key := record.Key{ID: record.CaseID(test, name.Row, r.Size)}
		found, err := finder.Find(names, name, key, r.Size, r.Kind())
		if err != nil {
			t.Fatal(err)
		}
		text := "-"
		if found.Baseline != nil {
			text = strings.Trim(fmt.Sprint(values(found.Samples)), "[]")
		}
		if found.Doubt != "" {
			text += "?"
		}
		gaps, err := finder.Beyond(names, name, Line{Instance: r.Instance, Size: r.Size}, key, found)
		if err != nil {
			t.Fatal(err)
		}
		for _, gap := range gaps {
			text += "+" + gap.Size.Digits()
		}
		got = append(got, text)
	}
	return strings.Join(got, ", ")
}

func values(samples []record.Sample) (all []float64) {
	for _, s := range samples {
		all = append(all, s.Value)
	}
	return all
}

func TestACaseFindsItsBaselineWhateverElseIsInTheLog(t *testing.T) {
	const (
		host, gpu = "osu_bw||buffers=H-H||8", "osu_bw||buffers=D-H||8"
		latency   = "osu_latency||||8"
		a, b, ax  = "gobench|A|pkg=a,procs=8", "gobench|A|pkg=b,procs=8", "gobench|X|pkg=a,procs=8"
	)
	for name, c := range map[string]struct {
		stored       []string
		released     bool
		log, want    string
		test, laterT string
	}{
		"a variant is added":        {stored: []string{gpu}, log: host + ";" + gpu, want: "-, 1"},
		"a variant is removed":      {stored: []string{host + ";" + gpu}, log: gpu, want: "10"},
		"another variant alone":     {stored: []string{"osu_bw||||8"}, log: gpu, want: "-"},
		"the newest wins":           {stored: []string{host + ";" + gpu, gpu}, log: host + ";" + gpu, want: "1, 1"},
		"a test is added":           {stored: []string{host}, log: latency + ";" + host, want: "-, 1"},
		"a test is added, no suite": {stored: []string{host}, log: latency + ";" + host, want: "-, 1", test: "osu_bw", laterT: "osu"},
		"a test is removed":         {stored: []string{latency + ";" + host}, log: host, want: "10", test: "osu", laterT: "osu_bw"},
		"a package is added":        {stored: []string{a}, log: b + ";" + a, want: "-, 1"},
		"another machine":           {stored: []string{a}, log: "gobench|A|pkg=a,procs=64", want: "1"},
		"more servers":              {stored: []string{"iperf3_tcp||server=a"}, log: "iperf3_tcp||server=a; iperf3_tcp||server=b", want: "1, 1"},
		"each server its own":       {stored: []string{"iperf3_tcp||server=a; iperf3_tcp||server=b"}, log: "iperf3_tcp||server=b", want: "10"},
		"a -cpu value is added":     {stored: []string{a}, log: "gobench|A|pkg=a;" + a, want: "-, 1"},
		"another depth is added":    {stored: []string{"x||depth=128,peer=1"}, log: "x||depth=1,peer=2; x||depth=128,peer=2", want: "-, 1"},
		"another adapter's MTU":     {stored: []string{"x||mtu=4096|a"}, log: "x||mtu=4096|a; x||mtu=1024|b", want: "1, 1"},
		"the program names itself":  {stored: []string{"nccl||ranks=2"}, log: "gather_perf||ranks=2", want: "1", test: "nccl", laterT: "gather_perf"},
		"another collective":        {stored: []string{"nccl||collective=scatter"}, log: "gather_perf", want: "-"},
		"an echo says more":         {stored: []string{"osu_barrier"}, log: "osu_barrier||ranks=4", want: "1"},

		"released, alone":                {stored: []string{gpu}, released: true, log: gpu, want: "1"},
		"released, pooled":               {stored: []string{host + ";" + gpu}, released: true, log: host + ";" + gpu, want: "1, 10"},
		"released, a variant is added":   {stored: []string{host}, released: true, log: gpu + ";" + host, want: "-?, 1?"},
		"released, a package is added":   {stored: []string{a + ";" + ax}, released: true, log: b + ";" + a + ";" + ax, want: "-?, 1?, 10"},
		"released, a package is gone":    {stored: []string{a + ";" + b}, released: true, log: b, want: "10"},
		"released, -cpu":                 {stored: []string{"gobench|A|pkg=a;" + a}, released: true, log: "gobench|A|pkg=a;" + a, want: "1, 10"},
		"released, a -cpu value is gone": {stored: []string{"gobench|A|pkg=a;" + a}, released: true, log: a, want: "10"},
		"released, a sub-benchmark":      {stored: []string{"gobench|A/n=1|pkg=a"}, released: true, log: a, want: "-"},

		"a short sweep":           {stored: []string{"osu_bw||||1; osu_bw||||2"}, log: "osu_bw||||1", want: "1+2"},
		"on one adapter":          {stored: []string{"x||||1; x||||2; x||||4"}, log: "x|||a|2; x|||a|4; x|||b|1; x|||b|2", want: "10, 100, 1, 10+4"},
		"one size is no sweep":    {stored: []string{"tag_bw||||1; tag_bw||||2"}, log: "tag_bw||||1", want: "1"},
		"shortened and refreshed": {stored: []string{"osu_bw||||1; osu_bw||||2", "osu_bw||||1"}, log: "osu_bw||||1", want: "1"},
	} {
		if c.test == "" {
			c.test, c.laterT = "t", "t"
		}
		store := memory{}
		for _, log := range c.stored {
			store.refresh(c.test, log, c.released)
		}
		if got := store.check(t, c.laterT, c.log); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
