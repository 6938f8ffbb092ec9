package setup

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// test is an entry of the suite.
type test struct {
	name            string
	command, server []string
	sizes           []record.Size
	figures         []figure
	timed           bool // it prints no figure, so its time is gated
	metrics         string
	note            string
	leftOut         string // if set, why it is only a comment
}

const suiteStart = schemaLine + `
# What the performance gate measures. {prefix} is the folder of the build under
# test. Many short launches find more than a few long ones. wiregauge's
# docs/suite.md has examples, and the schema above describes every key.
version: 1
threshold: 5% # the smallest slowdown that fails a pull request
tests:
`

const blankTest = `  - name: "benchmark"
    command: ["{prefix}/bin/YOUR_BENCHMARK"]
`

const exampleTest = `
  # An example to follow. The server starts first, and the command once it listens on
  # {port}, a free port. Either may print the figure. {size} is each of sizes: in bytes.
  # - name: "throughput"
  #   server: ["{prefix}/bin/receiver", "127.0.0.1:{port}", "{size}", "1000"]
  #   command: ["{prefix}/bin/sender", "127.0.0.1:{port}", "{size}", "1000"]
  #   sizes: [64, 4KiB, 1MiB]
  #   extract: [{metric: bandwidth, pattern: 'throughput: ([0-9.]+) MB/s', unit: MB/s}]
`

// suiteOf gives the text of the first suite.
func suiteOf(tests []test) string {
	text, last := suiteStart, ""
	for _, t := range joined(tests) {
		if last != "" && t.name != last {
			text += "\n"
		}
		text, last = text+t.entry(), t.name
	}
	running, leftOut := namesOf(tests)
	if running == nil {
		text += blankTest
	}
	if running == nil || leftOut != nil {
		text += exampleTest
	}
	return text
}

// namesOf lists the tests that run, and those of which something was left out.
func namesOf(tests []test) (running, leftOut []string) {
	for _, t := range tests {
		if t.leftOut == "" {
			running = append(running, words.Printable(t.name))
		} else {
			leftOut = append(leftOut, words.Printable(t.name))
		}
	}
	return slices.Compact(running), slices.Compact(leftOut)
}

// joined makes one test of neighbours that differ only in their size.
func joined(tests []test) (all []test) {
	withoutSize := func(t test) string {
		t.sizes = nil
		return t.entry()
	}
	for _, t := range tests {
		if last := len(all) - 1; last >= 0 && withoutSize(all[last]) == withoutSize(t) {
			all[last].sizes = slices.Concat(all[last].sizes, t.sizes)
		} else {
			all = append(all, t)
		}
	}
	return all
}

func (t test) entry() string {
	lines := []string{fmt.Sprintf("- name: %q", t.name)}
	add := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	if t.server != nil {
		add("server: %s", listOf(t.server, strconv.Quote))
	}
	add("command: %s", listOf(t.command, strconv.Quote))
	if t.sizes != nil {
		add("sizes: %s", listOf(t.sizes, func(s record.Size) string { return strings.ReplaceAll(strings.TrimSuffix(s.String(), " B"), " ", "") }))
	}
	if t.metrics != "" {
		add("metric: %s", t.metrics)
	}
	if len(t.figures) == 1 {
		add("extract: [%s]", t.figures[0].entry())
	} else if t.figures != nil {
		add("extract:")
		for _, f := range t.figures {
			add("  - %s", f.entry())
		}
	}
	if t.timed {
		add("format: time # no figure was found, so this gates how long the command takes; extract: can take its place")
	}
	if t.note != "" {
		add("# %s", t.note)
	}
	margin := "  "
	if t.leftOut != "" {
		lines, margin = slices.Insert(lines, 0, "LEFT OUT: "+words.Printable(t.leftOut)), "  # "
	}
	return margin + strings.Join(lines, "\n"+margin) + "\n"
}

func (f figure) entry() string {
	return fmt.Sprintf("{metric: %s, pattern: '%s', unit: %s}", f.metric, strings.ReplaceAll(f.pattern, "'", "''"), f.name)
}

func listOf[T any](items []T, spell func(T) string) string {
	var spelt []string
	for _, item := range items {
		spelt = append(spelt, spell(item))
	}
	return "[" + strings.Join(spelt, ", ") + "]"
}
