package gate_test

import (
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestNoiseIsNotRed(t *testing.T) {
	p := newProject(t, prefixed)
	// The two builds take turns at being the faster, so that no pair settles anything.
	for build, times := range map[string]string{"old": "100 + 100 * (n % 2)", "new": "200 - 100 * (n % 2)"} {
		p.write(build+"/bench", "#!/bin/sh\necho >>$0.n\nn=$(wc -l <$0.n)\necho BenchmarkA 1 $(("+times+")) ns/op\n")
	}
	args := []string{"--base", "old", "--candidate", "new", "--budget", "4s"}
	run := p.check(0, args...)
	p.want(run, "b/A", result.Inconclusive, "can rule out only a slowdown past")
	if slowdown, cases := run.RulesOut(); cases != 1 || slowdown <= 0.05 || run.BudgetNeeded != 0 {
		t.Errorf("it rules out %g in %d cases, and asks for %g s", slowdown, cases, run.BudgetNeeded)
	}
	p.check(3, append(args, "--strict")...)
}

func TestTooFewLaunchesAreNotAMeasurement(t *testing.T) {
	p := newProject(t, `tests: [{name: b, command: ["{prefix}/bench"]}, {name: late, command: ["{prefix}/bench"]}]`)
	p.write("x/bench", "#!/bin/sh\nsleep 0.2\necho BenchmarkA 1 100 ns/op\n")
	out := p.run(3, "check", "--suite", "suite.yaml", "--base", "x", "--candidate", "x", "--budget", "300ms")
	p.contains("the log", out.Stderr, "It takes 4 to measure a test at all: use --budget")
	run := p.results()
	p.want(run, "b/A", result.Error, "not measured: the budget ended after 1 pair")
	if c := p.want(run, "late", result.Error, "before its first launch"); !c.TooFew || run.BudgetNeeded < 2*4*0.4 {
		t.Errorf("it asks for a budget of %g s", run.BudgetNeeded)
	}
}

func TestAnyMetricIsJudged(t *testing.T) {
	p := newProject(t, `tests:
  - name: b
    command: ["{prefix}/bench"]
    extract:
      - {metric: leaks, pattern: 'leaked (\d+)', better: lower}
      - {metric: registered, pattern: 'registered (\d+)', unit: MiB, better: lower}
      - {metric: hits, pattern: 'hit (\d+)', unit: "%", better: higher}`)
	p.write("old/bench", "#!/bin/sh\necho leaked 0, registered 8, hit 90\n")
	p.write("new/bench", "#!/bin/sh\necho leaked 1, registered 8, hit 45\n")
	p.refresh("--candidate", "old")
	for _, against := range [][]string{{"--base", "old"}, nil} {
		run := p.check(1, append(against, "--candidate", "new")...)
		leaks, registered, hits := run.Cases[0], run.Cases[1], run.Cases[2]
		if leaks.Verdict != result.Regression || leaks.Change != nil || leaks.Value != 1 || len(leaks.Samples) != 4 {
			t.Errorf("0 to 1: %+v", leaks)
		}
		if registered.Verdict != result.Pass || registered.Value != 8<<20 || registered.Unit != record.Byte {
			t.Errorf("bytes: %+v", registered)
		}
		if hits.Verdict != result.Regression || *hits.Change != 0.5 || hits.Better != record.Higher {
			t.Errorf("a share that fell: %+v", hits)
		}
	}
}

func TestNeighbouringSizesFormABand(t *testing.T) {
	p := newProject(t, `tests: [{name: b, command: ["{prefix}/bench", "{size}"], sizes: [1, 2, 4, 8, 16]}]`)
	p.write("old/bench", "#!/bin/sh\necho BenchmarkA 1 1000 ns/op\n")
	p.write("new/bench", "#!/bin/sh\ncase $1 in 2|4|8) t=1120;; *) t=1000;; esac\necho BenchmarkA 1 $t ns/op\n")
	run := p.check(1, "--base", "old", "--candidate", "new")
	want := result.Band{From: record.Bytes(2), To: record.Bytes(8), Change: 0.12}
	if band := p.want(run, "b/A/4", result.Regression, "").Band; band == nil || *band != want {
		t.Errorf("got the band %+v", band)
	}
	p.want(run, "b/A/16", result.Pass, "")
}

func TestACrashOfTheBaseAloneIsNotRed(t *testing.T) {
	p := newProject(t, `tests:
  - {name: at-once, command: ["{prefix}/bench", 1]}
  - {name: later, command: ["{prefix}/bench", 3]}
  - {name: never, command: ["{prefix}/bench", 999]}`)
	p.write("old/bench", "#!/bin/sh\necho >>n$1\n[ $(wc -l <n$1) -lt $1 ] || exit 9\necho BenchmarkA 1 1000 ns/op\n")
	p.bench("new/bench", "A", 1000)
	run := p.check(0, "--base", "old", "--candidate", "new")
	p.want(run, "at-once/A", result.NoBaseline, "in the base build, bench exited with status 9")
	p.want(run, "later/A", result.NoBaseline, "(launch 3)")
}
