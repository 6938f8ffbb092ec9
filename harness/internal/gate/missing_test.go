package gate_test

import (
	"fmt"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestAVanishedRowIsNeverPassedOver(t *testing.T) {
	f := newFake(t, "waivers: any\n"+plain)
	f.base, f.candidate = always(times("Same", 100, "Gone", 100)), always(times("Same", 100, "Renamed", 100))
	f.RequireAll = false
	f.contains("the status", f.status(f.check(0)), "Incomplete", "1 missing")

	f.RequireAll, f.RequireBaseline = true, true
	run := f.check(3)
	f.want(run, "b/Gone", result.Error, "not measured")
	f.want(run, "b/Renamed", result.Error, "--require-baseline")

	f.waive(0, "*")
	f.want(f.check(3), "b/Renamed", result.Error, "--require-baseline")
	f.waive(0, "b/BenchmarkGone", "b/BenchmarkRenamed")
	run = f.check(0)
	f.want(run, "b/Gone", result.Skipped, "")
	f.contains("the status", f.status(run), "1 waived")
}

func TestRetiringLetsARemovalThrough(t *testing.T) {
	f := newFake(t, plain)
	f.candidate = always(times("A", 100, "Gone", 100))
	f.refresh()
	f.candidate = always(times("A", 100))
	f.want(f.check(3), "b/Gone", result.Error, "has a baseline")
	if _, err := f.writer().Retire(t.Context(), "b/BenchmarkGone"); err != nil {
		t.Fatal(err)
	}
	f.check(0)
}

// sweep is what osu_latency prints for some sizes.
func sweep(sizes ...int) program {
	output := "# OSU MPI Latency Test v7.1\n# Size Latency (us)\n"
	for _, size := range sizes {
		output += fmt.Sprintf("%d 1.50\n", size)
	}
	return always(output)
}

func TestASweepThatStopsShortIsMissed(t *testing.T) {
	f := newFake(t, plain)
	f.candidate = sweep(8, 16, 32)
	f.refresh()
	f.candidate = sweep(8)
	run := f.check(3)
	f.want(run, "b/16", result.Error, "short of its baseline")
	f.want(run, "b/32", result.Error, "short of its baseline")

	f.candidate = sweep(8, 16)
	f.waive(0, "b/32")
	f.want(f.check(0), "b/32", result.Skipped, "")
}

func TestACaseWithNoBaselineSaysWhatToDo(t *testing.T) {
	f := newFake(t, plain)
	f.candidate = always(times("A", 100))
	f.want(f.check(3), "b/A", result.NoBaseline, "wiregauge baseline refresh")
	f.DBNamed = true
	f.want(f.check(3), "b/A", result.Error, f.DB)

	f.refresh()
	f.candidate = always(times("A", 100, "New", 100))
	f.want(f.check(0), "b/New", result.NoBaseline, "wiregauge baseline refresh")
	f.Source = result.Source{PullRequest: "7", Branch: "change", Target: "stable"}
	f.want(f.check(3), "b/A", result.Error, "the target branch stable has no baseline")
}
