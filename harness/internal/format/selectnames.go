package format

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// The functions here narrow the tools that choose benchmarks by a regular expression.
// Both run each for a set time, which fills the launch, so they keep their own length.

// narrowGo replaces the pattern of "go test -bench", or of a test binary's -test.bench.
func narrowGo(c command, cases []record.Record, _ int) command {
	flags := []string{"-test.bench", "--test.bench"}
	if at := slices.IndexFunc(c, func(word string) bool { return path.Base(word) == "go" }); at >= 0 && slices.Contains(c[at:], "test") {
		flags = append(flags, "-bench", "--bench")
	}
	var patterns []string
	for _, r := range cases {
		patterns = append(patterns, goPattern(goPrintedName(r)))
	}
	if c.scripted() || !c.replace(flags, strings.Join(patterns, "|")) {
		return nil
	}
	return c
}

func goPrintedName(r record.Record) string {
	if procs := variant(r.Variant).value("procs"); procs != "" {
		return r.Row + "-" + procs
	}
	return r.Row
}

// goPattern matches one name. Go splits a pattern at each bar and then at each slash, and
// matches the levels one by one. It never matches GOMAXPROCS, which a last number may be.
func goPattern(name string) string {
	stem, number := cutNumber(name)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(stem), "/", "$/^")
	if number != "" {
		pattern += "(-" + number + ")?"
	}
	return pattern + "$"
}

// narrowGoogle replaces the user's own filter, which would override googleVariable.
func narrowGoogle(c command, cases []record.Record, _ int) command {
	const flag = "--benchmark_filter"
	if containsAny(strings.Join(c, " "), []string{flag}) && (c.scripted() || !c.replace([]string{flag}, googlePattern(cases))) {
		return nil
	}
	return c
}

// googleVariable sets the flag's default, and so reaches a benchmark inside any script.
func googleVariable(cases []record.Record) string { return "BENCHMARK_FILTER=" + googlePattern(cases) }

// posixQuote leaves ] and } bare: an extended POSIX expression may not escape them.
var posixQuote = strings.NewReplacer(
	`\`, `\\`, ".", `\.`, "[", `\[`, "(", `\(`, ")", `\)`, "*", `\*`, "+", `\+`, "?", `\?`, "{", `\{`, "|", `\|`, "^", `\^`, "$", `\$`,
)

// googlePattern matches whole names. A row has the suffixes that the filter sees, such as
// /real_time, and not those of the statistics, which it does not.
func googlePattern(cases []record.Record) string {
	var names []string
	for _, r := range cases {
		names = append(names, posixQuote.Replace(r.Row))
	}
	return "^(" + strings.Join(names, "|") + ")$"
}

// replace gives a new value to each of the flags, and reports whether there was one.
func (c command) replace(flags []string, value string) (found bool) {
	for i, word := range c {
		switch flag, _, joined := strings.Cut(word, "="); {
		case !slices.Contains(flags, flag):
		case joined:
			c[i], found = flag+"="+value, true
		case i+1 < len(c):
			c[i+1], found = value, true
		}
	}
	return found
}
