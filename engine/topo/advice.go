package topo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Advice lists what makes measurements on these CPUs noisy, each with its
// remedy.
func (m *Machine) Advice(cpus []int) []string {
	advice := []string{m.governorAdvice(cpus), m.siblingAdvice(cpus), m.turboAdvice(), m.loadAdvice(cpus)}
	if m.id.hypervisor != "" {
		advice = append(advice, "this is a virtual machine, whose host may move or pause its CPUs: "+
			"compare two builds in pairs (--base), or use an agent with dedicated cores")
	}
	return slices.DeleteFunc(advice, func(line string) bool { return line == "" })
}

func (m *Machine) governorAdvice(cpus []int) string {
	for _, cpu := range cpus {
		if governor := m.sys.text(cpuPath(cpu), "cpufreq/scaling_governor"); governor != "" && governor != "performance" {
			return fmt.Sprintf("CPU %d has the %s governor, which changes its frequency with load: "+
				"run 'cpupower frequency-set -g performance'", cpu, governor)
		}
	}
	return ""
}

func (m *Machine) siblingAdvice(cpus []int) string {
	var others []int
	for _, cpu := range cpus {
		for _, sibling := range m.sys.siblings(cpu) {
			switch {
			case sibling == cpu:
			case slices.Contains(cpus, sibling):
				return fmt.Sprintf("CPUs %d and %d are SMT siblings, so the peers compete for one core: "+
					"choose two cores with --cpus if there are any", cpu, sibling)
			default:
				others = append(others, sibling)
			}
		}
	}
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("work on %s would share a core with the measurement: keep SMT siblings idle, "+
		"or write off to /%s/smt/control", counted("CPU", others), cpuDir)
}

func (m *Machine) turboAdvice() string {
	const advice = "turbo is on, so the frequency depends on heat and on the other cores: write %s to /%s/%s"
	switch {
	case m.sys.text(cpuDir, "intel_pstate/no_turbo") == "0":
		return fmt.Sprintf(advice, "1", cpuDir, "intel_pstate/no_turbo")
	case m.sys.text(cpuDir, "cpufreq/boost") == "1":
		return fmt.Sprintf(advice, "0", cpuDir, "cpufreq/boost")
	}
	return ""
}

// loadAdvice allows for the measurement's own peers, which may be what the
// last minute's load was.
func (m *Machine) loadAdvice(cpus []int) string {
	first, _, _ := strings.Cut(m.sys.text("proc/loadavg"), " ")
	load, err := strconv.ParseFloat(first, 64)
	if err != nil || load < float64(len(cpus))+max(0.5, float64(len(m.online))/4) {
		return ""
	}
	return fmt.Sprintf("other work is running (load average %.1f on %d CPUs): "+
		"give the agent one executor, or set CPUs aside and name them with --cpus", load, len(m.online))
}
