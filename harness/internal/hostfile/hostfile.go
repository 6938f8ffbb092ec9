// Package hostfile reads a list of hosts as people and schedulers write it:
// Open MPI's "node01 slots=8", MPICH's "node01:8", Slurm's "node[01-64]", and
// PBS's line for each slot. Slots mean nothing here, so each host counts once,
// in the order in which it first appears.
package hostfile

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	maxHosts = 1 << 16
	maxBytes = 32 << 20
)

// Read gives the distinct hosts of a hostfile.
func Read(path string) ([]string, error) {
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
		return nil, fmt.Errorf("%s: no hosts; write one a line", name)
	}
	return hosts, nil
}

var (
	// Spaces may stand around the = of an option and the commas of a list.
	looseSpace = regexp.MustCompile(`\s*([=,])\s*`)
	slotCount  = regexp.MustCompile(`^[0-9]+$`)
	// MPICH adds ":8" or ":8:ifhn=10.0.0.1".
	hydraSuffix = regexp.MustCompile(`^([^:]+):[0-9]+(:.*=.*)?$`)
	// A leading - would be an option to ssh.
	hostName = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]{0,252}$`)
)

func parseLine(line string) ([]string, error) {
	line, _, _ = strings.Cut(line, "#")
	fields := strings.Fields(looseSpace.ReplaceAllString(strings.Join(strings.Fields(line), " "), "$1"))
	if len(fields) == 0 {
		return nil, nil
	}
	for _, field := range fields[1:] {
		if slotCount.MatchString(field) {
			break // LSF and Grid Engine: a count, then the scheduler's own columns
		}
		if !strings.Contains(field, "=") {
			return nil, fmt.Errorf("%.40q after %.40q is not an option such as slots=8; write one host a line, or put commas between hosts",
				field, fields[0])
		}
	}
	hosts, err := expandList(fields[0])
	if err != nil {
		return nil, err
	}
	for i, host := range hosts {
		if _, err := netip.ParseAddr(Address(host)); err == nil && host[0] != '-' {
			continue
		}
		hosts[i] = hydraSuffix.ReplaceAllString(host, "$1")
		if !hostName.MatchString(hosts[i]) {
			return nil, fmt.Errorf("%.40q is not a host name or an address", host)
		}
	}
	return hosts, nil
}

// Address gives a host without the "user@" that may stand before it.
func Address(host string) string {
	return host[strings.LastIndexByte(host, '@')+1:]
}
