package topo

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxCPU is the highest number that Linux can be built to give a CPU.
const maxCPU = 8191

// ParseCPUList reads a list in the kernel's form, such as "0,2,4-7". The CPUs
// keep the order in which they are written, and a repeat is dropped.
func ParseCPUList(text string) ([]int, error) {
	var cpus []int
	var seen [maxCPU + 1]bool
	for part := range strings.SplitSeq(trim(text), ",") {
		first, last, err := parseRange(part)
		if err != nil {
			return nil, fmt.Errorf("CPU list %.80q: %w", text, err)
		}
		for cpu := first; cpu <= last; cpu++ {
			if !seen[cpu] {
				seen[cpu] = true
				cpus = append(cpus, cpu)
			}
		}
	}
	return cpus, nil
}

func parseRange(text string) (first, last int, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	a, errA := strconv.ParseUint(trim(from), 10, 64)
	b, errB := strconv.ParseUint(trim(to), 10, 64)
	switch {
	case errA != nil || errB != nil:
		return 0, 0, errors.New("write numbers and ranges, such as 0,2,4-7")
	case b < a:
		return 0, 0, fmt.Errorf("the range %d-%d runs backwards", a, b)
	case b > maxCPU:
		return 0, 0, fmt.Errorf("%d is past the highest CPU number, %d", b, maxCPU)
	}
	return int(a), int(b), nil
}

// FormatCPUList writes CPUs in the order given, with runs of three or more as
// ranges: "0,1,4-7".
func FormatCPUList(cpus []int) string {
	var parts []string
	for len(cpus) > 0 {
		run := 1
		for run < len(cpus) && cpus[run] == cpus[0]+run {
			run++
		}
		if run < 3 {
			parts, cpus = append(parts, strconv.Itoa(cpus[0])), cpus[1:]
			continue
		}
		parts, cpus = append(parts, fmt.Sprintf("%d-%d", cpus[0], cpus[run-1])), cpus[run:]
	}
	return strings.Join(parts, ",")
}

// parseCPUMask reads the older form of a set, "00000000,0000ff00". It gives
// nil for anything else.
func parseCPUMask(text string) []int {
	digits := []byte(strings.ReplaceAll(text, ",", ""))
	slices.Reverse(digits)
	var cpus []int
	for i, digit := range digits {
		bits, err := strconv.ParseUint(string(digit), 16, 4)
		if err != nil {
			return nil
		}
		for bit := range 4 {
			if bits>>bit&1 == 1 {
				cpus = append(cpus, 4*i+bit)
			}
		}
	}
	return cpus
}

// within gives the CPUs that are also in the sorted set.
func within(cpus, set []int) []int {
	return slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool {
		_, found := slices.BinarySearch(set, cpu)
		return !found
	})
}

// counted words a list for a message: "CPU 3", "CPUs 3,4".
func counted(noun string, numbers []int) string {
	if len(numbers) != 1 {
		noun += "s"
	}
	return noun + " " + FormatCPUList(numbers)
}
