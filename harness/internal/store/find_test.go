package store

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// namesIn names a log's cases under a suite's test, or with "" as a saved log goes by.
func namesIn(test, text string) (names []result.Name, log Log) {
	all := testenv.Records(text)
	labels, head := result.NewLabels(false, all), cmp.Or(test, all[0].Test)
	if test == "" && all[0].Test != all[len(all)-1].Test {
		head = result.Family(head)
	}
	log = make(Log)
	for _, r := range all {
		id := result.CaseID{Test: test, Experiment: result.ExperimentOf(r), Size: r.Size}
		name := result.Name{CaseID: id, Label: record.CaseID(head, labels.Row(id.Experiment), r.Size)}
		names = append(names, name)
		log.Add(name)
	}
	return names, log
}

func savedKey(label string) record.Key {
	return record.Key{ID: label, Metric: record.Latency, Class: "zen3"}
}

// storeLog stores a log whose nth record has the figure 10 to the n. An unnamed
// baseline has no experiment, and no settings in its label.
func (p project) storeLog(src result.Source, test, text string, unnamed bool) {
	names, _ := namesIn(test, text)
	var cases []result.Case
	for i, name := range names {
		c := result.Case{Subject: result.Subject{Key: savedKey(name.Label), Unit: record.Seconds, Experiment: name.Text()}}
		if unnamed {
			c.ID, c.Experiment = strings.Replace(c.ID, "/"+name.Variant+"/", "/", 1), ""
		}
		c.Samples = []record.Sample{{Value: math.Pow10(i)}}
		cases = append(cases, c)
	}
	p.refresh(src, cases...)
}

// find gives each case's baseline figure, "-" where it is new, and "?" where it needs a refresh.
func (p project) find(src result.Source, test, text string) string {
	set := p.open(src)
	names, log := namesIn(test, text)
	var found []string
	for _, name := range names {
		switch stored := must(set.Find(name, log, savedKey(name.Label), seconds))(p.T); {
		case stored.Baseline != nil:
			found = append(found, fmt.Sprint(valueOf(stored)))
		case set.Expected(stored.Lack):
			found = append(found, "?")
		default:
			found = append(found, "-")
		}
	}
	return strings.Join(found, " ")
}

func TestACaseFindsItsBaselineWhateverElseIsInTheLog(t *testing.T) {
	const (
		host, gpu = "osu_bw||buffers=H-H||8", "osu_bw||buffers=D-H||8"
		latency   = "osu_latency||||8"
		a, b, ax  = "gobench|A|pkg=a,procs=8", "gobench|A|pkg=b,procs=8", "gobench|X|pkg=a,procs=8"
	)
	for name, c := range map[string]struct {
		stored           []string
		log, want        string
		unnamed, noSuite bool
	}{
		"a variant is added":                {stored: []string{gpu}, log: host + ";" + gpu, want: "- 1"},
		"a variant is removed":              {stored: []string{host + ";" + gpu}, log: gpu, want: "10"},
		"two runs swap places":              {stored: []string{host + ";" + gpu}, log: gpu + ";" + host, want: "10 1"},
		"another variant alone":             {stored: []string{"osu_bw||||8"}, log: gpu, want: "?"},
		"the newest wins":                   {stored: []string{host + ";" + gpu, gpu}, log: host + ";" + gpu, want: "1 1"},
		"a test is added":                   {stored: []string{host}, log: latency + ";" + host, want: "- 1"},
		"a test is added, no suite":         {stored: []string{host}, log: latency + ";" + host, want: "- 1", noSuite: true},
		"a test is removed, no suite":       {stored: []string{latency + ";" + host}, log: host, want: "10", noSuite: true},
		"a package is added":                {stored: []string{a}, log: b + ";" + a, want: "- 1"},
		"another machine":                   {stored: []string{a}, log: "gobench|A|pkg=a,procs=64", want: "1"},
		"more servers":                      {stored: []string{"iperf3_tcp||server=a"}, log: "iperf3_tcp||server=a; iperf3_tcp||server=b", want: "1 1"},
		"each server its own":               {stored: []string{"iperf3_tcp||server=a; iperf3_tcp||server=b"}, log: "iperf3_tcp||server=b", want: "10"},
		"a -cpu value is added":             {stored: []string{a}, log: "gobench|A|pkg=a,procs=2;" + a, want: "- 1"},
		"another depth is added":            {stored: []string{"x||depth=128,peer=1"}, log: "x||depth=1,peer=2; x||depth=128,peer=2", want: "- 1"},
		"two other depths":                  {stored: []string{"x||depth=128"}, log: "x||depth=1; x||depth=2", want: "? ?"},
		"another Go configuration":          {stored: []string{"gobench|A|branch=main,transport=tcp"}, log: "gobench|A|branch=main,transport=shm", want: "?"},
		"another hyperfine parameter":       {stored: []string{"hyperfine|x|mtu=1500"}, log: "hyperfine|x|mtu=9000", want: "?"},
		"one program takes another's place": {stored: []string{"googlebench|A|program=a; googlebench|A|program=b"}, log: "googlebench|A|program=c", want: "-"},
		"a number leaves a Go name":         {stored: []string{"gobench|A/x-8"}, log: "gobench|A/x|procs=8", want: "1"},
		"a number joins a Go name":          {stored: []string{"gobench|A/x|procs=8"}, log: "gobench|A/x-8", want: "1"},
		"another number joins it":           {stored: []string{"gobench|A/x|procs=8"}, log: "gobench|A/x-16", want: "-"},
		"another adapter's MTU":             {stored: []string{"x||mtu=4096|a"}, log: "x||mtu=4096|a; x||mtu=1024|b", want: "1 1"},
		"the program names itself":          {stored: []string{"nccl||ranks=2"}, log: "gather_perf||ranks=2", want: "1", noSuite: true},
		"another collective":                {stored: []string{"nccl||collective=scatter"}, log: "gather_perf", want: "?"},
		"an echo says more":                 {stored: []string{"osu_barrier"}, log: "osu_barrier||ranks=4", want: "1"},

		"unnamed, alone":                {stored: []string{gpu}, unnamed: true, log: gpu, want: "1"},
		"unnamed, pooled":               {stored: []string{host + ";" + gpu}, unnamed: true, log: gpu + ";" + host, want: "? ?"},
		"unnamed, pooled, one is left":  {stored: []string{host + ";" + gpu}, unnamed: true, log: gpu, want: "?"},
		"unnamed, a variant is added":   {stored: []string{host}, unnamed: true, log: gpu + ";" + host, want: "? ?"},
		"unnamed, a package is added":   {stored: []string{a + ";" + ax}, unnamed: true, log: b + ";" + a + ";" + ax, want: "? ? 10"},
		"unnamed, a package is gone":    {stored: []string{a + ";" + b}, unnamed: true, log: b, want: "10"},
		"unnamed, -cpu":                 {stored: []string{"gobench|A|pkg=a;" + a}, unnamed: true, log: "gobench|A|pkg=a;" + a, want: "1 10"},
		"unnamed, a -cpu value is gone": {stored: []string{"gobench|A|pkg=a;" + a}, unnamed: true, log: a, want: "10"},
		"unnamed, a sub-benchmark":      {stored: []string{"gobench|A/n=1|pkg=a"}, unnamed: true, log: a, want: "-"},
	} {
		p, test := newProject(t), "t"
		if c.noSuite {
			test = ""
		}
		for _, log := range c.stored {
			p.storeLog(onMain, test, log, c.unnamed)
		}
		if got := p.find(onMain, test, c.log); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestARunWithOnlyTheJoinedExperimentFindsItsBaseline(t *testing.T) {
	p := newProject(t)
	p.storeLog(onMain, "t", "osu_bw||buffers=H-H||8", false)
	c := result.Case{Subject: result.Subject{
		Key: savedKey("t/osu_bw/8"), Test: "t", Size: record.Bytes(8), Unit: record.Seconds, Experiment: "osu_bw [buffers=H-H]",
	}}
	if stored := must(p.open(onMain).replacedBy(c, nil, c.Key))(t); stored.Label != "t/8" {
		t.Errorf("got %+v", stored)
	}
}

func TestTheBranchCountsBeforeTheLabel(t *testing.T) {
	const four, eight = "gobench|A|procs=4", "gobench|A|procs=8"
	_, c := checkout(t)
	feature := result.Source{Branch: "feature"}

	p := newProject(t)
	p.storeLog(result.Source{Branch: "main", Commit: c[1]}, "t", eight, false)
	p.storeLog(feature, "t", four+";"+eight, false)
	if onMain, onFeature := p.find(onMain, "t", eight), p.find(feature, "t", eight); onMain != "1" || onFeature != "10" {
		t.Errorf("main got %s, and the feature branch %s", onMain, onFeature)
	}
	p.storeLog(result.Source{Branch: "main", Commit: c[3]}, "t", four+";"+eight, false)
	if before, after := p.find(pullRequest("main", c[2]), "t", eight), p.find(pullRequest("main", c[4]), "t", eight); before != "1" || after != "10" {
		t.Errorf("a fork before the refresh got %s, and one after it %s", before, after)
	}

	const both = "osu_bw||buffers=H-H||8; osu_bw||buffers=D-H||8"
	p = newProject(t)
	p.storeLog(onMain, "t", "osu_bw||buffers=H-H||8", true)
	p.storeLog(feature, "t", both, false)
	if got := p.find(onMain, "t", both); got != "? ?" {
		t.Errorf("another branch settled main's doubt: %s", got)
	}
}
