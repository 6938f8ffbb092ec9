package format

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

var (
	perftestTitle   = regexp.MustCompile(`^(?:RDMA_)?((?:Send|Write|Read|Atomic)(?:_imm)?) (.*?)(BW|Latency) (?:\w+ )*Test$`)
	perftestDevice  = regexp.MustCompile(`\bDevice\s+: (\S+)`)
	perftestAddress = regexp.MustCompile(`^(?:local|remote) address:.*(QPN \S+ PSN \S+)`)
)

var perftestSuffixes = map[string]string{
	"bw average": "", "bw peak": "peak", "msgrate": "",
	"t_typical": "", "t_avg": "avg", "t_min": "min", "t_max": "max", "t_stdev": "stdev",
	"bw port1": "port1", "bw port2": "port2", "msgrate port1": "port1", "msgrate port2": "port2",
}

// A sweep with -a runs from the first of these sizes to the last.
const (
	perftestFirstSize = 2
	perftestLastSize  = 8 << 20
)

func isPerftestHeader(text string) bool {
	return strings.HasPrefix(text, "#bytes") && strings.Contains(text, "#iterations")
}

func markPerftest(text string) bool {
	return isPerftestHeader(text) || strings.HasSuffix(text, " Test") && perftestTitle.MatchString(text)
}

// A perftestRun is one connection. Its client and its server may both have
// printed into the output, one after the other or mixed.
type perftestRun struct {
	subject
	addresses map[string]bool
	headers   int
	printed   map[record.Size]string // each size's first row
}

type perftestReader struct {
	*document
	next     subject // from the banner that was read last
	run      perftestRun
	table    *table
	ruled    bool // the output has perftest's rules, so it is no excerpt
	awaited  bool // a banner or a header has no row yet
	unclosed bool // rows have no rule under them yet
}

func readPerftest(d *document) error {
	p := perftestReader{document: d}
	for _, l := range d.lines {
		if err := p.readLine(l); err != nil {
			return err
		}
	}
	if p.awaited {
		return d.unfinished("the run ended before its result")
	}
	if t := p.table; p.unclosed && p.ruled && t.lastSize != perftestLastSize && (t.rows > 1 || t.lastSize == perftestFirstSize) {
		return d.unfinished("the run was cut off in the table")
	}
	return nil
}

func (p *perftestReader) readLine(l line) error {
	switch {
	case strings.HasPrefix(l.text, "-----"):
		p.ruled, p.unclosed = true, false
	case isPerftestHeader(l.text):
		p.readHeader(l.text)
	case markPerftest(l.text):
		if p.awaited && p.table != nil && p.table.rows == 0 {
			return p.unfinished("a run ended before its result")
		}
		p.next, p.awaited = subject{test: perftestName(l.text)}, true
	case strings.Contains(l.text, "Device"):
		if m := perftestDevice.FindStringSubmatch(l.text); m != nil {
			p.next.instance = m[1]
		}
	case strings.Contains(l.text, " address:"):
		p.readAddress(l.text)
	default:
		return p.readResult(l)
	}
	return nil
}

func perftestName(title string) string {
	m := perftestTitle.FindStringSubmatch(title)
	name := "ib_" + strings.ToLower(m[1]) + map[string]string{"BW": "_bw", "Latency": "_lat"}[m[3]]
	if strings.Contains(m[2], "CMP_AND_SWAP") {
		name += "_cswap"
	}
	if strings.Contains(m[2], "Bidirectional") {
		name += "_bidirectional"
	}
	return name
}

// readAddress starts a new run at a queue pair that this one does not have.
func (p *perftestReader) readAddress(text string) {
	m := perftestAddress.FindStringSubmatch(text)
	if m == nil || p.run.addresses[m[1]] {
		return
	}
	if p.run.addresses == nil || len(p.run.printed) > 0 {
		p.run = perftestRun{addresses: map[string]bool{}}
	}
	p.run.addresses[m[1]] = true
}

func (p *perftestReader) readHeader(text string) {
	p.table, p.awaited = newTable(text, binaryMB, perftestSuffixes), true
	p.table.promote("latency_avg")
	for i, c := range p.table.columns {
		if c.name == "tps average" {
			p.table.columns[i].metric, p.table.columns[i].scale = record.Rate, 1
		}
	}
	if strings.HasSuffix(text, "[Mpps]") {
		p.table.decimals = 6
	}
	p.next.test = cmp.Or(p.next.test, "perftest")
	if p.run.test != "" && p.run.test != p.next.test {
		p.run = perftestRun{}
	}
	if p.run.printed == nil || p.run.addresses == nil {
		p.run.subject = p.next
	}
	if p.run.printed == nil {
		p.run.printed = map[record.Size]string{}
	}
	p.run.headers++
}

func (p *perftestReader) readResult(l line) error {
	r, err := p.readRow(p.table, l)
	if r == nil {
		return err
	}
	p.awaited, p.unclosed = false, true
	text := strings.Join(r.cells, " ")
	first, seen := p.run.printed[r.size]
	// Each end of a latency test prints its own timing of the same exchange.
	if seen && p.run.headers > 1 && (p.run.addresses != nil || first == text) {
		return nil
	}
	if p.run.printed == nil {
		return p.badInput(l, "this row comes before its run's header")
	}
	p.run.printed[r.size] = text
	return p.addRow(p.run.subject, r, l)
}
