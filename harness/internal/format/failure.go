package format

import (
	"fmt"
	"regexp"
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
}

func (e *RunError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.Name, e.Advised())
	}
	return fmt.Sprintf("%s:%d: %s", e.Name, e.Line, e.Advised())
}

// Advised gives the cause, and then the advice if there is any.
func (e *RunError) Advised() string { return strings.TrimSuffix(e.Cause+". "+e.Advice, ". ") }

// crashSigns are printed by shells, launchers and libraries only when a process
// has died or given up. They fail a run whatever it printed before.
var crashSigns = []string{
	"Segmentation fault", "Bus error", "Illegal instruction", "Floating point exception", "(core dumped)",
	"Caught signal", "Process received signal", "terminate called", "Fatal error in ",
	"BAD TERMINATION", "MPI_ABORT was invoked", "called MPI_Abort", "An error occurred in MPI_",
	"noticed that process rank", "exited with non-zero status", "a non-zero exit code",
	"srun: error: ", "srun: Job step aborted", " CANCELLED AT ",
	"Completion with error", "Failed to complete run_iter", "Failed to exchange data", "Failed to close connection",
	"Test NCCL failure", "Test CUDA failure", "Test failure", "Test timeout",
	"UCX  FATAL",
}

// killed matches how a shell reports a signal.
var killed = regexp.MustCompile(`^(?:.*line \d+: +\d+ )?(?:Killed|Terminated|Aborted)(?:$|  )`)

// complaintSigns may explain a run that is already known to be unfinished. On
// their own they prove nothing: libraries log errors that they recover from.
var complaintSigns = []string{
	"error", "fail", "fatal", "panic", "couldn't", "could not", "cannot", "can't", "unable to", "refused",
	"timed out", "not found", "no such", "denied", "invalid", "unsupported", "not supported", "requires",
	"did not detect", "no ib devices",
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func isCrash(l line) bool {
	// A JSON line only quotes such words, as the reason of one record.
	return !strings.HasPrefix(l.text, "{") && (containsAny(l.text, crashSigns) || killed.MatchString(l.text))
}

// crash gives the first sign that a process died, or nil.
func (d *document) crash() error {
	if i := slices.IndexFunc(d.lines, isCrash); i >= 0 {
		return d.failed(d.lines[i])
	}
	return nil
}

// complaint gives the line most likely to say what went wrong, or nil.
func (d *document) complaint() *line {
	var warning *line
	for i, l := range d.lines {
		text := strings.ToLower(l.text)
		switch {
		case isCrash(l):
			return &d.lines[i]
		case strings.HasPrefix(text, "#") || strings.HasPrefix(text, "benchmark") || !containsAny(text, complaintSigns):
		case !containsAny(text, []string{"warn", " info ", " diag "}):
			return &d.lines[i]
		case warning == nil:
			warning = &d.lines[i]
		}
	}
	return warning
}

// failed is for a line that says that the run failed.
func (d *document) failed(l line) error {
	return &RunError{Name: d.name, Line: l.number, Cause: "the run failed: " + quote(l.text)}
}

// cutOff is for a row that was not printed to its end.
func (d *document) cutOff(l line) error {
	return &RunError{Name: d.name, Line: l.number, Cause: "the run was cut off in this row: " + quote(l.text)}
}

// unfinished is for output that lacks something, and adds the likeliest cause.
func (d *document) unfinished(lack string) error {
	if len(d.lines) == 0 {
		return &RunError{Name: d.name, Cause: "the output is empty"}
	}
	if l := d.complaint(); l != nil {
		return &RunError{Name: d.name, Line: l.number, Cause: lack + ": " + quote(l.text)}
	}
	last := d.lines[len(d.lines)-1]
	return &RunError{Name: d.name, Line: last.number, Cause: lack + "; it ends with " + quote(last.text)}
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
