package host

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	maxHosts = 1 << 16
	maxBytes = 32 << 20
)

// ReadHostfile reads a list of hosts as people and schedulers write it: Open MPI's
// "node01 slots=8", MPICH's "node01:8", Slurm's "node[01-64]", LSF's "node01 8
// node02 8", and PBS's line for each slot. Each host counts once, in the order in
// which it first appears, unless it has no slots.
func ReadHostfile(path string) ([]string, error) {
	text, err := textfile.Read(path, maxBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, string(text))
}

func parse(name, text string) ([]string, error) {
	var hosts []string
	seenHost, seenLine := make(map[string]bool), make(map[string]bool)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if seenLine[line] {
			continue
		}
		seenLine[line] = true
		names, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		for _, host := range names {
			if key := strings.ToLower(host); !seenHost[key] {
				seenHost[key] = true
				hosts = append(hosts, host)
			}
		}
		if len(hosts) > maxHosts {
			return nil, fmt.Errorf("%s:%d: %w", name, number, errTooMany)
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s: no hosts that have a slot; write one a line", name)
	}
	return hosts, nil
}

var (
	// Spaces may stand around the = of an option and the commas of a list.
	looseSpace = lazy.Compile(`\s*([=,])\s*`)
	slotCount  = lazy.Compile(`^[0-9]+$`)
	noSlots    = lazy.Compile(`(?i)^(?:(?:(?:max[_-]?)?slots|cpu|count)=)?0+$`)
	// MPICH adds ":8" or ":8:ifhn=10.0.0.1".
	hydraSuffix = lazy.Compile(`^([^:]+):([0-9]+)(:.*=.*)?$`)
	// A leading - would be an option to ssh.
	hostName = lazy.Compile(`^(\w[\w.-]*@)?\w[\w.-]{0,252}$`)
)

func parseLine(line string) ([]string, error) {
	line, _, _ = strings.Cut(line, "#")
	fields := strings.Fields(looseSpace().ReplaceAllString(strings.Join(strings.Fields(line), " "), "$1"))
	// LSF's $LSB_HOSTS repeats a name for each slot, all on one line.
	if len(fields) > 1 && fields[0] == fields[1] && !slices.ContainsFunc(fields, slotCount().MatchString) {
		fields = []string{strings.Join(slices.Compact(fields), ",")}
	}
	var hosts []string
	for len(fields) > 0 {
		list, options := fields[0], fields[1:]
		fields = nil
		// LSF puts the next host after a count, and Grid Engine its queue@host.
		if len(options) > 1 && slotCount().MatchString(options[0]) && !strings.Contains(options[1], "=") {
			if !strings.Contains(options[1], "@") && len(options) > 2 && slotCount().MatchString(options[2]) {
				fields = options[1:]
			} else if len(options) == 2 && len(hosts) > 0 {
				return nil, fmt.Errorf("%.40q has no count of slots after it; was the line cut short?", options[1])
			}
			options = options[:1]
		}
		names, err := parseHosts(list, options)
		if err != nil {
			return nil, err
		}
		if hosts = append(hosts, names...); len(hosts) > maxHosts {
			return nil, errTooMany
		}
	}
	return hosts, nil
}

// parseHosts reads a list of hosts, and gives those that have a slot.
func parseHosts(list string, options []string) (hosts []string, err error) {
	for _, option := range options {
		if !slotCount().MatchString(option) && !strings.Contains(option, "=") {
			return nil, fmt.Errorf("%.40q after %.40q is not an option such as slots=8; write one host a line, or put commas between hosts",
				option, list)
		}
	}
	names, err := expandList(list)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		host, slots := name, ""
		if _, err := netip.ParseAddr(Address(name)); err != nil || name[0] == '-' {
			if m := hydraSuffix().FindStringSubmatch(name); m != nil {
				host, slots = m[1], m[2]
			}
			if !hostName().MatchString(host) {
				return nil, fmt.Errorf("%.40q is not a host name or an address", name)
			}
		}
		if !noSlots().MatchString(slots) && !slices.ContainsFunc(options, noSlots().MatchString) {
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

// Address gives a host without the "user@" that may stand before it.
func Address(host string) string {
	return host[strings.LastIndexByte(host, '@')+1:]
}
