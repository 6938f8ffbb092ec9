package format

import (
	"slices"
	"strings"
)

// dropStrayText removes what a benchmark printed, with no newline, before the next name.
// Outside a run of go test a row after other text may be quoted, as by diff, and stays so.
func (g goReader) dropStrayText(r run) ([]line, error) {
	lines := slices.Clone(r.lines)
	for i, l := range lines[:max(0, slices.IndexFunc(lines, isGoPass))] {
		own := 1
		if goName().MatchString(l.text) {
			own = len(strings.Fields(l.text)[0])
		}
		if !strings.Contains(l.text[own:], "Benchmark") || strings.Contains(l.text, "_test.go:") {
			continue
		}
		if at := goLaterName().FindStringIndex(l.text[own:]); at != nil && own > 1 {
			return nil, g.cutOff(l)
		} else if at != nil {
			lines[i].text = l.text[own+at[0]:]
		}
	}
	return lines, nil
}

// isWholeGoResult is for a row with no newline, which may end inside a unit.
func isWholeGoResult(row string) bool {
	return goResult().MatchString(row) && (strings.HasSuffix(row, "/op") || strings.HasSuffix(row, "/s"))
}

// joinRows gives a package's rows, Unit lines, configuration and PASS. A benchmark's
// own prints may part a row's figures from its name, and are left out.
func (g goReader) joinRows(r run) (kept []goLine, err error) {
	if r.lines, err = g.dropStrayText(r); err != nil {
		return nil, err
	}
	var (
		name    string // it waits for its figures
		named   int    // the line that has it
		begun   bool   // go test has printed its banner
		running bool   // it has named the package too, and not yet passed it
		lines   = findConfig(r.lines)
		prints  = map[string]bool{}
	)
	for i, l := range lines {
		row, whole := l.line, goStage(l.text) == anywhere
		// A benchmark may print its own name, which has no GOMAXPROCS.
		if goName().MatchString(l.text) && (!whole || name == "" || l.open) && !isSameGoName(strings.Fields(l.text)[0], name) {
			name, named = strings.Fields(l.text)[0], i
		}
		if name != "" && !whole {
			if figures := goFigures().FindString(l.text); figures != "" {
				row.text, whole = name+" "+figures, true
			}
		}
		switch {
		case goFailure().MatchString(l.text):
			return nil, g.failed(l.line)
		case isGoPass(l.line):
			kept, running, name = append(kept, l), false, ""
		case l.open && name != "" && !isWholeGoResult(row.text) && (named == i || i == len(lines)-1):
			return nil, g.cutOff(l.line)
		case whole:
			if name != "" {
				notePrints(prints, lines[named:i], row.text)
			}
			kept, name = append(kept, goLine{line: row}), ""
		case strings.HasPrefix(l.text, "--- SKIP"):
			name = ""
		case containsAny(l.text, []string{"Benchmark", " ns/op"}) && goCounted().MatchString(l.text):
			g.dropped(l.line)
		case goConfigLine().MatchString(l.text) || strings.HasPrefix(l.text, "Unit "):
			begun = begun || l.key == "goos"
			running = running || begun && l.key == "pkg"
			kept = append(kept, l)
		}
	}
	if running && (!g.filtered || name != "" || isGoEvent(r.first.text)) {
		return nil, g.noPass(r)
	} else if running {
		g.warn("with no PASS, it is not known whether go test ran to its end")
	}
	return slices.DeleteFunc(kept, func(l goLine) bool { return l.key != "" && prints[l.key] && !slices.Contains(goBannerKeys, l.key) }), nil
}

func (g goReader) noPass(r run) error {
	if i := slices.IndexFunc(r.lines, func(l line) bool { return strings.Contains(l.text, "│") }); i >= 0 {
		return g.badInput(r.lines[i], "this is benchstat's table; give it the output of go test")
	}
	return g.unfinished(r.lines, "the run was cut off before PASS")
}
