package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

func parseSuite(tests string) *suite.Suite {
	s, err := suite.Parse("", "the bench's suite", []byte("version: 1\ntests:\n"+tests))
	check(err)
	return s
}

func judgeLive(ctx context.Context, opt gate.Options) *result.Run {
	run, err := gate.Check(ctx, opt)
	check(err)
	return run
}

func judged(cases []result.Case) (n int) {
	for _, c := range cases {
		if c.Verdict.Judged() {
			n++
		}
	}
	return n
}

func coverage(run *result.Run) string {
	return fmt.Sprintf("%d of %d judged in %.0f s, exit %d", judged(run.Cases), len(run.Cases), run.Seconds, run.ExitCode())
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
		for range 3 {
			row := judgeLive(ctx, gate.Options{
				Suite: parseSuite(waits), Base: "/", Candidate: "/", BaseEnv: []string{"FIRST=0.01"}, CandidateEnv: []string{"FIRST=" + c.wait},
			}).Cases[0]
			pairs = append(pairs, len(row.Samples))
			caught.add(row.Verdict.Failed())
		}
		printTarget("one of 20 rows slower by "+c.name, fmt.Sprintf("caught %v, in %v pairs", caught, pairs),
			fmt.Sprintf("caught in %d pairs", c.most), caught.hits == caught.of && slices.Max(pairs) <= c.most)
	}
}
