package ibnet

import (
	"fmt"
	"regexp"
	"strings"
)

// owner is the host that an adapter is in, and its name there if that is known.
type owner struct {
	host, device string
}

var (
	hostLine   = regexp.MustCompile(`^(?i)VM_hostname\s+(\S+)`)
	deviceLine = regexp.MustCompile(`^CA '([^']+)'`)
	guidLine   = regexp.MustCompile(`^(?i)(?:(?:node|port|system image) GUID:\s*)?((?:0x)?[0-9a-f]{12,16}|(?:[0-9a-f]{4}:){3}[0-9a-f]{4})$`)
)

// parseIbstat reads SuperBench's list of adapters: a "VM_hostname NAME" line,
// then that host's GUIDs. They may be bare, or stand in ibstat's own output.
func parseIbstat(name, text string) (map[uint64]owner, error) {
	const form = "each host needs a line 'VM_hostname NAME', then its GUIDs"
	owners := make(map[uint64]owner)
	var current owner
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if m := hostLine.FindStringSubmatch(line); m != nil {
			current = owner{host: m[1]}
		} else if m := deviceLine.FindStringSubmatch(line); m != nil {
			current.device = m[1]
		} else if m := guidLine.FindStringSubmatch(line); m != nil {
			if current.host == "" {
				return nil, fmt.Errorf("%s:%d: a GUID before any host; %s", name, number, form)
			}
			guid, _ := parseGUID(m[1])
			earlier, listed := owners[guid]
			if listed && !strings.EqualFold(earlier.host, current.host) {
				return nil, fmt.Errorf("%s:%d: GUID %s is listed for %s too", name, number, m[1], earlier.host)
			}
			if guid != 0 && !listed {
				owners[guid] = current
			}
		}
	}
	if len(owners) == 0 {
		return nil, fmt.Errorf("%s: no GUIDs; %s", name, form)
	}
	return owners, nil
}
