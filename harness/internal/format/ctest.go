package format

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var ctestStart = lazy.Compile(`^Start +(\d+): (\S.*)`)

// nameCtestRuns puts into a run's variant the test of "ctest -V" that printed it, whose
// number is before each line. Two tests may run one program in different ways.
func (d *document) nameCtestRuns() {
	type start struct {
		line int32
		name string
	}
	tests := map[string][]start{} // by their stream
	for _, l := range d.lines {
		if !strings.HasPrefix(l.text, "Start ") {
			continue
		}
		if m := ctestStart().FindStringSubmatch(l.text); m != nil {
			stream := strings.TrimPrefix(l.stream+":"+m[1], ":")
			tests[stream] = append(tests[stream], start{l.number, m[2]})
		}
	}
	for l, records := range d.recordsByRun() {
		// A launcher inside the test may add a prefix of its own.
		stream := l.stream
		for tests[stream] == nil && strings.Contains(stream, ":") {
			stream = stream[:strings.LastIndexByte(stream, ':')]
		}
		next, _ := slices.BinarySearchFunc(tests[stream], l.number, func(s start, line int32) int { return int(s.line - line) })
		if next == 0 {
			continue
		}
		name := tests[stream][next-1].name
		for i, r := range records {
			if !slices.Contains(strings.Split(r.Variant, ","), "program="+name) {
				records[i].Variant = string(variant(r.Variant).with("ctest", name))
			}
		}
	}
}
