package gate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// changing writes a benchmark that runs one script for some launches, and then another.
func (p *project) changing(name string, launches int, first, later string) {
	p.write(name, fmt.Sprintf("#!/bin/sh\necho >>\"$0.count\"\nif [ $(wc -l <\"$0.count\") -le %d ]; then\n%s\nelse\n%s\nfi\n", launches, first, later))
}

// row gives the line of a script that prints a record with these further fields.
func row(name, fields string) string {
	return fmt.Sprintf(`echo '{"test": "t", "row": "%s", %s}'`+"\n", name, fields)
}

func seconds(value float64) string {
	return fmt.Sprintf(`"metric": "latency", "unit": "s", "value": %g`, value)
}

const skippedRow = `"metric": "latency", "unit": "s", "status": "skipped", "reason": "no GPU"`

func TestWrongDataInALaterLaunchFails(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench], limits: {latency: {max: 1s}}}]")
	table := `printf '# OSU MPI Latency Test v7.1\n# Size Latency (us)\n1 1.50\n2 1.60\n'`
	p.changing("bench", 1, table, table+"; echo 'DATA VALIDATION ERROR: osu_latency exited with status 1 on message size 2.'; exit 1")
	if run := p.check(1); run.Count()[result.Corrupt] == 0 {
		t.Error(run.Count())
	}
}

func TestAWaivedSlowdownHidesNoCrash(t *testing.T) {
	p := newProject(t, prefixed)
	const allocations = `"metric": "allocs", "unit": "", "better": "lower", "value": `
	p.write("old/bench", "#!/bin/sh\n"+row("a", allocations+"1"))
	p.changing("new/bench", 2, row("a", allocations+"2"), "kill -SEGV $$")
	p.commit("Allocate\n\nWiregauge-Waive: b up to 100% -- meant")
	p.want(p.check(3, pullRequest...), "b/a", result.Error, "SIGSEGV")
}

func TestALaterSkipErasesNoRegression(t *testing.T) {
	p := newProject(t, prefixed)
	p.write("old/bench", "#!/bin/sh\n"+row("a", seconds(1))+row("b", seconds(1))+row("c", skippedRow))
	p.changing("new/bench", 4, row("a", seconds(100))+row("b", seconds(1)), row("a", skippedRow)+row("b", seconds(1)))
	p.commit("Slow down")
	run := p.check(1, append(slices.Clone(pullRequest), "--require-all")...)
	p.want(run, "b/a", result.Regression, "")
	if len(run.Cases) != 2 {
		t.Errorf("a row that the base never measured is missed: %v", run.Count())
	}
}

func TestALimitIsNeverDroppedInSilence(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench], limits: {latency: {max: 2s}, bandwidth: {min: 1GB/s}}}]")
	p.write("bench", "#!/bin/sh\n"+row("a", seconds(1))+row("a", `"metric": "bandwidth", "unit": "B/s", "value": 0`))
	p.check(3)
}

func TestAWaiverLetsASweepBeShortened(t *testing.T) {
	p := newProject(t, "tests: [{name: b, command: [./bench]}]")
	const table = `#!/bin/sh` + "\n" + `printf '# OSU MPI Latency Test v7.1\n# Size Latency (us)\n8 1.50\n16 1.60\n%s'`
	p.write("bench", fmt.Sprintf(table, `32 1.70\n`))
	p.run(0, "baseline", "refresh", "--suite", "suite.yaml", "--reason", "first", "--budget", "1s")
	p.write("bench", fmt.Sprintf(table, ""))
	p.commit("Drop a size")
	p.want(p.check(3, "--base-ref", "main", "--budget", "1s"), "b/32", result.Error, "short of its baseline")
	p.commit("Waive\n\nWiregauge-Waive: b/32 -- meant")
	p.want(p.check(0, "--base-ref", "main", "--budget", "1s", "--require-all"), "b/32", result.Skipped, "")
}
