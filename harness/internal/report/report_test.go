package report

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func printed(t *testing.T, run *result.Run, colour bool) string {
	t.Helper()
	var text strings.Builder
	if err := NewView(run).Terminal(&text, colour); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestGolden(t *testing.T) {
	dir := saved(t, everyVerdict())
	reports := map[string]string{"terminal.txt": printed(t, everyVerdict(), false)}
	for _, name := range []string{"junit.xml", "summary.md", "results.tap", "plot.csv"} {
		reports[name] = read(t, dir, name)
	}
	for name, got := range reports {
		if *update {
			if err := os.WriteFile(filepath.Join("testdata", name+".golden"), []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(read(t, "testdata", name+".golden"), got); diff != "" {
			t.Errorf("%s (-want +got; -update accepts it):\n%s", name, diff)
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	plain, coloured := printed(t, everyVerdict(), false), printed(t, everyVerdict(), true)
	if plain == coloured || words.NoColour(coloured) != plain {
		t.Errorf("with colour:\n%s", coloured)
	}
}

func TestFindingsJoinOnlyNeighbours(t *testing.T) {
	onAdapter := func(name string, list []result.Case) []result.Case {
		for i := range list {
			list[i].Instance = name
		}
		return list
	}
	reversed := sweep("bw", 0.1, 0.2, 0.3)
	slices.Reverse(reversed)
	crash := func(size int64, reason string) result.Case {
		return bare("bw", size, record.Bandwidth, result.Error, reason)
	}
	for name, test := range map[string]struct {
		cases []result.Case
		want  []string
	}{
		"a pass between":   {sweep("bw", 0.1, 0.1, 0, 0.3), []string{"bw/8192", "bw 1 KiB to 2 KiB"}},
		"planned in order": {reversed, []string{"bw 1 KiB to 4 KiB"}},
		"other tests":      {append(sweep("a", 0.1), sweep("b", 0, 0.2)...), []string{"b/2048", "a/1024"}},
		"other adapters": {
			append(onAdapter("mlx5_0", sweep("bw", 0.1, 0)), onAdapter("mlx5_1", sweep("bw", 0, 0.2))...),
			[]string{"bw/2048 [mlx5_1]", "bw/1024 [mlx5_0]"},
		},
		"one crash": {[]result.Case{crash(1, "hung"), crash(2, "hung"), crash(4, "killed")}, []string{"bw 1 B to 2 B", "bw/4"}},
	} {
		got := mapped(NewView(newRun(test.cases...)).findings, func(f finding) string { return join(" ", f.name(), f.sizes()) })
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestStandingNeverOverstates(t *testing.T) {
	of := func(verdicts ...result.Verdict) *result.Run {
		return newRun(mapped(verdicts, func(v result.Verdict) result.Case { return bare("t", 8, record.Latency, v, "") })...)
	}
	strict, stopped := of(result.Pass, result.Inconclusive), of(result.Pass)
	incomplete := of(result.Pass, result.Skipped)
	incomplete.Cases[1].Missing = true
	compared, doubtful := of(result.Pass), of(result.Inconclusive)
	compared.Cases[0].Compared, doubtful.Cases[0].SeriousDoubt = result.ByPairs, true
	strict.Strict, stopped.Stopped = true, "SIGTERM"
	for _, test := range []struct {
		run  *result.Run
		want string
	}{
		{of(result.Pass, result.Improved, result.Skipped), "Passed, but only limits were checked"},
		{compared, "Passed"},
		{doubtful, "Could not measure"},
		{of(result.Pass, result.Inconclusive), "Nothing failed"},
		{of(result.Advisory), "Nothing failed"},
		{of(result.Inconclusive), "Inconclusive"},
		{incomplete, "Incomplete"},
		{strict, "Inconclusive"},
		{stopped, "Stopped early"},
		{of(result.Pass, result.Error), "Could not measure"},
		{of(result.Skipped, result.NoBaseline), "Nothing was judged"},
		{of(), "Nothing was judged"},
		{of(result.Error, result.Corrupt), "Failed"},
	} {
		if got, _ := outcome(NewView(test.run)); got != test.want {
			t.Errorf("%s: got %q, want %q", tally(NewView(test.run)), got, test.want)
		}
	}
}

func listing(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return mapped(entries, os.DirEntry.Name)
}

func TestOnlyOurFilesAreRemoved(t *testing.T) {
	dir := saved(t, fabric(50))
	theirs := []string{".junit.xml.swp", "junit.xml.old", "notes.txt", "report-map-final.png"}
	for _, name := range append(theirs, ".junit.xml5577006791947779410") {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(Clear(dir), NewView(everyVerdict()).Save(dir, []string{" TAP"})); err != nil {
		t.Fatal(err)
	}
	want := append([]string{listName, "junit.xml", "report.css", "report.html", "results.json", "results.tap", "status.txt", "summary.md"}, theirs...)
	slices.Sort(want)
	if got := listing(t, dir); !slices.Equal(got, want) {
		t.Errorf("after Save: %q, want %q", got, want)
	}
	if err := Clear(dir); err != nil {
		t.Fatal(err)
	}
	if got := listing(t, dir); !slices.Equal(got, theirs) {
		t.Errorf("after Clear: %q, want %q", got, theirs)
	}
}

func TestOneFailedFileSparesTheRest(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "junit.xml", "in the way"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := NewView(everyVerdict()).Save(dir, nil); err == nil || !strings.Contains(err.Error(), "junit.xml") {
		t.Errorf("error %v does not name junit.xml", err)
	}
	if got, want := listing(t, dir), []string{listName, "junit.xml", "report.css", "report.html", "results.json", "status.txt", "summary.md"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadOptions(t *testing.T) {
	if err := checkFormats([]string{"tap", "csv"}); err == nil || !strings.Contains(err.Error(), `"csv"; use tap, plot, gobench`) {
		t.Errorf("an unknown format: %v", err)
	}
	dir := saved(t, newRun())
	if err := Clear(filepath.Join(dir, "summary.md")); err == nil || !strings.Contains(err.Error(), "--out") {
		t.Errorf("a file for a folder: %v", err)
	}
	if err := Clear(filepath.Join(dir, "absent")); err != nil {
		t.Errorf("a folder that is not there yet: %v", err)
	}
}

func TestLongSummariesStayShort(t *testing.T) {
	wordy := newRun(crowded().Cases[:320]...)
	for i := range wordy.Cases {
		wordy.Cases[i].ID = strings.Repeat("x", 1000) + wordy.Cases[i].ID
		wordy.Cases[i].Output = strings.Repeat(strings.Repeat("y", 5000)+"\n", 20)
	}
	for _, run := range []*result.Run{crowded(), wordy} {
		var text strings.Builder
		if err := writeMarkdown(&text, NewView(run)); err != nil {
			t.Fatal(err)
		}
		summary := text.String()
		if len(summary) > 60000 || !strings.Contains(summary, "more cases") || !strings.Contains(summary, "Wiregauge-Waive") ||
			strings.Count(summary, "<details>") != strings.Count(summary, "</details>") {
			t.Errorf("summary.md has %d bytes:\n%.5000s", len(summary), summary)
		}
	}
}

func TestABandIsOneFindingAndNoAverage(t *testing.T) {
	run := newRun()
	for i, change := range []float64{0.063, 0.31} {
		c := paired("imb/Allreduce", 1<<i, record.Rate, result.Regression, 1e6, change)
		c.Band = &result.Band{From: record.Bytes(1), To: record.Bytes(2), Change: 0.19}
		run.Cases = append(run.Cases, c)
	}
	if text := printed(t, run, false); !strings.Contains(text, "FAIL  imb/Allreduce  rate  1 B to 2 B: 6.3% to 31% lower rate") {
		t.Error(text)
	}
	for name, text := range forPeople(t, run) {
		if strings.Contains(text, "19%") {
			t.Errorf("%s has the average:\n%s", name, text)
		}
	}
}

func TestZeroIsShownAsAFigure(t *testing.T) {
	c := bare("codec", 8, "allocs/op", result.Regression, "")
	c.Unit, c.Better, c.Compared, c.Value = "allocs/op", record.Lower, result.ByPairs, 1
	c.ReferenceSamples, c.Samples = launches(0, 3, 1), []record.Sample{{Value: 1}, {Value: 1}}
	run := newRun(c)
	dir := saved(t, run)
	for text, want := range map[string]string{
		printed(t, run, false):      "0 allocs/op -> 1 allocs/op  up from zero",
		read(t, dir, "report.html"): "base (3)",
		read(t, dir, "gobench.txt"): "size=8 1 0 allocs/op",
		read(t, dir, "plot.csv"):    "codec/8 allocs/op (allocs/op)\n1\n",
	} {
		if !strings.Contains(text, want) || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestAnExplainedCaseIsAFindingWhateverItsVerdict(t *testing.T) {
	for _, verdict := range []result.Verdict{result.Pass, result.Improved, result.Inconclusive} {
		run := newRun()
		for i := range shownDoubts + 2 {
			run.Cases = append(run.Cases, paired(fmt.Sprint("noisy", i), 8, record.Latency, result.Inconclusive, 1e-6, 0.04))
		}
		asked := paired("asked", 8, record.Latency, verdict, 1e-6, 0.01)
		asked.Explanation = explanation()
		run.Cases = append(run.Cases, asked)
		dir := saved(t, run)
		for _, text := range []string{printed(t, run, false), read(t, dir, "summary.md"), read(t, dir, "junit.xml"), read(t, dir, "report.html")} {
			if !strings.Contains(text, asked.Explanation.Lines[0]) {
				t.Errorf("%s is not explained in:\n%s", verdict, text)
			}
		}
	}
}

func TestAdviceFitsItsReader(t *testing.T) {
	cluster := fabric(8)
	cluster.Fabric = &result.Fabric{Drain: []result.BadHost{{Host: "node0003"}}}
	stored := newRun(paired("t", 8, record.Latency, result.Regression, 1e-6, 0.2))
	stored.Source.CI, stored.Cases[0].Compared = "jenkins", result.ByStored
	removed := newRun(bare("t", 8, record.Latency, result.Error, "only the base has it"))
	removed.Cases[0].Missing = true
	for _, test := range []struct {
		run            *result.Run
		want, unwanted string
	}{
		{cluster, "drain.txt lists the 1 host", "Waive|your clone|message size"},
		{stored, "build on one of them", "your clone"},
		{removed, "If you removed or renamed", "If this is intended"},
	} {
		if text := read(t, saved(t, test.run), "summary.md"); !strings.Contains(text, test.want) || regexp.MustCompile(test.unwanted).MatchString(text) {
			t.Errorf("want %q and not %q in:\n%s", test.want, test.unwanted, text)
		}
	}
}

func TestAnInterimSaveNeverLeavesAReportMissing(t *testing.T) {
	dir := saved(t, everyVerdict())
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(watch)
	if _, err := unix.InotifyAddWatch(watch, dir, unix.IN_DELETE); err != nil {
		t.Fatal(err)
	}
	if err := NewView(everyVerdict()).Save(dir, nil); err != nil {
		t.Fatal(err)
	}
	events := make([]byte, 1<<16)
	if n, _ := unix.Read(watch, events); n > 0 {
		t.Errorf("files were removed: %q", events[:n])
	}
}

func TestAnExcuseIsNamedWhateverItsReason(t *testing.T) {
	c := paired("ucx/get", 8, record.Latency, result.Advisory, 90e-9, 0.2)
	c.Reason = "slower in 12 of 12 pairs"
	c.Excuse = &result.Excuse{Kind: "muted", Author: "maintainer", Reason: "slow"}
	dir := saved(t, newRun(c))
	for name, want := range map[string]string{junitName: `; muted by maintainer: slow"`, "results.tap": "; muted by maintainer: slow\n"} {
		if text := read(t, dir, name); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, text)
		}
	}
}
