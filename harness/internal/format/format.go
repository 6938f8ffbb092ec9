package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// The most that Parse reads. Each line and each row costs memory, so a flood of
// short ones has limits of its own.
const (
	MaxBytes = 64 << 20
	MaxLines = 1_000_000
	maxRows  = 100_000
)

// The formats that other packages name.
const (
	// Own is that of wiregauge's records, one JSON object a line.
	Own = "wiregauge"
	// Time is that of a command whose wall time is the figure. It has no
	// reader: whoever launches the command times it.
	Time = "time"
)

// Options is what the caller knows about the output. All of it is optional.
type Options struct {
	Format  string      // one of Names; if empty, every format in the output is read
	Command []string    // what printed the output: it may give the test's name and size
	Size    record.Size // for rows whose size neither the output nor Command gives
	Extract []Extract   // takes the place of a reader
}

// Output is what a benchmark reported.
type Output struct {
	Format   string // of the first run
	Version  string // of the benchmark, where it prints one
	Records  []record.Record
	Warnings []string
}

// A reader knows one program's output.
type reader struct {
	name string
	// stage recognises the lines that only this program prints.
	stage func(text string) stage
	// read adds the records of all the program's runs, and fails if one of them
	// was left unfinished.
	read func(*document, []run) error
	// owns tells the program's JSON from other JSON with some of its keys.
	owns func(object string) bool
}

var readers = []reader{
	{"ucx_perftest", ucxStage, readUCX, nil},
	{"perftest", perftestStage, readPerftest, hasKeys("results")},
	{"osu", osuStage, openEnded(readOSU), nil},
	{"imb", imbStage, openEnded(readIMB), nil},
	{"nccl", ncclStage, eachRun(readNCCL), hasKeys("args", "config")},
	{"iperf3", iperfStage, readIperf, isIperfJSON},
	{"gobench", goStage, readGo, isGoEvent},
	{"superbench", superbenchStage, readSuperbench, isSuperbenchSummary},
	{"libfabric", libfabricStage, openEnded(readLibfabric), nil},
	{"ucc_perftest", uccStage, openEnded(readUCC), nil},
	{"nixlbench", nixlStage, openEnded(readNixl), nil},
	{"nvbandwidth", nvbandwidthStage, eachRun(readNvbandwidth), isNvbandwidthJSON},
	{"qperf", qperfStage, eachRun(readQperf), nil},
	{"sockperf", sockperfStage, eachRun(readSockperf), nil},
	{"googlebench", googleStage, readGoogle, isGoogleJSON},
	{"hyperfine", hyperfineStage, eachRun(readHyperfine), hasKeys("results", "command", "mean")},
	{Own, recordsStage, readRecords, isRecord},
}

// Names lists the formats.
func Names() []string { return append(Readers(), Time) }

// Readers lists the formats that saved output can have.
func Readers() []string {
	var names []string
	for _, r := range readers {
		names = append(names, r.name)
	}
	return names
}

// Parse reads a log, which name stands for in messages. A run that failed, was
// cut off or printed no result gives a *RunError; any other error means that the
// input is not what it should be. A run that reports wrong data gives Corrupt
// records and no error, however it ended.
func Parse(name string, text []byte, opt Options) (Output, error) {
	opt.Format = strings.ToLower(opt.Format)
	switch {
	case len(text) > MaxBytes:
		return Output{}, fmt.Errorf("%s: larger than the limit of %s", name, record.Bytes(MaxBytes))
	case bytes.Count(text, []byte("\n")) > MaxLines || bytes.Count(text, []byte("\r")) > MaxLines:
		return Output{}, fmt.Errorf("%s: more than the limit of %d lines", name, MaxLines)
	case opt.Format == Time:
		return Output{}, fmt.Errorf("%s: the format %s times a command as it runs, and saved output cannot be timed", name, Time)
	case opt.Format != "" && !slices.Contains(Readers(), opt.Format):
		return Output{}, fmt.Errorf("unknown format %q; use one of %s", opt.Format, strings.Join(Readers(), ", "))
	}
	log := string(text)
	d := &document{name: name, opt: opt, lines: splitLines(log), directions: map[string]record.Better{}}
	d.tests = findTestCases(d.lines)
	var err error
	if len(opt.Extract) > 0 {
		err = d.readExtracts(log)
	} else {
		err = d.readRuns()
	}
	if slices.ContainsFunc(d.out.Records, isCorrupt) {
		if err != nil {
			d.warn("%s", strings.TrimLeft(strings.TrimPrefix(err.Error(), name), ": "))
		}
		return d.finish(), nil
	}
	// A pattern is for any program, which may print any words when it works.
	if run := new(RunError); len(opt.Extract) == 0 && (err == nil || errors.As(err, &run)) {
		if err = cmp.Or(d.crash(), err); err == nil {
			err = cmp.Or(d.neverStarted(), d.unendedTest())
		}
	}
	if err == nil && len(d.out.Records) == 0 {
		err = d.unfinished(d.lines, "no result in the output")
	}
	if err != nil {
		return Output{Format: d.out.Format}, err
	}
	return d.finish(), nil
}

func isCorrupt(r record.Record) bool { return r.Status == record.Corrupt }

// readRuns gives each reader its runs, in the order in which the formats appear.
func (d *document) readRuns() error {
	runs, err := d.splitRuns()
	if err != nil {
		return err
	}
	var found []*reader
	for _, r := range runs {
		if !slices.Contains(found, r.reader) {
			found = append(found, r.reader)
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(found), func(r *reader) bool { return cmp.Or(d.opt.Format, r.name) != r.name })
	switch {
	case len(found) == 0:
		return d.readUnmarked()
	case len(wanted) == 0:
		return fmt.Errorf("%s: this is %s output, not %s; change the format or leave it out", d.name, found[0].name, d.opt.Format)
	}
	d.out.Format = wanted[0].name
	for _, reader := range wanted {
		own := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.reader != reader })
		err = cmp.Or(err, reader.read(d, own))
	}
	if last := d.lines[len(d.lines)-1]; err == nil && last.open && last.text[0] == '{' && !strings.HasSuffix(last.text, "}") {
		return d.cutOff(last)
	}
	return err
}

const unknownAdvice = "To read a figure out of any output, give the test " +
	`"extract: [{metric: setup, pattern: 'took ([0-9.]+) ms', unit: ms}]". ` +
	`To gate how long the command takes, give it "format: time"`

// readUnmarked is for output in which no reader knows any line.
func (d *document) readUnmarked() error {
	d.out.Format = d.opt.Format
	if err := d.readPerftestFigures(); err != nil || len(d.out.Records) > 0 {
		d.out.Format = "perftest"
		return err
	}
	failure := d.unfinished(d.lines, "no result in the output")
	failure.NoFigure = true
	switch {
	case d.opt.Format == "perftest" && len(d.lines) > 0 && isNumber(d.lines[0].text):
		return d.badInput(d.lines[0], "perftest's --output= prints no unit; give the command that printed this, with --command")
	case slices.ContainsFunc(d.lines, func(l line) bool { return strings.HasPrefix(l.text, "Time (mean ± σ)") }):
		return d.badInput(d.lines[0], "this is hyperfine's text; give it the file of --export-json")
	case d.opt.Format != "" || len(d.lines) == 0:
		return failure
	case d.crash() != nil || complaint(d.lines) != nil && !slices.ContainsFunc(d.lines, holdsData):
	case len(d.opt.Command) > 0:
		failure = d.unfinished(d.lines[len(d.lines)-1:], "the output is not that of a known benchmark")
		failure.NoFigure = true
	default:
		return d.badInput(d.lines[0], "%s is not the output of a known benchmark (%s). %s",
			quote(d.lines[0].text), strings.Join(Readers(), ", "), unknownAdvice)
	}
	if len(d.opt.Command) > 0 {
		failure.Advice = unknownAdvice
	}
	return failure
}

var twoFigures = lazy.Compile(`\s\d[\d,]*\.\d+\s.*\s\d[\d,]*\.\d+(?:\s|$)`)

// holdsData reports whether a line is JSON or a row of a table. Beside those, a word such
// as "error" is more likely a name or a heading than a complaint.
func holdsData(l line) bool { return l.text[0] == '{' || twoFigures().MatchString(l.text) }
