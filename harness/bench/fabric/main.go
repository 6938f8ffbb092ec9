// Fabric measures the fabric check at sizes that no test cluster has: planning
// 4,096 hosts, and diagnosing a simulated 1,024-host result with three faults.
// It also simulates group tests, and counts their rounds and their mistakes.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/bench/simulate"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/diagnose"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

const (
	planHosts     = 4096
	planTime      = 10 * time.Second
	planMegabytes = 200
	diagnosisTime = 10 * time.Second
)

func main() {
	bin := pflag.String("bin", "bin", "`DIR` that holds wiregauge")
	pflag.Parse()
	if err := run(*bin); err != nil {
		fmt.Fprintln(os.Stderr, "bench-fabric:", err)
		os.Exit(1)
	}
}

func run(bin string) error {
	dir, err := os.MkdirTemp("", "wiregauge-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Planning goes first: a child's peak memory starts from its parent's.
	if err := benchPlans(filepath.Join(bin, "wiregauge"), dir); err != nil {
		return err
	}
	return errors.Join(benchDiagnosis("one-to-one", pattern.OneToOne, dir), benchDiagnosis("quick", pattern.Quick, dir), benchGroups())
}

func benchPlans(wiregauge, dir string) error {
	hosts, topology, config := filepath.Join(dir, "hosts"), filepath.Join(dir, "topology"), filepath.Join(dir, "config")
	rounds, err := os.Create(config)
	if err != nil {
		return err
	}
	err = errors.Join(
		pattern.Write(rounds, pattern.OneToOne(planHosts)), rounds.Close(),
		os.WriteFile(hosts, fmt.Appendf(nil, "node[0-%d]\n", planHosts-1), 0o644),
		os.WriteFile(topology, []byte(simulate.Cluster{Hosts: planHosts, PerLeaf: 32, Spines: 16}.Discover()), 0o644))
	if err != nil {
		return err
	}
	fmt.Printf("Planning %d hosts (target: under %v and %d MB)\n", planHosts, planTime, planMegabytes)
	const everyPair = planHosts * (planHosts - 1) / 2
	for _, p := range []struct {
		name  string
		args  []string
		pairs int
	}{
		{"one-to-one", nil, everyPair},
		{"one-to-one, 64 at once", []string{"--max-pairs", "64"}, everyPair},
		{"one-to-many", []string{"--pattern", "one-to-many"}, 2 * everyPair},
		{"a config, 64 at once", []string{"--config", config, "--max-pairs", "64"}, everyPair},
		{"topo-aware", []string{"--pattern", "topo-aware", "--ibnetdiscover", topology}, planHosts},
	} {
		var printed tally
		cmd := exec.Command(wiregauge, append([]string{"fabric", "plan", "--hostfile", hosts}, p.args...)...)
		cmd.Stdout, cmd.Stderr = &printed, os.Stderr
		began := time.Now()
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		took, megabytes := time.Since(began), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6
		if printed.pairs != p.pairs {
			return fmt.Errorf("%s: %d pairs, want %d", p.name, printed.pairs, p.pairs)
		}
		fmt.Printf("  %-24s %9d pairs %7d rounds %6.2f s %4.0f MB  %s\n",
			p.name, printed.pairs, printed.rounds, took.Seconds(), megabytes, met(took < planTime && megabytes < planMegabytes))
	}
	return nil
}

// tally counts the pairs and rounds of a config as it is printed.
type tally struct{ pairs, rounds int }

func (t *tally) Write(text []byte) (int, error) {
	t.pairs += bytes.Count(text, []byte(","))
	t.rounds += bytes.Count(text, []byte("\n"))
	return len(text), nil
}

func benchDiagnosis(name string, plan func(hosts int) pattern.Plan, dir string) error {
	const hosts, perLeaf = 1024, 32
	// Both patterns have hosts 12 and 1011 meet in their first round.
	cluster := simulate.Cluster{Hosts: hosts, PerLeaf: perLeaf, Spines: 8, Noise: 0.02, Faults: []simulate.Fault{
		simulate.Where(0.41, func(f flow.Flow) bool { return f.From == 707 }),
		simulate.Where(0.7, func(f flow.Flow) bool { return f.From/perLeaf == 5 || f.To/perLeaf == 5 }),
		simulate.Where(0.6, func(f flow.Flow) bool { return min(f.From, f.To) == 12 && max(f.From, f.To) == 1011 }),
	}}
	planted := []string{"node707 sends", "switch leaf5 ", "the link between node12 and node1011 "}
	fabric, err := cluster.Measure(plan(hosts), dir)
	if err != nil {
		return err
	}
	began := time.Now()
	diagnosis := diagnose.Run(context.Background(), fabric)
	took := time.Since(began)
	fmt.Printf("\nDiagnosing %d simulated hosts with 2%% noise and three faults, %s\n  %d readings, %d reruns, %.2f s  %s\n",
		hosts, name, len(fabric.Readings), diagnosis.Reruns, took.Seconds(), met(took < diagnosisTime))
	var found []string
	for _, finding := range diagnosis.Findings {
		fmt.Println("  " + finding.Summary)
		found = append(found, finding.Summary)
	}
	if slices.Sort(found); !slices.EqualFunc(found, planted, strings.HasPrefix) {
		return fmt.Errorf("%s: the findings are not the faults that were planted: %q", name, planted)
	}
	return nil
}

func met(target bool) string {
	if target {
		return "met"
	}
	return "MISSED"
}
