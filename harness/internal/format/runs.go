package format

import (
	"cmp"
	"maps"
	"slices"
)

// A stage says how far into its run a program prints a line. A line whose stage
// is no later than one that the run has had begins the next run.
type stage int

const (
	alone    stage = -2 // the line is a result in itself, and may stand inside another program's run
	anywhere stage = -1 // the line may come any number of times in a run
	unknown  stage = 0
	banner   stage = 1
	title    stage = 2
	settings stage = 3
	header   stage = 4
	report   stage = 5 // a key that begins a JSON report, which is a run by itself
)

// A run is what one launch of a program printed, and the noise up to the next.
type run struct {
	reader *reader
	lines  []line
	first  line // the first that the reader knows
	stage  stage
}

// endsAt reports whether a line of the same program begins its next run.
func (r run) endsAt(l line, s stage) bool {
	if r.stage == report && !isJSON(l.text) {
		return true
	}
	return s == report || s != anywhere && s <= r.stage
}

// recognise finds the reader of a line. If the line is part of a whole JSON object, that
// must be the reader's too: most keys are in other programs' JSON as well.
func recognise(text string, in *jsonObject) (*reader, stage) {
	for i := range readers {
		if s := readers[i].stage(text); s != unknown && (in == nil || in.isOf(&readers[i])) {
			return &readers[i], s
		}
	}
	return nil, unknown
}

// eachRun makes a reader of a function that reads one run. It reads on past a
// failed run, since a later one may report wrong data, which matters more.
func eachRun(read func(*document, run) error) func(*document, []run) error {
	return func(d *document, runs []run) (err error) {
		for _, r := range runs {
			d.begin(r.first)
			err = cmp.Or(err, read(d, r))
		}
		return err
	}
}

// maxMarks bounds the lines that readers know, of which a row may have several.
const maxMarks = 2 * maxRows

type mark struct {
	reader *reader
	stage  stage
}

// mayBeAnyones is for lines of JSON that count beside a surer one of their program, or
// where the log has nothing else. A record with no test is a mistake among records, and
// a monitor's line anywhere else.
func mayBeAnyones(r *reader, text string) bool {
	return r.name == Own && !hasKeys("test")(text) ||
		iperfEvent().MatchString(text) && !containsAny(text, []string{`"iperf 3`, `"bits_per_second"`, `"event":"error"`})
}

// markLines finds the lines that some reader knows.
func (d *document) markLines() error {
	marks, objects := map[line]mark{}, wholeObjects(d.lines)
	sure := map[*reader]bool{}
	for i, l := range d.lines {
		if reader, s := recognise(l.text, objects[i]); reader != nil {
			marks[l] = mark{reader, s}
			if i > 0 && d.lines[i-1].number == l.number && s == alone && !isJSON(d.lines[i-1].text) {
				d.warn("line %d was read, though other text comes before it: %s", l.number, quote(d.lines[i-1].text))
			}
			sure[reader] = sure[reader] || !mayBeAnyones(reader, l.text)
		}
		if len(marks) > maxMarks {
			return d.tooManyRows()
		}
	}
	if slices.Contains(slices.Collect(maps.Values(sure)), true) {
		maps.DeleteFunc(marks, func(_ line, m mark) bool { return !sure[m.reader] })
	}
	for l := range marks {
		d.marked = append(d.marked, l.number)
	}
	slices.Sort(d.marked)
	d.marks = marks
	return nil
}

func (d *document) splitRuns() ([]run, error) {
	if err := d.markLines(); err != nil {
		return nil, err
	}
	var runs []run
	for _, lines := range d.streams() {
		runs = append(runs, splitStream(lines, d.marks)...)
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.first.number, b.first.number) })
	return runs, nil
}

// streams sorts the lines by who printed them. Only a stream that holds a
// benchmark's output counts as one; other lines stay where they are.
func (d *document) streams() [][]line {
	index, length := map[string]int{}, map[string]int{}
	for i, l := range d.lines {
		if i == 0 || l.number != d.lines[i-1].number {
			length[l.stream]++
		}
	}
	for _, l := range d.lines {
		if _, seen := index[l.stream]; !seen && d.marks[l].reader != nil && (length[l.stream] > 1 || d.marks[l].stage == alone) {
			index[l.stream] = len(index)
		}
	}
	if len(index) < 2 {
		return [][]line{d.lines}
	}
	streams, at := make([][]line, len(index)), 0
	for _, l := range d.lines {
		if i, ok := index[l.stream]; ok {
			at = i
		}
		streams[at] = append(streams[at], l)
	}
	return streams
}

func splitStream(lines []line, marks map[line]mark) (runs []run) {
	var current run
	start, known := 0, 0
	end := func(at int) {
		if current.reader != nil {
			// A report that was cut off must keep the line that it is known by.
			at = max(at, known+1)
			current.lines, start = lines[start:at], at
			runs = append(runs, current)
		}
	}
	for i, l := range lines {
		switch m := marks[l]; {
		case m.stage == unknown:
		case m.stage == alone:
			runs = append(runs, run{reader: m.reader, lines: lines[i : i+1], first: l})
		case m.reader != current.reader || current.endsAt(l, m.stage):
			end(start + opening(lines[start:i]))
			current, known = run{reader: m.reader, first: l, stage: m.stage}, i
		default:
			current.stage = max(current.stage, m.stage)
		}
	}
	end(len(lines))
	return runs
}

// opening gives the place of the line that opens a JSON object which is still
// open after the last, or else len(lines). A report is known by some key in it,
// and begins before that key.
func opening(lines []line) int {
	at, depth := len(lines), 0
	for i, l := range slices.Backward(lines) {
		if !isJSON(l.text) {
			break
		}
		if depth += nesting(l.text); depth > 0 {
			at, depth = i, 0
		}
	}
	return at
}
