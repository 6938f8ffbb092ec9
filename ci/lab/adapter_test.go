//go:build lab

package lab

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const namedAdapters = `version: 1
tests:
  - name: uct
    device: rxe0
    engine: {test: am_bw, transport: rc_verbs, sizes: [8], iterations: 20, args: [-w, "2"]}
    limits: {bandwidth: {min: 0.001B/s}}
  - name: idle
    device: rxe0
    command: [sh, -c, "echo BenchmarkA 1 5 ns/op", "{device}"]
    limits: {latency: {max: 1s}}
`

// UCT knows an adapter only with its port, which the suite leaves out.
func TestASuiteRunsUCTOnItsAdapter(t *testing.T) {
	fullPassOnly(t)
	g, before, idle := newGate(t, namedAdapters, "uct"), packets(t, "rxe0"), packets(t, "rxe1")
	g.flags = []string{"--suite", filepath.Join(g.dir, "suite.yaml"), "--filter", "uct", "--candidate", "/usr"} // limits alone, so no store
	g.untilMeasured(time.Millisecond, func(flag string) (bool, bool) {
		_, cases := g.check(nil, flag)
		return cases[0].Verdict == "pass", false
	})
	if sent := packets(t, "rxe0") - before; sent < 20 || packets(t, "rxe1") != idle {
		t.Errorf("the kernel counted %d packets on rxe0, and %d on rxe1", sent, packets(t, "rxe1")-idle)
	}
}

func TestACommandThatLeavesItsAdapterIdleGetsAWarning(t *testing.T) {
	g := newGate(t, namedAdapters, "idle")
	g.check(nil, "--budget 1ms")
	if results := read(t, g.dir, "results.json"); !strings.Contains(results, "rxe0:1 counted no traffic") {
		t.Error(results)
	}
}
