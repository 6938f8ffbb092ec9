package ibnet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const (
	// maxRoutesBytes holds the tables of 1,000 switches for 20,000 ports.
	maxRoutesBytes = 2 << 30
	maxUnicastLID  = 0xbfff
	// maxHops is the longest route that a subnet manager would make.
	maxHops = 64
)

// dump_fts, ibroute and OpenSM's opensm-lfts.dump print a heading for each
// switch, and then the port by which it sends to each LID:
//
//	Unicast lids [0x0-0x1c] of switch Lid 4 guid 0x0000000000200000 (leaf1):
//	0x000a 002 : (Channel Adapter portguid 0x0000000000100001: 'node01 mlx5_0')
var tableHeading = regexp.MustCompile(`^(?i)(unicast|multicast) m?lids .* guid (0x[0-9a-f]+)`)

// tables reads forwarding tables, a line at a time.
type tables struct {
	network  *Network
	current  int             // the switch whose table is being read, or -1
	lids     map[uint64]int  // the first of each port, by its GUID
	headings int             // of unicast tables
	ports    map[int][]uint8 // by switch and LID; 0 is no route
}

// ReadRoutes reads the switches' forwarding tables. The warning is about switches
// that have none.
func (n *Network) ReadRoutes(path string) (warning string, err error) {
	t := tables{network: n, current: -1, lids: map[uint64]int{}, ports: map[int][]uint8{}}
	var wrong error
	line := 0
	err = textfile.EachLine(path, maxRoutesBytes, func(text string) bool {
		line++
		wrong = t.read(strings.TrimSpace(text))
		return wrong == nil
	})
	switch {
	case err != nil:
		return "", err
	case wrong != nil:
		return "", fmt.Errorf("%s:%d: %w", path, line, wrong)
	case t.headings == 0:
		return "", fmt.Errorf("%s: no 'Unicast lids' line; give the output of dump_fts, or of ibroute for each switch", path)
	case len(t.ports) == 0:
		return "", fmt.Errorf("%s: it has no routes for any switch that ibnetdiscover listed; take both from the same fabric", path)
	}
	n.forwarding = t.ports
	// The tables' own word outranks ibnetdiscover's, which may be older.
	for _, adapters := range n.adapters {
		for i, a := range adapters {
			if lid, listed := t.lids[a.guid]; listed {
				adapters[i].lid = lid
			}
		}
	}
	if missing := len(n.switches) - len(t.ports); missing > 0 {
		warning = fmt.Sprintf("%s has no forwarding table for %d of the %d switches, so the routes through those are not known", path, missing, len(n.switches))
	}
	return warning, nil
}

func (t *tables) read(line string) error {
	if len(line) < 2 || line[0] != '0' || line[1]|0x20 != 'x' {
		if m := tableHeading.FindStringSubmatch(line); m != nil {
			t.begin(strings.EqualFold(m[1], "unicast"), m[2])
		}
		return nil
	}
	if t.current < 0 {
		return nil
	}
	first, rest := cutWord(line[2:])
	second, rest := cutWord(rest)
	lid, err := strconv.ParseUint(first, 16, 16)
	port, err2 := strconv.ParseUint(second, 10, 8)
	if err != nil || err2 != nil || lid > maxUnicastLID || len(second) != len("001") {
		return fmt.Errorf("%.40q is not a LID and a port, such as '0x000a 002'", line)
	}
	table := t.ports[t.current]
	if short := int(lid) + 1 - len(table); short > 0 {
		table = append(table, make([]uint8, short)...)
	}
	table[lid], t.ports[t.current] = uint8(port), table
	if _, after, named := strings.Cut(rest, "portguid "); named {
		digits, _, _ := strings.Cut(after, ":")
		if guid, ok := parseGUID(digits); ok && guid != 0 && t.lids[guid] == 0 {
			t.lids[guid] = int(lid)
		}
	}
	return nil
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func (t *tables) begin(unicast bool, guidText string) {
	t.current = -1
	if !unicast {
		return
	}
	t.headings++
	guid, _ := parseGUID(guidText)
	if s, known := t.network.switchOf[switchID(guid)]; known {
		t.current = s
	}
}

// Hop is a cable from one switch to the next, with the port at each end.
type Hop struct {
	From, FromPort int
	To, ToPort     int
}

// Route follows the forwarding tables from a switch to a host's adapter. It gives
// nothing where they were not read, or do not lead there.
func (n *Network) Route(from, host int, device string) (hops []Hop) {
	to, ok := n.adapterOf(host, device)
	if !ok || to.lid == 0 {
		return nil
	}
	for at := from; at != to.leaf; {
		table := n.forwarding[at]
		if to.lid >= len(table) || len(hops) == maxHops {
			return nil
		}
		hop, cabled := n.exits[[2]int{at, int(table[to.lid])}]
		if !cabled {
			return nil
		}
		hops, at = append(hops, hop), hop.To
	}
	return hops
}
