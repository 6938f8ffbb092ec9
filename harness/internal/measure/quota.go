package measure

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// quota is a limit on the CPU time of a cgroup that this process is in, as a
// container has. It slows a launch down without showing in the reference probe.
type quota struct {
	dir  string
	cpus float64
}

// findQuotas looks in the cgroups that /proc/self/cgroup lists, and in those above
// them. Root is where they are mounted.
func findQuotas(memberships, root string) (found []quota) {
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		mount, files := root, []string{"cpu.max"}
		if slices.Contains(strings.Split(fields[1], ","), "cpu") {
			mount, files = filepath.Join(root, "cpu"), []string{"cpu.cfs_quota_us", "cpu.cfs_period_us"}
		} else if fields[1] != "" {
			continue
		}
		// A container may have its own cgroup mounted as the top one.
		for path := filepath.Join("/", fields[2]); ; path = filepath.Dir(path) {
			if q, ok := readQuota(filepath.Join(mount, path), files); ok {
				found = append(found, q)
			}
			if path == "/" {
				break
			}
		}
	}
	return found
}

// readQuota reads the time allowed and its period, from one file or two.
func readQuota(dir string, files []string) (q quota, ok bool) {
	var numbers []float64
	for _, name := range files {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		for field := range strings.FieldsSeq(string(text)) {
			if n, _ := strconv.ParseFloat(field, 64); n > 0 { // no limit is "max" or -1
				numbers = append(numbers, n)
			}
		}
	}
	if len(numbers) != 2 {
		return q, false
	}
	return quota{dir, numbers[0] / numbers[1]}, true
}

// throttling is a quota's counters.
type throttling struct {
	periods, throttled float64
	seconds            float64 // for which it kept CPUs from running
}

func (q quota) read() (t throttling) {
	text, _ := os.ReadFile(filepath.Join(q.dir, "cpu.stat"))
	for line := range strings.Lines(string(text)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch n, _ := strconv.ParseFloat(digits, 64); name {
		case "nr_periods":
			t.periods = n
		case "nr_throttled":
			t.throttled = n
		case "throttled_usec":
			t.seconds = n / 1e6
		case "throttled_time":
			t.seconds = n / 1e9
		}
	}
	return t
}

// loadSince gives the throttling as a load. A quota that bites in every period
// counts as a whole CPU at least, however little time it takes.
func (t throttling) loadSince(then throttling, wall float64) float64 {
	return (t.throttled-then.throttled)/max(t.periods-then.periods, 1) + (t.seconds-then.seconds)/wall
}
