package format

import (
	"cmp"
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
	if r.stage == report && !jsonLine().MatchString(l.text) {
		return true
	}
	return s == report || s != anywhere && s <= r.stage
}

func recognise(text string) (*reader, stage) {
	for i := range readers {
		if s := readers[i].stage(text); s != unknown {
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

func (d *document) splitRuns() ([]run, error) {
	marks := map[line]mark{}
	for _, l := range d.lines {
		if reader, s := recognise(l.text); reader != nil {
			marks[l], d.marked = mark{reader, s}, append(d.marked, l.number)
		}
		if len(marks) > maxMarks {
			return nil, d.tooManyRows()
		}
	}
	var runs []run
	for _, lines := range d.streams(marks) {
		runs = append(runs, splitStream(lines, marks)...)
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.first.number, b.first.number) })
	return runs, nil
}

// streams sorts the lines by who printed them. Only a stream that holds a
// benchmark's output counts as one; other lines stay where they are.
func (d *document) streams(marks map[line]mark) [][]line {
	index, length := map[string]int{}, map[string]int{}
	for _, l := range d.lines {
		length[l.stream]++
	}
	for _, l := range d.lines {
		if _, seen := index[l.stream]; !seen && marks[l].reader != nil && (length[l.stream] > 1 || marks[l].stage == alone) {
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
		if !jsonLine().MatchString(l.text) {
			break
		}
		if depth += nesting(l.text); depth > 0 {
			at, depth = i, 0
		}
	}
	return at
}
