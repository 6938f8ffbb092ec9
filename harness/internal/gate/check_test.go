package gate_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	plain    = "tests: [{name: b, command: [./bench]}]"
	prefixed = `tests: [{name: b, command: ["{prefix}/bench"]}]`
)

func TestLimitsWorkOnTheFirstRun(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench], limits: {latency: {min: 50ns, max: 200ns}}}]")
	p.bench("bench", "Fine", 100, "Slow", 300, "Fast", 10)
	run := p.check(1)
	p.want(run, "b/Fine", result.Pass, "within its limits")
	slow := p.want(run, "b/Slow", result.Regression, "300 ns is 50% above the limit of 200 ns confirmed on")
	p.contains("warnings", strings.Join(p.want(run, "b/Fast", result.Pass, "").Warnings, " "), "better than its range")

	again := testenv.Run(t, p.dir, p.env(), "sh", "-c", `PATH="$1:$PATH"; `+slow.Again, "sh", filepath.Dir(p.program[0]))
	if cases := p.results().Cases; again.Code != 1 || len(cases) != 1 || cases[0].ID != slow.ID {
		t.Errorf("%s does not repeat just that case: %v", slow.Again, again)
	}
	p.want(p.check(3, "--require-baseline", "--filter", "Fine"), "b/Fine", result.Error, "wiregauge baseline refresh")
}

func TestStoredBaseline(t *testing.T) {
	p := newProject(t, plain)
	p.bench("bench", "A", 100, "B", 100, "C", 100, "Gone", 100)
	p.want(p.check(3), "b/A", result.NoBaseline, "wiregauge baseline refresh")
	p.refresh()
	store := p.read(".wiregauge/baselines.db")

	p.bench("bench", "A", 101, "B", 200, "C", 50, "New", 100)
	run := p.check(1)
	p.want(run, "b/A", result.Pass, "ruled out")
	p.want(run, "b/C", result.Improved, "")
	p.want(run, "b/New", result.NoBaseline, "")
	p.want(run, "b/Gone", result.Error, "has a baseline")
	if c := p.want(run, "b/B", result.Regression, "confirmed on"); *c.Change != 1 || c.Compared != result.ByStored || c.Detectable == nil {
		t.Errorf("twice as slow is reported as %+v", c)
	}
	p.contains("junit.xml", p.read("wiregauge-out/junit.xml"), "<failure", "100 ns", "200 ns", "100% slower", "threshold 5%", "wiregauge check --filter")
	if p.read(".wiregauge/baselines.db") != store {
		t.Error("check changed the store")
	}

	p.run(0, "baseline", "mute", "b/BenchmarkB", "--reason", "known", "--until", "2d")
	p.want(p.check(0, "--require-all=false"), "b/B", result.Advisory, "")
	p.write("suite.yaml", "tests: [{name: b, command: [./bench, --other]}]")
	p.want(p.check(3), "b/A", result.Error, "parameters")
}

func TestPairedBuilds(t *testing.T) {
	p := newProject(t, prefixed)
	p.bench("old dir/bench", "Same", 100, "Slow", 100, "Gone", 100)
	p.bench("new/bench", "Same", 100, "Slow", 106, "New", 100)
	p.write("old dir/bench", p.read("old dir/bench")+"printf o >>order\n")
	p.write("new/bench", p.read("new/bench")+"printf n >>order\n")
	run := p.check(1, "--base", "old dir", "--candidate", "new")
	p.want(run, "b/Same", result.Pass, "")
	p.want(run, "b/New", result.NoBaseline, "base build")
	p.want(run, "b/Gone", result.Error, "candidate gave no result")
	if c := p.want(run, "b/Slow", result.Regression, "confirmed on"); math.Abs(*c.Change-0.06) > 1e-6 || c.Compared != result.ByPairs {
		t.Errorf("got %+v", c)
	}
	if len(run.Programs) != 2 || len(run.Programs[0].Libraries) == 0 || run.Programs[0].BuildID == run.Programs[1].BuildID {
		t.Errorf("programs: %+v", run.Programs)
	}
	if strings.Contains(strings.Join(run.Warnings, " "), "same file") {
		t.Errorf("different builds drew %q", run.Warnings)
	}
	p.contains("warnings", strings.Join(p.check(0, "--base", "new", "--candidate", "new").Warnings, " "), "same file")
	p.check(1, "--base", "old dir", "--candidate", "new")
	order := p.read("order")
	p.contains("the order within pairs", order, "nn", "oo")
}

func TestSavedResults(t *testing.T) {
	p := newProject(t, "tests: [{name: bw, limits: {bandwidth: {min: 1MB/s}}}]")
	osu := func(large string) string {
		return "# OSU MPI Bandwidth Test v5.6.2\n# Size      Bandwidth (MB/s)\n1   7.53\n1024   " + large + "\n"
	}
	p.write("main.log", osu("3000.00"))
	p.write("pr.log", osu("1980.00"))
	p.refresh("--results", "main.log")
	if c := p.want(p.check(1, "--results", "pr.log"), "bw/1024", result.Regression, "weak evidence"); *c.Change != 0.34 {
		t.Errorf("change is %g", *c.Change)
	}
	p.check(0, "--results", "main.log")
	p.run(3, "check", "--results", "main.log")
	p.want(p.results(), "osu_bw/1024", result.NoBaseline, "")
	p.write("empty.log", "")
	p.want(p.check(3, "--results", "empty.log"), "bw empty.log", result.Error, "")
	p.run(2, "check", "--results", "absent.log")
}

func TestFilterLaunchesOnlyWhatItMeans(t *testing.T) {
	p := newProject(t, `tests:
  - {name: a, command: [./bench, "a{size}"], sizes: [8, 16], limits: {latency: {max: 1s}}}
  - {name: other, command: [./bench, other], limits: {latency: {max: 1s}}}`)
	p.write("bench", "#!/bin/sh\necho $1 >>launched\necho BenchmarkRow 1 5 ns/op\n")
	p.want(p.check(0, "--filter", "^a/8$"), "a/Row/8", result.Pass, "")
	if launched := p.read("launched"); strings.Contains(launched, "other") || strings.Contains(launched, "a16") {
		t.Errorf("launched %q", launched)
	}
	if run := p.check(0, "--filter", "Row"); len(run.Cases) != 3 {
		t.Errorf("a row's name chose %d cases", len(run.Cases))
	}
	p.contains("stderr", p.run(2, "check", "--suite", "suite.yaml", "--filter", "typo").Stderr, "matches no case", "Row")
	if p.read("wiregauge-out/junit.xml") != "" {
		t.Error("an old report was left to be read as new")
	}
}

func TestBadUsage(t *testing.T) {
	p := newProject(t, prefixed)
	p.write("junk.db", "not a database, but long enough to be taken for one at a glance")
	for args, says := range map[string]string{
		"":                            "suite.yaml:2: the test uses {prefix}",
		"--candidate=":                "not a folder",
		"--base .":                    "needs --candidate",
		"--candidate . --budget 0s":   "above zero",
		"--candidate . --filter (":    "--filter",
		"--candidate . --cpus 4000":   "4000",
		"--candidate . --db junk.db":  "junk.db",
		"--candidate . --report pdf":  "pdf",
		"--candidate . --build=true":  "--build makes both",
		"--candidate . --format=osu":  "--format is for --results",
		"--candidate . --no-such-one": "--help",
	} {
		p.contains(args, p.run(2, append([]string{"check", "--suite", "suite.yaml"}, strings.Fields(args)...)...).Stderr, says)
	}
}

var pullRequest = []string{"--base", "old", "--candidate", "new", "--base-ref", "main", "--no-explain"}

func TestWrongDataInALaterLaunchFails(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench], limits: {latency: {max: 1s}}}]")
	table := `printf '# OSU MPI Latency Test v7.1\n# Size Latency (us)\n1 1.50\n2 1.60\n'`
	p.write("bench", "#!/bin/sh\n"+table+"\n"+
		"if [ -e ran ]; then echo 'DATA VALIDATION ERROR: osu_latency exited with status 1 on message size 2.'; exit 1; fi\ntouch ran\n")
	if run := p.check(1); run.Count()[result.Corrupt] == 0 {
		t.Error(run.Count())
	}
}

func TestABenchmarkThatABuildLacks(t *testing.T) {
	p := newProject(t, `tests:
  - {name: "{t}", command: ["{prefix}/{t}"], matrix: {t: [kept, added, removed, future, crashes]}}
  - {name: script, command: [sh, -c, "{prefix}/future --quick"]}`)
	for _, name := range []string{"old/kept", "new/kept", "new/added", "old/removed", "old/crashes"} {
		p.bench(name, "A", 100)
	}
	p.write("new/crashes", "#!/bin/sh\nkill -SEGV $$\n")
	p.commit("Change the benchmarks")
	run := p.check(3, pullRequest...)
	p.want(run, "added/A", result.NoBaseline, "")
	p.want(run, "future", result.Error, "neither build has future")
	p.want(run, "script", result.Error, "neither build has future")
	p.want(run, "removed", result.Error, "")

	p.commit("Waive\n\nWiregauge-Waive: removed, crashes -- intended")
	run = p.check(3, pullRequest...)
	p.want(run, "removed", result.Skipped, "")
	p.want(run, "crashes", result.Error, "SIGSEGV")
}

func TestEverySavedTestIsRequired(t *testing.T) {
	p := newProject(t, "tests: [{name: osu_bw, sizes: [8, 16], limits: {bandwidth: {min: 1MB/s}}}, {name: osu_latency}]")
	p.write("bw.log", "# OSU MPI Bandwidth Test v7.1\n# Size Bandwidth (MB/s)\n8 2500.25\n")
	p.check(0, "--results", "bw.log", "--require-all=false")
	run := p.check(3, "--results", "bw.log")
	p.want(run, "osu_bw/8", result.Pass, "")
	p.want(run, "osu_bw/16", result.Error, "no --results file")
	p.want(run, "osu_latency", result.Error, "no --results file")
}

func TestTheTargetsSuiteDecidesWhichWaiversCount(t *testing.T) {
	p := newProject(t, "waivers: named\n"+prefixed)
	p.bench("old/bench", "A", 100)
	p.bench("new/bench", "A", 200)
	p.commit("Slow down\n\nWiregauge-Waive: * -- x")
	p.write("suite.yaml", "threshold: 900%\n"+prefixed)
	p.check(0, pullRequest...)
	trusted := append(slices.Clone(pullRequest), "--suite-from-target")
	p.contains("warnings", strings.Join(p.check(1, trusted...).Warnings, " "), "waivers: named")
	p.commit("Name it\n\nWiregauge-Waive: b/BenchmarkA up to 100% -- adds a checksum")
	p.want(p.check(0, trusted...), "b/A", result.Advisory, "")

	p.write("suite.yaml", "waivers: off\n"+prefixed)
	p.check(1, pullRequest...)
	if summary := p.read("wiregauge-out/summary.md"); strings.Contains(summary, "Wiregauge-Waive:") {
		t.Errorf("a waiver is offered where none counts:\n%s", summary)
	}
}

func TestTwoEnvironmentsMakeAPair(t *testing.T) {
	p := newProject(t, `tests: [{name: b, command: [sh, -c, "echo BenchmarkA 1 $NS ns/op"], env: {NS: 100}}]`)
	run := p.check(1, "--candidate-env", "NS=104", "--threshold", "2%", "--no-explain")
	if c := p.want(run, "b/A", result.Regression, ""); c.Compared != result.ByPairs || !strings.Contains(c.Again, "NS=104") {
		t.Errorf("got %+v", c)
	}
	p.contains("summary.md", p.read("wiregauge-out/summary.md"), "NS=104")
	if slices.ContainsFunc(run.Warnings, func(w string) bool { return strings.Contains(w, "same") }) {
		t.Errorf("one build is what was asked for: %q", run.Warnings)
	}
	p.want(p.check(0, "--base-env", "NS=200"), "b/A", result.Improved, "")
	p.run(2, "check", "--suite", "suite.yaml", "--base-env", "NS")
}

func TestAMetricInBytesGoesAllTheWay(t *testing.T) {
	p := newProject(t, `tests: [{name: b, command: [cat, out], extract: [{metric: registered, pattern: 'pinned (\d+)', unit: KiB, better: lower}]}]`)
	p.write("out", "pinned 640 KiB\n")
	p.refresh()
	p.want(p.check(0), "b", result.Pass, "")
	p.write("out", "pinned 1280 KiB\n")
	if c := p.want(p.check(1), "b", result.Regression, ""); c.Unit != "B" || c.Value != 1280<<10 || *c.Change != 1 {
		t.Errorf("got %+v", c)
	}
	p.contains("report.html", p.read("wiregauge-out/report.html"), "640 KiB", "1.25 MiB", "100% higher", "<svg")
	p.write("export.txt", p.run(0, "baseline", "export").Stdout)
	p.run(0, "baseline", "import", "--db", "copy.db", "export.txt")
	p.want(p.check(1, "--db", "copy.db"), "b", result.Regression, "")
}

func TestSavedOutputOfARevisedLoopAsksForARefresh(t *testing.T) {
	p := newProject(t, "")
	for _, method := range []int{1, 2, 3} {
		p.write(fmt.Sprint(method, ".json"), row("a", seconds(1)+fmt.Sprintf(`, "launch": {"method": %d}`, method)))
	}
	p.run(0, "baseline", "refresh", "--reason", "test", "--results", "1.json")
	p.run(0, "check", "--results", "2.json")
	p.run(3, "check", "--results", "3.json")
	p.want(p.results(), "t/a", result.Error, "wiregauge baseline refresh")
	p.run(3, "check", "--results", "1.json", "--results", "3.json")
}

func TestScatteredSavedRunsOfAnEngineTestMakeABaseline(t *testing.T) {
	p := newProject(t, "tests: [{name: t, engine: {test: am_lat, transport: shm}}]")
	p.write("t.json", row("a", seconds(1))+row("a", seconds(1.02))+row("a", seconds(1.6)))
	p.refresh("--results", "t.json")
	p.check(0, "--results", "t.json")
}
