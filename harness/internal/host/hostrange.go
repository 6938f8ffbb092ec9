package host

import (
	"fmt"
	"strconv"
	"strings"
)

var errTooMany = fmt.Errorf("more than the limit of %d hosts", maxHosts)

// expandList expands one of Slurm's host lists: "node[01-03,07],rack[1-2]gpu[0-3]".
func expandList(list string) ([]string, error) {
	var hosts []string
	start, inRange := 0, false
	for i, c := range list + "," {
		switch {
		case c == '[' || c == ']':
			inRange = c == '['
		case c == ',' && (!inRange || i == len(list)):
			if i > start {
				names, err := expandName(list[start:i])
				if err != nil {
					return nil, err
				}
				if hosts = append(hosts, names...); len(hosts) > maxHosts {
					return nil, errTooMany
				}
			}
			start = i + 1
		}
	}
	return hosts, nil
}

// maxName bounds what a range multiplies; DNS allows 253 bytes.
const maxName = 253

func expandName(name string) ([]string, error) {
	names := []string{""}
	for rest := name; ; {
		literal, after, opened := strings.Cut(rest, "[")
		if len(names[0])+len(literal) > maxName {
			return nil, fmt.Errorf("%.40q... is too long for a host name", name)
		}
		if !opened {
			return product(names, literal, []string{""}), nil
		}
		ranges, after, closed := strings.Cut(after, "]")
		if !closed {
			return nil, fmt.Errorf("%.40q has a [ with no ]", name)
		}
		numbers, err := expandRanges(ranges)
		if err != nil {
			return nil, fmt.Errorf("%.40q: %w", name, err)
		}
		if len(names)*len(numbers) > maxHosts {
			return nil, errTooMany
		}
		names, rest = product(names, literal, numbers), after
	}
}

func product(heads []string, middle string, tails []string) []string {
	names := make([]string, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			names = append(names, head+middle+tail)
		}
	}
	return names
}

// expandRanges expands "08-10,3". A range's first number sets its width.
func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 63)
		high, highErr := strconv.ParseUint(last, 10, 63)
		switch {
		case lowErr != nil || highErr != nil || len(first) > maxName:
			return nil, fmt.Errorf("%.20q is not a number or a range such as 01-64", part)
		case low > high:
			return nil, fmt.Errorf("the range %s runs backwards", part)
		case uint64(len(numbers))+high-low >= maxHosts:
			return nil, errTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return numbers, nil
}
