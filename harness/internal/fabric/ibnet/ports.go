package ibnet

import (
	"fmt"
	"regexp"
	"strings"
)

// `ibnetdiscover -p` prints a line for each port, with both ends of its cable:
//
//	CA    11  1 0x0000000000100001 4x EDR - SW     1  1 0x0000000000200000 ( 'node01 HCA-1' - 'leaf1' )
//
// An end is its node's type, its LID, its number and its GUID. All the ports of
// a switch have one GUID. A port with no cable has only the first end.
const portEnd = `(CA|SW|RT)\s+(\d+)\s+(\d+)\s+(0x[0-9a-f]+)`

var (
	reportLine = regexp.MustCompile(`^(?i)` + portEnd)
	cableLine  = regexp.MustCompile(`^(?i)` + portEnd + `[^'(]* - ` + portEnd + `\s+\(\s*'(.*)'\s+-\s+'(.*)'\s*\)`)
	emptyPort  = regexp.MustCompile(`^(?i)` + portEnd + `[^'(]*'.*'$`)
)

// portReport gathers nodes from such lines. Each line describes both its ends,
// so a report that was filtered down to the adapters' lines is still read.
type portReport struct {
	nodes  []node
	places map[string]int
	seen   map[[2]int]bool // by node and port
}

func (r *portReport) add(line string) error {
	m := cableLine.FindStringSubmatch(line)
	if m == nil && emptyPort.MatchString(line) {
		return nil
	} else if m == nil {
		return fmt.Errorf("%.40q is not a whole line of 'ibnetdiscover -p'", line)
	}
	near, far := m[1:5], m[5:9]
	r.addEnd(near, far, m[9])
	r.addEnd(far, near, m[10])
	return nil
}

func (r *portReport) addEnd(near, far []string, description string) {
	if r.places == nil {
		r.places, r.seen = map[string]int{}, map[[2]int]bool{}
	}
	id := idOf(near)
	place, known := r.places[id]
	if !known {
		place, r.places[id] = len(r.nodes), len(r.nodes)
		r.nodes = append(r.nodes, node{id: id, description: description, isSwitch: id[0] == 'S', guids: appendGUID(nil, near[3])})
	}
	guid, _ := parseGUID(near[3])
	l := link{port: number(near[2]), guid: guid, lid: number(near[1]), peer: idOf(far), peerPort: number(far[2])}
	if key := [2]int{place, l.port}; !r.seen[key] {
		r.seen[key], r.nodes[place].links = true, append(r.nodes[place].links, l)
	}
}

// idOf names an end's node as ibnetdiscover's other form does.
func idOf(end []string) string {
	guid, _ := parseGUID(end[3])
	if strings.EqualFold(end[0], "SW") {
		return switchID(guid)
	}
	return fmt.Sprintf("H-%016X", guid)
}

func switchID(guid uint64) string { return fmt.Sprintf("S-%016X", guid) }
