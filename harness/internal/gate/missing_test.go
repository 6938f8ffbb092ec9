package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// commit records the project on a branch of main, which the first call makes.
func (p *project) commit(message string) {
	p.Helper()
	out := testenv.Run(p, p.dir, nil, "sh", "-ec", `
		commit() { git -c user.name=author -c user.email=author@example.org commit -q --allow-empty -m "$1"; }
		if [ ! -d .git ]; then git init -q -b main; git add suite.yaml; commit first; git checkout -q -b change; fi
		commit "$1"`, "sh", message)
	if out.Code != 0 {
		p.Fatal(out)
	}
}

var pullRequest = []string{"--base", "old", "--candidate", "new", "--base-ref", "main", "--no-explain"}

func TestAVanishedRowIsNeverPassedOver(t *testing.T) {
	p := newProject(t, prefixed)
	p.bench("old/bench", "Same", 100, "Gone", 100)
	p.bench("new/bench", "Same", 100, "Renamed", 100)
	p.commit("Rename a benchmark")
	p.check(0, append(slices.Clone(pullRequest), "--require-all=false")...)
	p.contains("status.txt", p.read("wiregauge-out/status.txt"), "Incomplete", "1 missing")

	required := append(slices.Clone(pullRequest), "--require-baseline")
	run := p.check(3, required...)
	p.want(run, "b/Gone", result.Error, "not measured")
	p.want(run, "b/Renamed", result.Error, "--require-baseline")

	p.commit("Waive\n\nWiregauge-Waive: * -- everything")
	p.want(p.check(3, required...), "b/Renamed", result.Error, "--require-baseline")
	p.commit("Waive\n\nWiregauge-Waive: b/BenchmarkGone, b/BenchmarkRenamed -- its new name")
	p.want(p.check(0, required...), "b/Gone", result.Skipped, "")
	p.contains("status.txt", p.read("wiregauge-out/status.txt"), "1 waived")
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

func TestRetiringLetsARemovalThrough(t *testing.T) {
	p := newProject(t, plain)
	p.bench("bench", "A", 100, "Gone", 100)
	p.refresh()
	p.bench("bench", "A", 100)
	p.want(p.check(3), "b/Gone", result.Error, "has a baseline")
	p.run(0, "baseline", "retire", "b/BenchmarkGone", "--reason", "removed")
	p.check(0)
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
