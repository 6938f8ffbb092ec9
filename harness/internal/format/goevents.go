package format

import (
	"encoding/json"
	"slices"
	"strings"
)

func isGoEvent(text string) bool {
	return strings.HasPrefix(text, "{") && strings.Contains(text, `"Action":`) && containsAny(text, []string{`"Package":`, `"ImportPath":`})
}

// unwrapGoEvents gives the output of each package in that of "go test -json".
// One line may be spread over several events, and packages may be mixed.
func (d *document) unwrapGoEvents(events []run) (packages []run, err error) {
	running := map[string]int{}
	for _, r := range events {
		var event struct{ Action, Package, Test, Output string }
		if json.Unmarshal([]byte(r.first.text), &event) != nil {
			return packages, d.cutOff(r.first)
		}
		if strings.HasSuffix(event.Action, "fail") {
			return packages, d.runError(r.first, "the run failed: "+quote(strings.TrimSpace(event.Package+" "+event.Test)))
		}
		if at, ok := running[event.Package]; !ok || beginsAgain(packages[at].lines, event.Output) {
			running[event.Package], packages = len(packages), append(packages, run{first: r.first})
		}
		p := &packages[running[event.Package]]
		for text := range strings.Lines(event.Output) {
			l := line{number: r.first.number, text: text, open: !strings.HasSuffix(text, "\n")}
			if n := len(p.lines) - 1; n >= 0 && p.lines[n].open {
				l.text, p.lines = p.lines[n].text+text, p.lines[:n]
			}
			if !l.open {
				l.text = strings.TrimSpace(l.text)
			}
			p.lines = append(p.lines, l)
		}
	}
	for i := range packages {
		packages[i].lines = slices.DeleteFunc(packages[i].lines, func(l line) bool { return l.text == "" })
	}
	return packages, nil
}

// beginsAgain reports whether output is that of a package's next run.
func beginsAgain(before []line, output string) bool {
	isBanner := func(l line) bool { return goStage(l.text) == banner }
	return len(before) > 0 && isGoPass(before[len(before)-1]) || isBanner(line{text: output}) && slices.ContainsFunc(before, isBanner)
}
