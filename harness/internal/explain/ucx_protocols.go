package explain

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// protocolEnv makes UCX print its protocol tables. Standard error is not
// buffered, so they are there even if the launch is then cut short.
var protocolEnv = []string{"UCX_PROTO_INFO=y", "UCX_LOG_FILE=stderr"}

// protocolTables holds the table of each operation, by its description.
type protocolTables map[operation]table

type operation struct {
	text  string // such as "tagged message by ucp_tag_send*(multi) from host memory"
	reach string // self, intra-node or inter-node, where UCX says
}

// table lists ranges of sizes, from the smallest.
type table []protocol

type protocol struct {
	from        int64
	name, lanes string
}

const endless = math.MaxInt64

var (
	logLine    = regexp.MustCompile(`\[[\d.]+\] \[([^\]]+)\]\s+(\|.*\|)\s*$`)
	sizeRange  = regexp.MustCompile(`^(\d+[KMGT]?)(?:\.\.(\d+[KMGT]?|inf))?$`)
	tableTitle = regexp.MustCompile(`cfg[#\[]\d`)
	reach      = regexp.MustCompile(`\b(self|int(ra|er)-node)\b`)
)

// readProtocols finds the tables in a launch's output, in which the lines of
// several threads may be mixed. A table counts only if it is there to its end.
func readProtocols(output []byte) protocolTables {
	type partial struct {
		operation
		table
	}
	found, reading := make(protocolTables), make(map[string]*partial)
	for line := range strings.Lines(string(output)) {
		match := logLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		thread, cells := match[1], strings.Split(strings.Trim(match[2], "|"), "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		p, sizes := reading[thread], sizeRange.FindStringSubmatch(cells[0])
		switch {
		case tableTitle.MatchString(cells[0]):
			// The operation stands beside the title or, in later versions, under it.
			reading[thread] = &partial{operation: operation{strings.Join(cells[1:], " "), reach.FindString(cells[0])}}
		case p == nil:
		case p.text == "":
			p.text = cells[0]
		case sizes != nil && len(cells) >= 3:
			p.table = append(p.table, protocol{parseSize(sizes[1]), strings.TrimPrefix(cells[1], "(?) "), cells[2]})
			if sizes[2] != "inf" {
				continue
			}
			// The two ends may differ, and either may print first.
			p.text = strings.ReplaceAll(p.text, "()", "")
			if other, seen := found[p.operation]; !seen || fmt.Sprint(p.table) < fmt.Sprint(other) {
				found[p.operation] = p.table
			}
			delete(reading, thread)
		}
	}
	return found
}

func parseSize(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimRight(text, "KMGT"), 10, 64)
	return n << (10 * (strings.IndexByte("KMGT", text[len(text)-1]) + 1))
}

func (t table) at(size int64) (found protocol) {
	for _, p := range t {
		if p.from <= size {
			found = protocol{name: p.name, lanes: p.lanes}
		}
	}
	return found
}

var (
	variant = regexp.MustCompile(`\*?\([^)]*\)|\*`)
	ucpCall = regexp.MustCompile(`ucp_\w+`)
)

// protocolChanges compares the tables that both builds printed. A change that sends a
// message of the given size another way is a likely cause, and comes first. Of an
// operation's variants, which move together, one is given.
func protocolChanges(tables [2]protocolTables, size record.Size) []difference {
	operations := slices.SortedFunc(maps.Keys(tables[candidate]), func(a, b operation) int {
		return strings.Compare(a.reach+a.text, b.reach+b.text)
	})
	var changes []difference
	names := make(map[difference][]string) // the operations that changed alike
	told := make(map[string]bool)
	for _, w := range []weight{likely, unlikely} {
		for _, op := range operations {
			was, now, name := tables[base][op], tables[candidate][op], op.name()
			atSize := size.Known() && was.at(size.Int64()) != now.at(size.Int64())
			if was == nil || told[name] || slices.Equal(was, now) || atSize != (w == likely) {
				continue
			}
			told[name] = true
			change := difference{describeChange(was, now), w}
			if names[change] == nil {
				changes = append(changes, change)
			}
			names[change] = append(names[change], name)
		}
	}
	for i, change := range changes {
		changes[i].text = fmt.Sprintf("UCX's protocol for %s: %s", words.List(names[change], 2), change.text)
	}
	return changes
}

// name gives an operation's function, or else its text, without the variant.
func (op operation) name() string {
	name := variant.ReplaceAllString(op.text, "")
	if call := ucpCall.FindString(name); call != "" && strings.HasSuffix(name, "host memory") {
		return call
	}
	return name
}

// describeChange says the main thing that differs between two tables.
func describeChange(was, now table) string {
	start := func(t table, name string) int64 {
		if i := slices.IndexFunc(t, func(p protocol) bool { return strings.HasPrefix(p.name, name) }); i >= 0 {
			return t[i].from
		}
		return endless
	}
	names := []string{"rendezvous"}
	for _, p := range now {
		names = append(names, p.name)
	}
	for _, name := range names {
		if before, after := start(was, name), start(now, name); before != after && before != endless && after != endless {
			return fmt.Sprintf("%s now starts at %s, was %s", name, sizeText(after), sizeText(before))
		}
	}
	first := int64(endless)
	for _, p := range slices.Concat(was, now) {
		if was.at(p.from) != now.at(p.from) {
			first = min(first, p.from)
		}
	}
	before, after := was.at(first), now.at(first)
	return fmt.Sprintf("from %s it is now %s over %s, was %s over %s", sizeText(first), after.name, after.lanes, before.name, before.lanes)
}

func sizeText(n int64) string {
	if n > 0 && n%1024 == 0 {
		return record.Bytes(n).String()
	}
	return message.NewPrinter(language.English).Sprintf("%d B", n)
}
