package format

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	goConfigLine = lazy.Compile(`^(\p{Ll}[\p{Ll}\d_.-]{0,39}):(?:[ \t]+\S|$)`)
	// notConfig matches the keys of what looks like configuration and is not: a tool's
	// messages, what differs between any two repeats, and what must not be stored.
	notConfig = lazy.Compile(`^(?:go|testing|coverage|make|srun|remote|hint|warning|warn|error|info|debug|log)$|` +
		`(?:^|[-_.])(?:date|time|seed|run|pid|elapsed|iteration)$|stamp$|token|secret|passw|credential|(?:api|access|private).?key`)
)

// A log may have any number of lines that look like configuration. These bound what
// goes into each row's variant.
const (
	maxGoConfig      = 32
	maxGoConfigValue = 200
)

// goConfigKey gives the key of a line such as "transport: tcp", or "".
func goConfigKey(text string) string {
	if !strings.Contains(text, ":") || len(text) > maxGoConfigValue || strings.Contains(text, "://") {
		return ""
	}
	m := goConfigLine().FindStringSubmatch(text)
	if m == nil || notConfig().MatchString(m[1]) {
		return ""
	}
	// A program's message begins with its name too, and goes on with a sentence.
	if m[1] != "cpu" && (len(strings.Fields(text)) > 4 || strings.Count(text, ": ") > 1) {
		return ""
	}
	return m[1]
}

// besideGoOutput reports whether a line is among a package's rows, or shortly above
// them. What a job prints further off is not about them.
func besideGoOutput(lines []line, at int) bool {
	others := 0
	for _, l := range lines[at:min(len(lines), at+2*maxGoConfig)] {
		if goStage(l.text) != unknown || goName().MatchString(l.text) {
			return true
		} else if goConfigKey(l.text) == "" && !strings.HasPrefix(l.text, "Unit ") {
			others++
		}
		if others > answerReach {
			return false
		}
	}
	// The banner of the next run may follow.
	return at+2*maxGoConfig >= len(lines)
}

// notePrints adds the keys that a benchmark printed while it was being timed, between
// its name and its row. Those are no configuration, wherever else they stand.
func notePrints(prints map[string]bool, before []line, row line) {
	var keys []string
	for _, l := range slices.Backward(before) {
		if goName().MatchString(l.text) {
			if name := strings.Fields(l.text)[0]; !goResult().MatchString(l.text) && isSameGoName(name, strings.Fields(row.text)[0]) {
				for _, key := range append(keys, goConfigKey(strings.TrimSpace(l.text[len(name):]))) {
					prints[key] = key != "" && !slices.Contains(goBannerKeys, key)
				}
			}
			return
		}
		if goFigures().MatchString(l.text) || goResult().MatchString(l.text) {
			return
		}
		keys = append(keys, goConfigKey(l.text))
	}
}

// isSameGoName allows for "go test -v", which first prints a name without GOMAXPROCS.
func isSameGoName(announced, name string) bool {
	stem, _ := cutNumber(name)
	return announced == name || announced == stem
}

var goBannerKeys = []string{"goos", "goarch", "pkg", "cpu"}

// A goConfig is the configuration lines that are in force.
type goConfig struct {
	values  map[string]string
	variant variant
}

// with takes one more line. An empty value ends a setting.
func (c goConfig) with(text string) goConfig {
	key, value, _ := strings.Cut(text, ":")
	if c.values = maps.Clone(c.values); c.values == nil {
		c.values = map[string]string{}
	}
	if key == "goos" {
		delete(c.values, "cpu") // Go may find none to print
	}
	if _, set := c.values[key]; set || len(c.values) < maxGoConfig || slices.Contains(goBannerKeys, key) {
		c.values[key] = strings.Join(strings.Fields(value), " ")
	}
	c.variant = variant("").with("pkg", c.values["pkg"])
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if value := c.values[key]; key != "cpu" && key+value != "gooslinux" && key+value != "goarchamd64" {
			c.variant = c.variant.with(key, value)
		}
	}
	return c
}

// cpu gives the CPU that the lines name. Where Go finds no model, as on Arm, the
// architecture still tells it from an x86, whose model is always printed.
func (c goConfig) cpu() string {
	return cmp.Or(c.values["cpu"], strings.TrimPrefix(c.values["goarch"], "amd64"))
}

// cutNumber parts a name from the number that ends it, if that could be GOMAXPROCS,
// which Go does not print when it is 1.
func cutNumber(name string) (stem, number string) {
	const mostCPUs = 1024
	i := strings.LastIndexByte(name, '-')
	if n, err := strconv.Atoi(name[i+1:]); i < 0 || err != nil || n < 2 || n > mostCPUs || name[i+1] < '1' {
		return name, ""
	}
	return name[:i], name[i+1:]
}

// moveProcs moves GOMAXPROCS from a package's names into their variants, so that names
// do not depend on the machine. A number that may as well be a size stays in its name.
func moveProcs(rows []goRow) {
	names, stems, numbers, words := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, r := range rows {
		names[r.row] = true
	}
	procs := map[string]bool{}
	for name := range names {
		// A function's own name has no hyphen, and -cpu 1,4 prints a name both ways.
		stem, number := cutNumber(name)
		if !strings.Contains(name, "/") || number != "" && names[stem] {
			procs[number] = true
		}
		stems[stem], numbers[number], words[path.Base(stem)] = true, true, true
	}
	// With sub-benchmarks alone, each has the same numbers. So may sizes, but those
	// always follow the same word, as in size-64.
	if len(procs) == 0 && len(names) > 0 && len(names) == len(stems)*len(numbers) && (len(words) > 1 || strings.ContainsAny(slices.Collect(maps.Keys(words))[0], "0123456789=")) {
		procs = numbers
	}
	for i, r := range rows {
		if stem, number := cutNumber(r.row); procs[number] {
			rows[i].row, rows[i].variant = stem, r.variant.with("procs", number)
		}
	}
}
