// Package format turns the output of other benchmarks into records.
//
// Reading has three stages. The text is first cleaned of what consoles and
// launchers add to each line. One reader then finds its program's columns by
// their headers and converts their units. Last, the output as a whole is
// checked for signs that the run failed: figures from a run that did not finish
// are never handed on.
package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// The most that Parse reads. Each line and each row costs memory, so a flood of
// short ones has limits of its own.
const (
	MaxBytes = 64 << 20
	MaxLines = 1_000_000
	maxRows  = 100_000
)

// Time is the format of a command whose wall time is the figure. It has no
// reader: whoever launches the command times it.
const Time = "time"

const extractFormat = "extract"

// Options is what the caller knows about the output. All of it is optional.
type Options struct {
	Format  string      // one of Names; detected if empty
	Command []string    // what printed the output: it may give the test's name and size
	Size    record.Size // for rows whose size neither the output nor Command gives
	Extract []Extract   // takes the place of a reader
}

// Output is what a benchmark reported.
type Output struct {
	Format   string
	Version  string // of the benchmark, where it prints one
	Records  []record.Record
	Warnings []string
}

// A reader knows one program's output.
type reader struct {
	name string
	// mark reports whether a line could only have come from this program.
	mark func(line string) bool
	// read adds the records, and fails if the run was left unfinished.
	read func(*document) error
}

var readers = []reader{
	{"ucx_perftest", markUCX, readUCX},
	{"perftest", markPerftest, readPerftest},
	{"osu", markOSU, readOSU},
	{"imb", markIMB, readIMB},
	{"nccl", markNCCL, readNCCL},
	{"iperf3", markIperf, readIperf},
	{"gobench", markGobench, readGobench},
	{ownFormat, markRecords, readRecords},
	{"superbench", markSuperbench, readSuperbench},
}

// Names lists the formats.
func Names() []string {
	var names []string
	for _, r := range readers {
		names = append(names, r.name)
	}
	return append(names, Time)
}

// Parse reads one program's output, which name stands for in messages. A run
// that failed, was cut off or printed no result gives a *RunError; any other
// error means that the input is not what it should be. A run that reports wrong
// data gives Corrupt records and no error, however it ended.
func Parse(name string, text []byte, opt Options) (Output, error) {
	if len(text) > MaxBytes {
		return Output{}, fmt.Errorf("%s: larger than the limit of %s", name, record.Bytes(MaxBytes))
	}
	if bytes.Count(text, []byte("\n")) > MaxLines || bytes.Count(text, []byte("\r")) > MaxLines {
		return Output{}, fmt.Errorf("%s: more than the limit of %d lines", name, MaxLines)
	}
	if opt.Format == Time {
		return Output{}, fmt.Errorf("%s: the format %s times a command as it runs, and saved output cannot be timed", name, Time)
	}
	d := &document{name: name, opt: opt, lines: splitLines(text)}
	if len(opt.Extract) > 0 {
		d.out.Format = extractFormat
		if err := d.readExtracts(words.NoColour(strings.ReplaceAll(string(text), "\r\n", "\n"))); err != nil {
			return Output{}, err
		}
		return d.finish(), nil
	}
	r, err := d.chooseReader()
	if err != nil {
		return Output{}, err
	}
	d.out.Format = r.name
	err = r.read(d)
	if slices.ContainsFunc(d.out.Records, isCorrupt) {
		return d.finish(), nil
	}
	if run := new(RunError); err == nil || errors.As(err, &run) {
		err = cmp.Or(d.crash(), err)
	}
	if err == nil && len(d.out.Records) == 0 {
		err = d.unfinished("no result in the output")
	}
	if err != nil {
		return Output{Format: r.name}, err
	}
	return d.finish(), nil
}

func isCorrupt(r record.Record) bool { return r.Status == record.Corrupt }

const unknownAdvice = "To read a figure out of any output, give the test " +
	"\"extract: [{metric: setup, pattern: 'took ([0-9.]+) ms', unit: ms}]\". " +
	"To gate how long the command takes, give it \"format: time\""

// chooseReader gives the reader that was asked for, or else the one whose mark
// comes first.
func (d *document) chooseReader() (reader, error) {
	known := strings.Join(Names(), ", ")
	asked := slices.IndexFunc(readers, func(r reader) bool { return strings.EqualFold(r.name, d.opt.Format) })
	if d.opt.Format != "" && asked < 0 {
		return reader{}, fmt.Errorf("unknown format %q; use one of %s", d.opt.Format, known)
	}
	if asked >= 0 && slices.ContainsFunc(d.lines, func(l line) bool { return readers[asked].mark(l.text) }) {
		return readers[asked], nil
	}
	found := d.detect()
	switch {
	case asked >= 0 && len(found) > 0:
		return reader{}, fmt.Errorf("%s: this is %s output, not %s; change the format or leave it out",
			d.name, found[0].name, readers[asked].name)
	case asked >= 0:
		return readers[asked], nil
	case len(found) > 0:
		for _, other := range found[1:] {
			d.warn("read as %s; it also holds %s output, which is read if that format is named", found[0].name, other.name)
		}
		return found[0], nil
	case d.crash() != nil:
		return reader{}, d.crash()
	case len(d.opt.Command) > 0:
		err := d.unfinished("no result in the output").(*RunError)
		err.Advice = unknownAdvice
		return reader{}, err
	case len(d.lines) == 0 || d.complaint() != nil:
		return reader{}, d.unfinished("no result in the output")
	}
	return reader{}, d.badInput(d.lines[0], "%s is not the output of a known benchmark (%s). %s", quote(d.lines[0].text), known, unknownAdvice)
}

// detect lists the readers that recognise a line, in order of appearance.
func (d *document) detect() []reader {
	var found []reader
	left := slices.Clone(readers)
	for _, l := range d.lines {
		if i := slices.IndexFunc(left, func(r reader) bool { return r.mark(l.text) }); i >= 0 {
			found = append(found, left[i])
			left = slices.Delete(left, i, i+1)
		}
	}
	return found
}
