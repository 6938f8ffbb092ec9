package rails

import (
	"fmt"
	"os"

	"github.com/wiregauge/wiregauge/engine/internal/group"
)

// report is what one rank saw in the whole test. Rank 0 adds the unexported fields.
type report struct {
	Host       string
	Checked    int64 // messages
	WrongBytes int64
	FirstWrong string
	Advanced   int64 // the selection counter
	Rails      []railReport
}

type railReport struct {
	Device           string
	Exits            []string
	Selected, Issued int64
	Written          traffic

	// Ranks on one host share the device's counter, so only the first of them
	// answers for it, and for what they all wrote.
	answers bool
	due     traffic
	moved   count
}

func newReport(rails []Rail) report {
	host, _ := os.Hostname()
	r := report{Host: host}
	for _, rail := range rails {
		r.Rails = append(r.Rails, railReport{Device: rail.String(), Exits: rail.exits()})
	}
	return r
}

// checkReports makes the other ranks' reports safe to index and to print.
func checkReports(reports []report) error {
	for i := range reports {
		r := &reports[i]
		if len(r.Rails) != len(reports[0].Rails) {
			return fmt.Errorf("rank %d reported on %d rails, not %d", i, len(r.Rails), len(reports[0].Rails))
		}
		r.Host, r.FirstWrong = group.Printable(r.Host), group.Printable(r.FirstWrong)
		for j := range r.Rails {
			rail := &r.Rails[j]
			rail.Device = group.Printable(rail.Device)
			for k, exit := range rail.Exits {
				rail.Exits[k] = group.Printable(exit)
			}
		}
	}
	return nil
}

// chargeHosts works out how far each device's counter must have moved, and
// gives that by rank and rail.
func chargeHosts(reports []report, hosts []int) [][]traffic {
	type device struct {
		host int
		name string
	}
	first := map[device]*railReport{}
	for i, r := range reports {
		for j := range r.Rails {
			rail := &r.Rails[j]
			d := device{hosts[i], rail.Device}
			if first[d] == nil {
				first[d], rail.answers = rail, true
			}
			first[d].due = first[d].due.plus(rail.Written)
		}
	}
	due := make([][]traffic, len(reports))
	for i, r := range reports {
		for _, rail := range r.Rails {
			due[i] = append(due[i], rail.due)
		}
	}
	return due
}
