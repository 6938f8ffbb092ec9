package format

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// RunError says that the benchmark failed, was cut off or printed no result.
type RunError struct {
	Name  string
	Line  int // 0 where no line is to blame
	Cause string
	// Advice is for a program that ended well, and whose output no reader knows.
	Advice string
	// NoFigure says that no reader or pattern knows any line, so nothing was cut off.
	NoFigure bool
}

func (e *RunError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.Name, e.Advised())
	}
	return fmt.Sprintf("%s:%d: %s", e.Name, e.Line, e.Advised())
}

// Advised gives the cause, and then the advice if there is any.
func (e *RunError) Advised() string { return strings.TrimSuffix(e.Cause+". "+e.Advice, ". ") }

func (d *document) runError(l line, cause string) *RunError {
	return &RunError{Name: d.name, Line: int(l.number), Cause: cause}
}

// crash gives the first sign that a process died, or nil.
func (d *document) crash() error {
	i := slices.IndexFunc(d.lines, isCrash)
	if i < 0 {
		return nil
	}
	for _, l := range slices.Backward(d.lines[:i]) {
		if _, marked := slices.BinarySearch(d.marked, l.number); marked {
			break
		}
		if name, _ := echoed(l.text).program(); name != "" && len(d.marked) > 0 {
			return d.runError(d.lines[i], name+" never started: "+quote(d.lines[i].text))
		}
	}
	return d.failed(d.lines[i])
}

// neverStarted finds a command that was echoed and answered with an error in
// place of a benchmark's output. With no error, the output may have been sent
// elsewhere, and it only warns.
func (d *document) neverStarted() error {
	if len(d.marked) == 0 {
		return nil
	}
	ran := map[string]bool{}
	var silent []line
	for i, l := range d.lines {
		name, _ := echoed(l.text).program()
		if name == "" {
			continue
		}
		output := int32(math.MaxInt32)
		if next, _ := slices.BinarySearch(d.marked, l.number); next < len(d.marked) {
			output = d.marked[next]
		}
		answer := d.lines[i+1 : max(i+1, d.index(output))]
		next := slices.IndexFunc(answer, func(l line) bool { return echoed(l.text) != nil })
		if next < 0 && output != math.MaxInt32 {
			ran[name] = true
			continue
		} else if next >= 0 {
			answer = answer[:next]
		}
		if why := complaint(answer[:min(len(answer), answerReach)]); why != nil && !isWarning(*why) {
			return d.runError(*why, name+" never started: "+quote(why.text))
		}
		silent = append(silent, l)
	}
	for _, r := range d.out.Records {
		ran[r.Test] = true
	}
	for _, l := range silent {
		if name, _ := echoed(l.text).program(); !ran[name] {
			d.warn("line %d starts %s, but no output of it follows", l.number, name)
		}
	}
	return nil
}

// answerReach is how many lines after a command may be about that command.
const answerReach = 4

// failed is for a line that says that the run failed.
func (d *document) failed(l line) error { return d.runError(l, "the run failed: "+quote(l.text)) }

// cutOff is for a row that was not printed to its end.
func (d *document) cutOff(l line) error {
	return d.runError(l, "the run was cut off in this row: "+quote(l.text))
}

// unfinished is for lines that lack something, and adds the likeliest cause.
func (d *document) unfinished(lines []line, lack string) *RunError {
	if len(lines) == 0 {
		return d.runError(line{}, "the output is empty")
	}
	if l := complaint(lines); l != nil {
		return d.runError(*l, lack+": "+quote(l.text))
	}
	last := lines[len(lines)-1]
	return d.runError(last, lack+"; it ends with "+quote(last.text))
}

// needResult fails a run that began and gave no record.
func (d *document) needResult(r run) error {
	if d.gaveNothing() {
		return d.unfinished(r.lines, "the run ended before its result")
	}
	return nil
}

func (d *document) badInput(l line, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.name, l.number, fmt.Sprintf(format, args...))
}

func quote(text string) string {
	const most = 240
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	return strconv.Quote(strings.Join(strings.Fields(text), " "))
}
