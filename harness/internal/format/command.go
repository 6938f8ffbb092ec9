package format

import (
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// A command is the words of a command line that starts a benchmark. Job scripts
// echo theirs, and it may say what the benchmark's own header leaves out.
type command []string

var (
	program  = lazy.Compile(`^(?:osu_\w+|ib_[a-z]+_(?:bw|lat)|[a-z_]+_perf(?:_mpi)?|uc[xc]_perftest|IMB-\w+|fi_(?:pingpong|(?:rdm|msg|dgram|rma)_\w+)|nixlbench|nvbandwidth)$`)
	launcher = lazy.Compile(`^(?:\++|\$|time|` + launchers + `|numactl|taskset|timeout)$`)
)

// programHints spare most words the pattern.
var programHints = []string{"osu_", "_bw", "_lat", "_perf", "IMB-", "fi_", "nixlbench", "nvbandwidth"}

func splitCommand(text ...string) command { return strings.Fields(strings.Join(text, " ")) }

// echoed gives the command that a line echoes, or nil.
func echoed(text string) command {
	if !containsAny(text, programHints) {
		return nil
	}
	c := splitCommand(text)
	if name, at := c.program(); name != "" && (launcher().MatchString(path.Base(c[0])) || at == 0) {
		return c
	}
	return nil
}

// program gives the benchmark's name and its place among the words.
func (c command) program() (name string, at int) {
	at = slices.IndexFunc(c, func(word string) bool {
		return containsAny(word, programHints) && program().MatchString(path.Base(word))
	})
	if at < 0 {
		return "", at
	}
	return path.Base(c[at]), at
}

// value gives the value of the first flag that has one of the names, written as
// "-s 8", "-s8", "--size 8" or "--size=8".
func (c command) value(names ...string) string {
	for i, word := range c {
		for _, name := range names {
			switch rest, ok := strings.CutPrefix(word, name); {
			case !ok:
			case rest == "" && i+1 < len(c):
				return c[i+1]
			case strings.HasPrefix(rest, "="):
				return rest[1:]
			case len(name) == 2 && isNumber(rest):
				return rest
			}
		}
	}
	return ""
}

// own gives the benchmark's own arguments, without its launcher's.
func (c command) own() command {
	_, at := c.program()
	return c[at+1:]
}

// ranks gives how many processes the launcher was told to start, or "".
func (c command) ranks() string {
	_, at := c.program()
	if n := c[:max(at, 0)].value("-np", "--np", "-n", "--ntasks"); isNumber(n) {
		return n
	}
	return ""
}

// echoes lists the different commands that were echoed between a line and the
// benchmark output before it.
func (d *document) echoes(before int32) (found []command) {
	from := 0
	if i, _ := slices.BinarySearch(d.marked, before); i > 0 {
		from = d.index(d.marked[i-1]) + 1
	}
	for _, l := range d.lines[from:d.index(before)] {
		if c := echoed(l.text); c != nil {
			found = append(found, c)
		}
	}
	return slices.CompactFunc(found, slices.Equal[command])
}

// echo gives the command that was echoed for a run. Where there are several,
// standard error was saved apart from standard output, and none can be trusted.
func (d *document) echo(r run) command {
	if found := d.echoes(r.first.number); len(found) == 1 {
		return found[0]
	}
	return nil
}

// command gives the command of a run: the one echoed, or else the caller's.
func (d *document) command(r run) command {
	if c := d.echo(r); c != nil {
		return c
	}
	return splitCommand(d.opt.Command...)
}

// index gives the place in d.lines of the first line with this number or more.
func (d *document) index(number int32) int {
	i, _ := slices.BinarySearchFunc(d.lines, number, byNumber)
	return i
}

func byNumber(l line, number int32) int { return int(l.number - number) }
