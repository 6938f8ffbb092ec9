package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// scratch is the folder that live runs work in.
var scratch string

// suiteFile writes a suite of the given tests, and gives its path.
func suiteFile(tests string) string {
	path := filepath.Join(scratch, "suite.yaml")
	check(os.WriteFile(path, []byte("version: 1\ntests:"+tests), 0o644))
	return path
}

// runCheck runs `wiregauge check` in a folder, as a user would.
func runCheck(ctx context.Context, dir string, args ...string) *result.Run {
	out := filepath.Join(scratch, "out")
	check(os.RemoveAll(out))
	cmd := exec.CommandContext(ctx, "wiregauge", append([]string{"check", "--no-explain", "--out", out}, args...)...)
	cmd.Dir = dir
	said, failure := cmd.CombinedOutput()
	text, err := os.ReadFile(filepath.Join(out, "results.json"))
	if err != nil {
		check(fmt.Errorf("%v gave no results: %w\n%s", cmd, failure, said))
	}
	run := new(result.Run)
	check(json.Unmarshal(text, run))
	return run
}

func judged(run *result.Run) (n int) {
	for _, c := range run.Cases {
		if c.Verdict.Judged() {
			n++
		}
	}
	return n
}

func coverage(run *result.Run) string {
	text := fmt.Sprintf("%d of %d judged in %.0f s, exit %d", judged(run), len(run.Cases), run.Seconds, run.ExitCode())
	if slowdown, cases := run.RulesOut(); cases > 0 {
		text += fmt.Sprintf("; %s ruled out in %d more", words.Percent(slowdown), cases)
	}
	return text
}

// remarks lists the cases that did not pass.
func remarks(run *result.Run, leaveOut ...result.Verdict) (lines string) {
	for _, c := range run.Cases {
		switch {
		case c.Verdict == result.Pass || slices.Contains(leaveOut, c.Verdict):
		case c.Interval == nil:
			lines += fmt.Sprintf("\n    %-12s %-28s %s", c.Verdict, c.ID, c.Reason)
		default:
			lines += fmt.Sprintf("\n    %-12s %-28s %s (%s to %s), %d pairs", c.Verdict, c.ID,
				words.SignedPercent(*c.Change), words.SignedPercent(c.Interval.Low), words.SignedPercent(c.Interval.High), len(c.Samples))
		}
	}
	return lines
}

// waits times twenty waits of 10 ms. The first takes $FIRST seconds.
const waits = `
  - name: waits
    command:
      - bash
      - -c
      - |
        exec 3<> <(:)
        for row in $(seq 20); do
          began=${EPOCHREALTIME/[.,]/}
          read -r -u 3 -t "$FIRST"
          echo "BenchmarkRow$row 1 $((${EPOCHREALTIME/[.,]/} - began))000 ns/op"
          FIRST=0.01
        done
`

// fewPairs counts the pairs that a large slowdown takes.
func fewPairs(ctx context.Context) {
	for _, c := range []struct {
		name, wait string
		most       int
	}{{"2x", "0.02", 4}, {"30%", "0.013", 8}} {
		var pairs []int
		var caught rate
		for range 5 {
			row := runCheck(ctx, scratch, "--suite", suiteFile(waits), "--budget", "5s",
				"--base-env", "FIRST=0.01", "--candidate-env", "FIRST="+c.wait).Cases[0]
			pairs = append(pairs, len(row.Samples))
			caught.add(row.Verdict.Failed())
		}
		printTarget("one of 20 rows slower by "+c.name, fmt.Sprintf("caught %v, in %v pairs", caught, pairs),
			fmt.Sprintf("caught in %d pairs", c.most), caught.hits == caught.of && slices.Max(pairs) <= c.most)
	}
}
