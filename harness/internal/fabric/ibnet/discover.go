package ibnet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// node is a switch or an adapter, as ibnetdiscover prints it.
type node struct {
	id          string // "S-0ff08c43213b3f30"
	description string
	isSwitch    bool
	guids       []uint64 // of the node, its system image and an adapter's ports
	links       []link
}

// link is a port of a node that has a cable.
type link struct {
	port     int
	guid     uint64 // of an adapter's port
	lid      int    // likewise; 0 where it is not known
	peer     string // the id of the node at the other end
	peerPort int
}

var (
	// Switch  41 "S-0ff08c43213b3f30"  # "MF0;leaf1:MQM8700/U1" enhanced port 0 lid 387 lmc 0
	nodeLine = regexp.MustCompile(`^(?i)(switch|ca|hca|rt)\s+\d+\s+"([^"]+)"(?:\s*#\s*"([^"]*)")?`)
	// [1](ff08c4321664e96)  "S-0ff08c43215bae48"[1]  # lid 1181 ...
	portLine = regexp.MustCompile(`^\[(\d+)\](?:\[ext \d+\])?(?:\(([0-9a-fA-F]+)\))?\s*"([^"]+)"\[(\d+)\](?:[^#]*#\s*(?i:lid) (\d+))?`)
)

// parseDiscover reads ibnetdiscover's output, with or without -p. Lines that are
// neither nodes nor ports, such as its warnings and chassis headings, say nothing
// about cables.
func parseDiscover(name, text string) ([]node, error) {
	var nodes []node
	var system []uint64
	var report portReport
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		line = strings.TrimSpace(line)
		if value, ok := strings.CutPrefix(strings.ToLower(line), "sysimgguid="); ok {
			value, _, _ = strings.Cut(value, "#")
			system = appendGUID(nil, strings.TrimSpace(value))
			continue
		}
		if strings.HasPrefix(line, "[") {
			port := portLine.FindStringSubmatch(line)
			if port == nil || len(nodes) == 0 {
				return nil, fmt.Errorf("%s:%d: %.40q is not a port of a Switch or Ca; give ibnetdiscover's whole output", name, lineNumber, line)
			}
			last := &nodes[len(nodes)-1]
			guid, _ := parseGUID(port[2])
			last.guids = appendGUID(last.guids, port[2])
			last.links = append(last.links, link{number(port[1]), guid, number(port[5]), strings.ToUpper(port[3]), number(port[4])})
		} else if reportLine.MatchString(line) {
			if err := report.add(line); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, lineNumber, err)
			}
		} else if m := nodeLine.FindStringSubmatch(line); m != nil {
			_, guid, _ := strings.Cut(m[2], "-")
			nodes = append(nodes, node{
				id: strings.ToUpper(m[2]), description: cmp.Or(m[3], m[2]),
				isSwitch: strings.EqualFold(m[1], "switch"), guids: appendGUID(system, guid),
			})
			system = nil
		}
	}
	if nodes == nil {
		nodes = report.nodes
	}
	if !slices.ContainsFunc(nodes, func(n node) bool { return n.isSwitch }) {
		return nil, fmt.Errorf("%s: no Switch line; give the output of ibnetdiscover, with or without -p", name)
	}
	return nodes, nil
}

// number gives 0 for digits that are missing.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// parseGUID reads a GUID as ibstat, ibnetdiscover or sysfs writes it.
func parseGUID(text string) (uint64, bool) {
	digits := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(text), "0x"), ":", "")
	guid, err := strconv.ParseUint(digits, 16, 64)
	return guid, err == nil
}

// appendGUID leaves out zero, which is what an unconfigured adapter reports.
func appendGUID(guids []uint64, text string) []uint64 {
	if guid, ok := parseGUID(text); ok && guid != 0 {
		return append(guids, guid)
	}
	return guids
}
