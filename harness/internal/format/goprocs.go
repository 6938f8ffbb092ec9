package format

import (
	"path"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// cutNumber parts a name from the number that ends it, if that could be GOMAXPROCS,
// which Go does not print when it is 1.
func cutNumber(name string) (stem, number string) {
	const mostCPUs = 1024
	i := strings.LastIndexByte(name, '-')
	if n, err := strconv.Atoi(name[i+1:]); i < 0 || err != nil || n < 2 || n > mostCPUs || name[i+1] < '1' {
		return name, ""
	}
	return name[:i], name[i+1:]
}

// amountName matches the end of a sub-benchmark's name that a number of its own would follow.
var amountName = lazy.Compile(`(?i)^(?:[a-z_]*(?:size|len|length|bytes|count|depth|width|level|limit)|[nk]|bs|qd|mtu|num|cap|batch|window|payload|` +
	`block|chunk|buf|buffer|concurrency|parallelism|(?:conn|connection|worker|thread|goroutine|client|peer|stream|shard|rank|node|msg|item|key|row|packet)s)$`)

// moveProcs moves GOMAXPROCS from a package's names into their variants, so that names
// do not depend on the machine. A number that may as well be a size stays in its name.
func moveProcs(rows []goRow) {
	const unusualCPUs = 512
	names, stems, numbers, amounts := map[string]bool{}, map[string]bool{}, map[string]bool{}, true
	for _, r := range rows {
		names[r.row] = true
	}
	procs := map[string]bool{}
	for name := range names {
		// A function's own name has no hyphen, and -cpu 1,4 prints a name both ways.
		stem, number := cutNumber(name)
		if !strings.Contains(name, "/") || number != "" && names[stem] {
			procs[number] = true
		}
		stems[stem], numbers[number] = true, true
		count, _ := strconv.Atoi(number)
		amounts = amounts && (amountName().MatchString(path.Base(stem)) || count >= unusualCPUs)
	}
	// With sub-benchmarks alone, each has the same numbers. So may sizes, but those follow
	// a word for an amount, or are more than a usual machine has CPUs.
	if len(procs) == 0 && len(names) == len(stems)*len(numbers) && !amounts {
		procs = numbers
	}
	for i, r := range rows {
		if stem, number := cutNumber(r.row); procs[number] {
			rows[i].row, rows[i].variant = stem, r.variant.with("procs", number)
		}
	}
}
