package format

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Google Benchmark prints its banner on standard error and its table on standard
// output. Whoever saves both may put either first.

// A googlePart is a banner, a table or a JSON report, with the lines after it.
type googlePart struct {
	run
	test testCase
}

func (d *document) googleParts(r run) (parts []googlePart) {
	if isGoogleReport(r) {
		r.stage = report
		return []googlePart{{run: r}}
	}
	start := 0
	for i, l := range r.lines {
		m := d.marks[l]
		if m.reader != r.reader {
			continue
		}
		next, last := googlePart{run{reader: m.reader, first: l, stage: m.stage}, d.tests.of(l)}, len(parts)-1
		// A table's header comes again when its counters change.
		if last >= 0 && parts[last].stage == next.stage && parts[last].test == next.test {
			continue
		}
		if last >= 0 {
			parts[last].lines, start = r.lines[start:i], i
		}
		parts = append(parts, next)
	}
	parts[len(parts)-1].lines = r.lines[start:]
	return parts
}

// pairGoogleBanners gives each table its banner. That is the one above it, unless
// a test's output begins with a table and ends with a banner.
func (d *document) pairGoogleBanners(runs []run) (paired []run) {
	type source struct {
		stream string
		test   testCase
	}
	bySource := map[source][]googlePart{}
	for _, r := range runs {
		for _, p := range d.googleParts(r) {
			if p.stage == report {
				paired = append(paired, p.run)
			} else {
				bySource[source{p.first.stream, p.test}] = append(bySource[source{p.first.stream, p.test}], p)
			}
		}
	}
	for _, parts := range bySource {
		first, second := banner, anywhere
		if parts[0].stage == anywhere && parts[len(parts)-1].stage == banner {
			first, second = anywhere, banner
		}
		for i := 0; i < len(parts); i++ {
			r := parts[i].run
			if parts[i].stage == first && i+1 < len(parts) && parts[i+1].stage == second {
				if i++; second == banner {
					r.first = parts[i].first
				}
				r.lines = slices.Concat(r.lines, parts[i].lines)
			}
			paired = append(paired, r)
		}
	}
	slices.SortFunc(paired, func(a, b run) int { return byNumber(a.first, b.first.number) })
	return paired
}

// googleProgram reads the line that names the program, which is just above the banner.
func (d *document) googleProgram(r run) string {
	at := d.index(r.first.number)
	for _, l := range slices.Backward(d.lines[max(0, at-googleBannerReach):at]) {
		if l.stream != r.first.stream {
			continue
		}
		if program, ok := strings.CutPrefix(l.text, "Running "); ok && googleStage(r.first.text) == banner && (strings.Contains(program, "/") || !strings.Contains(program, " ")) {
			return path.Base(program)
		}
		break
	}
	return ""
}

// googleBannerReach allows for the lines of other programs that run at the same time.
const googleBannerReach = 256

type googleCacheSize struct{ Level, Size float64 }

// googleCPU describes a CPU by its outer caches. Google Benchmark names no model, and
// the frequency that it prints differs from run to run.
func googleCPU(caches []googleCacheSize) string {
	var parts []string
	for _, c := range caches {
		if c.Level > 1 {
			parts = append(parts, fmt.Sprintf("L%.0f %.0f KiB", c.Level, c.Size/1024))
		}
	}
	return strings.Join(parts, ", ")
}
