package gate_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// savedProject is a repository with the logs of one public input. An input that does
// not name its files is base.log.
func savedProject(t *testing.T, input string) *project {
	text, err := os.ReadFile(testenv.Data(t, "saved", input))
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, "tests: [{name: saved}]")
	p.commit("logs")
	heading := regexp.MustCompile(`(?m)^==> (.*) <==\n`)
	logs := heading.Split(string(text), -1)
	p.write("base.log", logs[0])
	for i, name := range heading.FindAllStringSubmatch(string(text), -1) {
		p.write(name[1], logs[i+1])
	}
	p.refresh("--results", "base.log")
	return p
}

func TestTwoLevelsOfOneCommitAreNoise(t *testing.T) {
	p := savedProject(t, "20-two-levels-same-commit.txt")
	for run := 1; run <= 5; run++ {
		p.run(0, "baseline", "record", "--suite", "suite.yaml", "--results", fmt.Sprintf("run%d.log", run))
	}
	p.want(p.check(0, "--results", "new.log"), "saved/Ping", result.Inconclusive, "5 earlier runs")
	p.write("slow.log", regexp.MustCompile(`32(\d\d) ns`).ReplaceAllString(p.read("new.log"), "97$1 ns"))
	p.check(1, "--results", "slow.log")
}

func TestEqualReferenceSamplesAreAllReported(t *testing.T) {
	p := savedProject(t, "21-equal-baseline-samples.txt")
	c := p.check(0, "--results", "base.log").Cases[0]
	if got := judge.Values(c.ReferenceSamples); len(got) != 5 || !slices.Equal(got, judge.Values(c.Samples)) {
		t.Errorf("the reference samples are %v", got)
	}
}

func TestANoisySweepIsNoRegression(t *testing.T) {
	p := savedProject(t, "22-noisy-sweep-unchanged.txt")
	p.want(p.check(0, "--results", "new.log"), "saved/524288", result.Inconclusive, "scatter both ways")
	if run := p.check(0, "--results", "new.log", "--filter", "^saved/524288$"); len(run.Cases) != 1 {
		t.Errorf("the filter chose %d cases", len(run.Cases))
	}
	p.check(1, "--results", "slow.log")
	p.run(1, "baseline", "refresh", "--reason", "slow", "--suite", "suite.yaml", "--results", "slow.log")
	p.refresh("--results", "new.log")
}

func TestADirectionIsAskedForAndThenUsed(t *testing.T) {
	p := newProject(t, "tests: [{name: saved}]")
	p.write("base.log", "BenchmarkA 1 400 widgets\n")
	p.write("new.log", "BenchmarkA 1 100 widgets\n")
	p.want(p.check(3, "--results", "new.log"), "saved/A", result.Error, `metric: {name: "widgets", better: higher}`)

	// A lone limit says which side is the bad one.
	p.write("suite.yaml", "tests: [{name: saved, limits: {widgets: {min: 200}}}]")
	p.check(0, "--results", "base.log")
	p.check(1, "--results", "new.log")

	p.write("suite.yaml", "tests: [{name: saved, metric: {name: Widgets, better: higher}}]")
	p.commit("a direction")
	p.refresh("--results", "base.log")
	p.check(1, "--results", "new.log")
}

func TestASizeThatIMBGivesUpOnIsNeverLost(t *testing.T) {
	const start = "# Benchmarking Bcast\n# #processes = 4\n#bytes #repetitions t[usec]\n1 9 1.00\n"
	p := newProject(t, "tests: [{name: saved}]")
	p.commit("logs")
	p.write("whole.log", start+"2 9 1.00\n")
	p.write("memory.log", start+"2 out-of-mem.; needed X= 1.001 GB\n")
	p.write("slow.log", start+"2 9 1.00\n4 time-out.; Time limit is over\n")
	p.refresh("--results", "whole.log")
	p.want(p.check(3, "--results", "memory.log"), "saved/Bcast/np4/2", result.Error, "the sweep stopped at 1 B")
	p.want(p.check(3, "--results", "slow.log"), "saved/Bcast/np4/4", result.Error, "time-out")
	p.run(0, "baseline", "retire", "saved/Bcast/np4/4", "--force", "--reason", "too slow to measure")
	p.want(p.check(0, "--results", "slow.log"), "saved/Bcast/np4/4", result.Skipped, "retired")
}

func TestWhatAGoLogSaysInPassingIsNeitherStoredNorCompared(t *testing.T) {
	p := newProject(t, "tests: [{name: saved}]")
	p.commit("logs")
	const log = "branch: %s\nimage: %s\ntransport: %s\nwindow: 1\nBenchmarkA 1 100 ns/op\nwindow: 2\nBenchmarkA 1 %d ns/op\n"
	p.write("base.log", fmt.Sprintf(log, "main", "x7-private", "ipv4", 200))
	p.refresh("--results", "base.log")
	if got := p.check(0, "--results", "base.log").Cases[0].Variant; got != "transport=ipv4,window=1" {
		t.Errorf("the variant is %q", got)
	}
	p.write("new.log", fmt.Sprintf(log, "fix", "y8", "ipv4", 900))
	p.want(p.check(1, "--results", "new.log"), "saved/A/window=2", result.Regression, "")
	p.write("new.log", fmt.Sprintf(log, "main", "x7-private", "ipv6", 900))
	p.want(p.check(3, "--results", "new.log"), "saved/A/window=2", result.Error, "transport=ipv6")
}
