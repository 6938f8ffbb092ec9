package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	perftestTitle   = lazy.Compile(`^(?:RDMA_)?((?:Send|Write|Read|Atomic)(?:_imm)?)[ _](.*?)(BW|Latency)[ _](?:[a-zA-Z]+[ _])*Test$`)
	perftestDevice  = lazy.Compile(`\bDevice\s+: (\S+)`)
	perftestAddress = lazy.Compile(`^(local|remote) address:.*(QPN \S+ PSN \S+)`)
	perftestLID     = lazy.Compile(`^remote address: LID 0x0*([1-9a-f][\da-f]*)`)
	perftestGID     = lazy.Compile(`^GID: (?:\d+:){12}0?(\d+):0?(\d+):0?(\d+):0?(\d+)$`)
)

var perftestSuffixes = map[string]string{
	"bw average": "", "bw peak": "peak", "msgrate": "",
	"t_typical": "", "t_avg": "avg", "t_min": "min", "t_max": "max", "t_stdev": "stdev",
	"bw port1": "port1", "bw port2": "port2", "msgrate port1": "port1", "msgrate port2": "port2",
}

var perftestSettings = []setting{
	newSetting("connection", `^Connection type\s*: (\w+)`),
	newSetting("qps", `^Number of qps\s*: (\d+)`),
	newSetting("list", `^Post List\s*: (\d+)`),
	newSetting("completion", `^Test with (events)`),
	newSetting("memory", `^initializing (CUDA)`),
	newSetting("memory", `^Use (ROCm|MUSA) memory\s*: ON`),
	newSetting("depth", `^TX depth\s*: (\d+)`),
	newSetting("mtu", `^Mtu\s*: (\d+)`),
	newSetting("inline", `^Max inline data\s*: (\d+)`),
}

// A sweep with -a runs from the first of these sizes to the last.
const (
	perftestFirstSize = 2
	perftestLastSize  = 8 << 20
)

func isPerftestHeader(text string) bool {
	return strings.HasPrefix(text, "#bytes") && strings.Contains(text, "#iterations")
}

func isPerftestTitle(text string) bool {
	return strings.HasSuffix(text, " Test") && perftestTitle().MatchString(text)
}

func isPerftestJSON(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, `{" `), "test_info")
}

func perftestStage(text string) stage {
	switch {
	case isPerftestJSON(text):
		return report
	case isPerftestTitle(text):
		return title
	case isPerftestHeader(text):
		return anywhere // each end prints one
	}
	return unknown
}

// A perftestEnd is what one end of a connection printed. Where the lines of
// several ends are mixed with no prefix, it is what all of them printed.
type perftestEnd struct {
	subject
	first         line
	lines         []line
	titles        int
	headers       int
	devices       []string
	local, remote map[string]bool // queue pairs
	rows          []perftestRow
	ruled, closed bool // the output has perftest's rules, and one is under the last row
	corrupt       string
	peer          string       // the other end's LID or, on Ethernet, its address
	twin          *perftestEnd // the other end, if it printed earlier
}

type perftestRow struct {
	*row
	line line
}

func readPerftest(d *document, runs []run) (err error) {
	var (
		ends    []*perftestEnd
		end     *perftestEnd
		waiting = map[string]*perftestEnd{} // by the queue pairs that their other end would have
		before  []line
	)
	for i, r := range runs {
		if isPerftestJSON(r.first.text) {
			ends = append(ends, &perftestEnd{first: r.first, lines: r.lines})
			continue
		}
		if end == nil {
			end = &perftestEnd{first: r.first, local: map[string]bool{}, remote: map[string]bool{}}
			// CUDA starts before the title is printed, and so in the run before.
			for _, l := range before {
				if l.text == "initializing CUDA" && l.stream == r.first.stream {
					end.variant = end.variant.with("memory", "CUDA")
				}
			}
		}
		err = cmp.Or(err, end.read(d, r.lines))
		before = r.lines[slices.Index(r.lines, r.first):]
		if twin := waiting[queuePairs(end.local, end.remote)]; twin != nil && len(end.local) > 0 {
			end.twin = twin
			delete(waiting, queuePairs(end.local, end.remote))
		} else if next := i + 1; len(end.rows) == 0 && next < len(runs) && runs[next].first.stream == r.first.stream && !isPerftestJSON(runs[next].first.text) {
			continue // its rows may follow the next title
		} else {
			waiting[queuePairs(end.remote, end.local)] = end
		}
		ends, end = append(ends, end), nil
	}
	for _, end := range ends {
		if end.twin != nil {
			end.twin.absorb(end)
		}
	}
	for _, end := range ends {
		if d.begin(end.first); isPerftestJSON(end.first.text) {
			err = cmp.Or(err, d.readPerftestJSON(run{first: end.first, lines: end.lines}))
		} else if end.twin == nil {
			err = cmp.Or(err, end.addTo(d))
		}
	}
	// A server says this before its title, so none came.
	if i := slices.IndexFunc(before, func(l line) bool { return strings.HasPrefix(l.text, "* Waiting for client") }); i >= 0 && err == nil {
		return d.runError(before[i], "a server began here, and no client came")
	}
	return err
}

func queuePairs(from, to map[string]bool) string {
	return fmt.Sprint(slices.Sorted(maps.Keys(from)), slices.Sorted(maps.Keys(to)))
}

func (e *perftestEnd) read(d *document, lines []line) error {
	var t *table
	e.lines = append(e.lines, lines...)
	for i, l := range lines {
		switch text := l.text; {
		case strings.HasPrefix(text, "-----"):
			e.ruled, e.closed = true, true
		case isPerftestHeader(text):
			t = newPerftestTable(text)
			e.headers++
		case isPerftestTitle(text):
			e.test = perftestName(text)
			e.titles++
		case strings.HasPrefix(text, "VALIDATION: FAILED"):
			e.corrupt = quote(text)
		case strings.Contains(text, " address:"):
			if m := perftestAddress().FindStringSubmatch(text); m != nil && m[1] == "local" {
				e.local[m[2]] = true
			} else if m != nil {
				e.remote[m[2]], e.peer = true, cmp.Or(e.peer, perftestPeer(lines[i:]))
			}
		case t == nil:
			e.variant = e.variant.read(text, perftestSettings)
			if m := perftestDevice().FindStringSubmatch(text); m != nil {
				e.instance, e.devices = m[1], append(e.devices, m[1])
			}
		default:
			r, err := d.readRow(t, l)
			if err != nil {
				return err
			} else if r != nil {
				e.rows, e.closed = append(e.rows, perftestRow{r, l}), false
			}
		}
	}
	return nil
}

// perftestPeer reads the lines that begin with a remote address.
func perftestPeer(lines []line) string {
	if m := perftestLID().FindStringSubmatch(lines[0].text); m != nil {
		return "0x" + m[1]
	}
	if m := perftestGID().FindStringSubmatch(lines[min(1, len(lines)-1)].text); m != nil {
		return strings.Join(m[1:], ".")
	}
	return ""
}

func newPerftestTable(header string) *table {
	t := newTable(headings(header), binaryMB, perftestSuffixes)
	t.promote("latency_avg")
	for i, c := range t.columns {
		if c.name == "tps average" {
			t.columns[i].metric, t.columns[i].scale = record.Rate, 1
		}
	}
	if strings.HasSuffix(header, "[Mpps]") {
		t.decimals = 6
	}
	return t
}

func perftestName(title string) string {
	m := perftestTitle().FindStringSubmatch(title)
	if m == nil {
		return ""
	}
	name := "ib_" + strings.ToLower(m[1]) + map[string]string{"BW": "_bw", "Latency": "_lat"}[m[3]]
	if strings.Contains(m[2], "CMP_AND_SWAP") {
		name += "_cswap"
	}
	if strings.Contains(m[2], "Bidirectional") {
		name += "_bidirectional"
	}
	return name
}

// absorb takes from the other end the sizes that this one did not print.
func (e *perftestEnd) absorb(other *perftestEnd) {
	printed := map[record.Size]bool{}
	for _, r := range e.rows {
		printed[r.size] = true
	}
	rows := slices.DeleteFunc(other.rows, func(r perftestRow) bool { return printed[r.size] })
	if len(rows) > 0 {
		e.rows, e.closed = append(e.rows, rows...), other.closed || printed[record.Bytes(perftestLastSize)]
	}
	e.corrupt = cmp.Or(e.corrupt, other.corrupt)
}

// connections counts the runs whose ends are mixed here. An end whose queue pair
// is another's remote one is half of a run.
func (e *perftestEnd) connections() (count int, bothEnds bool) {
	halves := 0
	for pair := range e.local {
		if e.remote[pair] {
			halves++
		}
	}
	if halves == 0 || e.titles < 2 {
		return max(1, e.titles), false
	}
	return e.titles - e.titles*halves/len(e.local)/2, true
}

// firstRun gives the lines from the first title on. If the next run began only
// after this one's header, its lines say nothing of why this one has no row.
func (e *perftestEnd) firstRun() []line {
	lines := e.lines[max(0, slices.Index(e.lines, e.first)):]
	if next := 1 + slices.IndexFunc(lines[1:], func(l line) bool { return isPerftestTitle(l.text) }); next > 2 && complaint(lines[next:]) == nil {
		return lines[:next]
	}
	return lines
}

func (e *perftestEnd) addTo(d *document) error {
	s, first := e.subject, len(d.out.Records)
	s.test = cmp.Or(s.test, "perftest")
	connections, bothEnds := e.connections()
	if connections == 1 {
		s.variant = s.variant.with("peer", e.peer)
	}
	// Two ends that print no address print the same row.
	bothEnds = bothEnds || len(e.local) == 0 && e.headers > 1
	count, printed := map[record.Size]int{}, map[string]bool{}
	most := 0
	for _, r := range e.rows {
		text := strings.Join(r.cells, " ")
		// Each end of a latency test prints its own timing of the same exchange.
		if bothEnds && e.headers > 1 && (printed[text] || len(e.local) > 0 && count[r.size] == connections) {
			continue
		}
		printed[text] = true
		count[r.size]++
		if most = max(most, count[r.size]); connections > 1 && len(e.local) > 0 {
			s.instance = fmt.Sprintf("%s#%d", strings.Join(slices.Compact(slices.Sorted(slices.Values(e.devices))), "+"), count[r.size])
		}
		if err := d.addRow(s, r.row, r.line); err != nil {
			return err
		}
	}
	if e.corrupt != "" {
		if d.corruptSince(first, e.corrupt); d.gaveNothing() {
			d.flag(s, record.Faults, record.Corrupt, e.corrupt)
		}
	}
	if most == 0 || most < connections && (len(e.local) > 0 || len(slices.Compact(e.devices)) > 1 || e.headers != e.titles) {
		return d.unfinished(e.firstRun(), "a run ended before its result")
	}
	if connections > 1 && len(e.local) > 0 {
		d.warn("line %d: the lines of %d runs are mixed, so it is not known which adapter gave which row; "+
			"save each run's output apart, or start them with srun -l or mpirun --tag-output", e.first.number, connections)
	}
	// Only a sweep must be closed: --run_infinitely repeats one size, and never ends.
	sweep := len(count) > 1 || most == 1 && count[record.Bytes(perftestFirstSize)] == 1
	if sweep && e.ruled && !e.closed && count[record.Bytes(perftestLastSize)] == 0 {
		return d.unfinished(e.lines, "the run was cut off in the table")
	}
	return nil
}
