package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	goConfigLine = lazy.Compile(`^(\p{Ll}[\p{Ll}\d_.-]{0,39}):(?:[ \t]+\S|$)`)
	// notConfig matches the keys of what looks like configuration and is not: a tool's
	// messages, what differs between any two repeats or their machines, and what must not be stored.
	notConfig = lazy.Compile(`^(?:go|testing|coverage|make|srun|shell|remote|hint|warning|warn|error|info|log)$|` +
		`(?:^|[-_.])(?:date|time|seed|run|pid|port|elapsed|iteration|id|uuid|host|hostname|machine|runner|container|pod|pwd|pass|auth|dsn)$|stamp$|token$|secret|passw|credential|(?:^|api.?|access.?|private.?)key$`)
	// notSetting matches such values: a login, a port or a time of day, a temporary file, a measurement.
	notSetting = lazy.Compile(`\S:\S*@|:\d|/te?mp|^\d+\.\d+(?:[nµum]?s|%)$`)
)

// A log may have any number of lines that look like configuration. These bound what
// goes into each row's variant.
const (
	maxGoConfig      = 32
	maxGoConfigValue = 200
)

// goConfigKey gives the key of a line such as "transport: tcp", or "".
func goConfigKey(text string) string {
	if !strings.Contains(text, ":") || len(text) > maxGoConfigValue {
		return ""
	}
	m := goConfigLine().FindStringSubmatch(text)
	if m == nil || notConfig().MatchString(m[1]) {
		return ""
	}
	// A program's message begins with its name too, and goes on with a sentence.
	value := strings.TrimSpace(text[len(m[1])+1:])
	sentence := len(strings.Fields(value)) > 3 && value[0] != '-' || strings.Contains(value, ": ")
	if !slices.Contains(goBannerKeys, m[1]) && (sentence || notSetting().MatchString(value)) {
		return ""
	}
	return m[1]
}

// A goLine is a line of a package, with its key if it is configuration.
type goLine struct {
	line
	key string
}

// findConfig gives a key to the configuration that is among a package's rows, or shortly
// above them or the next run. What a job prints further off is not about them.
func findConfig(lines []line) []goLine {
	found, others := make([]goLine, len(lines)), 0
	for i, l := range slices.Backward(lines) {
		found[i].line = l
		if key, _, _ := strings.Cut(l.text, ": "); strings.HasPrefix(l.text, "Benchmark") || slices.Contains(goBannerKeys, key) {
			others = 0
		}
		if others <= answerReach {
			found[i].key = goConfigKey(l.text)
		}
		if found[i].key == "" && !strings.HasPrefix(l.text, "Benchmark") && !strings.HasPrefix(l.text, "Unit ") {
			others++
		}
	}
	// What b.Log prints may go on for several lines.
	logged := false
	for i, l := range found {
		logged = strings.Contains(l.text, "_test.go:") || logged && !strings.HasPrefix(l.text, "Benchmark") && !isGoPass(l.line)
		if logged && !slices.Contains(goBannerKeys, l.key) {
			found[i].key = ""
		}
	}
	return found
}

// notePrints adds the keys that a benchmark printed while it was being timed, in the lines
// from its name up to its row. Those are no configuration, wherever else they stand.
func notePrints(prints map[string]bool, lines []goLine, row string) {
	if len(lines) == 0 {
		return
	}
	name := strings.Fields(lines[0].text)[0]
	if !isSameGoName(name, strings.Fields(row)[0]) {
		return
	}
	prints[goConfigKey(strings.TrimSpace(lines[0].text[len(name):]))] = true
	for _, l := range lines {
		prints[l.key] = true
	}
}

// isSameGoName allows for "go test -v", which first prints a name without GOMAXPROCS.
func isSameGoName(announced, name string) bool {
	stem, _ := cutNumber(name)
	return announced == name || announced == stem
}

var goBannerKeys = []string{"goos", "goarch", "pkg", "cpu"}

// A goConfig is the configuration that is in force, in the order of its keys.
type goConfig []goSetting

type goSetting struct{ key, value string }

func (c goConfig) find(key string) (int, bool) {
	return slices.BinarySearchFunc(c, key, func(s goSetting, key string) int { return strings.Compare(s.key, key) })
}

func (c goConfig) value(key string) string {
	if i, set := c.find(key); set {
		return c[i].value
	}
	return ""
}

// with gives a copy that has one more setting. An empty value ends one.
func (c goConfig) with(key, value string) goConfig {
	switch i, set := c.find(key); {
	case set:
		return slices.Replace(slices.Clone(c), i, i+1, goSetting{key, value})
	case len(c) < maxGoConfig || slices.Contains(goBannerKeys, key):
		return slices.Insert(slices.Clone(c), i, goSetting{key, value})
	}
	return c
}

func (c goConfig) read(l goLine) goConfig {
	if l.key == "goos" {
		c = c.with("cpu", "") // Go may find none to print
	}
	return c.with(l.key, strings.Join(strings.Fields(l.text[len(l.key)+1:]), " "))
}

// variant leaves out the usual system, and the CPU, which has a field of its own.
func (c goConfig) variant() variant {
	v := variant("").with("pkg", c.value("pkg"))
	for _, s := range c {
		if s.key != "cpu" && s != (goSetting{"goos", "linux"}) && s != (goSetting{"goarch", "amd64"}) {
			v = v.with(s.key, s.value)
		}
	}
	return v
}

// cpu gives the CPU that the lines name. Where Go finds no model, as on Arm, the
// architecture still tells it from an x86, whose model is always printed.
func (c goConfig) cpu() string {
	return cmp.Or(c.value("cpu"), strings.TrimPrefix(c.value("goarch"), "amd64"))
}
