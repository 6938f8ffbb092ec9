package setup

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// maxLines is how many of an output's last lines are searched for figures.
	maxLines = 2000
	numeral  = `\d+(?:,\d{3})*(?:\.\d*)?(?:[eE][-+]?\d+)?`
)

// figure is one in a program's output, and what an entry of extract: needs to find it.
type figure struct {
	unit
	pattern string
	label   string // the words that the output has for it
}

var spaces = lazy.Compile(`\s{2,}|\t`)

// patternOf matches some printed text, however it is padded.
func patternOf(text string) string {
	return spaces().ReplaceAllString(regexp.QuoteMeta(text), `\s+`)
}

// anyNumber matches all of a number, so that a later launch's 1,200 is not read as 1.
const anyNumber = `-?\d+(?:[.,']\d+)*(?:[eE][-+]?\d+)?`

var (
	number = lazy.Compile(`\b` + numeral)
	// labelled and numberNext match what follows a unit that is, or may be, the next number's.
	labelled   = lazy.Compile(`^\s*[:=]\s*\d`)
	numberNext = lazy.Compile(`^\s*\d`)
	// divisor matches the label of the 10 in "500 requests per 10 s".
	divisor = lazy.Compile(`(?i)(?:\b(?:per|each|every)|\pL ?/)\s*$`)
	// lastWord matches one that ends a figure's phrase, as in "1000 msg/s offered".
	lastWord = lazy.Compile(`^\s*\(?(\pL+)\s*(?:$|[,;)])`)
	// setting matches the label of what a program was told, and unwanted that of a rate that should be low.
	setting  = lazy.Compile(`\b(target\w*|offered|requested|link|line rate|configured|expected|desired|nominal|theoretical|goal|budget|pacing|paced|limit|timeout|interval)\b`)
	unwanted = lazy.Compile(`\b(err|errors?|fail\w*|drop\w*|lost|loss|retr(y|ies|ans\w*)|miss(es|ed)?|faults?|timeouts|switches|alloc\w*|overhead)\b`)
)

// isNoResult reports whether a figure with such a label says nothing of the program's speed.
func isNoResult(label string, u unit) bool {
	return setting().MatchString(wordsOf(label)) || u.metric != record.Latency && unwanted().MatchString(wordsOf(label))
}

// unitBeside finds a number's unit. tail is the text that gives it, if that follows the number.
func unitBeside(label, rest string) (u unit, tail string) {
	before, m := unitIn(label), unitAfter().FindStringSubmatch(rest)
	if m == nil || labelled().MatchString(rest[len(m[0]):]) {
		return before, ""
	}
	if u = unitOf(m[1]); u.name == "" {
		return before, ""
	}
	u.unsure = u.unsure || before.name != "" && before.metric != u.metric && numberNext().MatchString(rest[len(m[0]):])
	return u, m[0]
}

// figuresOnLine finds the numbers that have a unit beside them. Each pattern has the words
// back to the number before. With whole, it has the whole start of the line instead.
func figuresOnLine(line string, whole bool) (found []figure) {
	from, noResult := 0, false
	for _, at := range number().FindAllStringIndex(line, -1) {
		label := line[from:at[0]]
		u, tail := unitBeside(label, line[at[1]:])
		from = at[1] + len(tail)
		// A number with no words of its own says the one before in another unit.
		phrase := label[strings.LastIndexAny(label, ",;")+1:] + " " + lastWord().FindString(line[from:])
		noResult = noResult && wordsOf(label) == "" || isNoResult(phrase, u)
		if u.name == "" || noResult || u.metric == record.Latency && divisor().MatchString(label) {
			continue
		}
		f := figure{unit: u, label: label, pattern: patternOf(strings.TrimSpace(label))}
		if whole {
			f.label = line[:at[0]]
			f.pattern = `^\s*` + measured().ReplaceAllLiteralString(patternOf(strings.TrimSpace(f.label)), `[0-9.,]+`)
		}
		if f.pattern != "" {
			f.pattern += `\s*`
		}
		if tail == "" { // a later 1.2k is then refused, and not read as 1.2
			f.pattern += `(` + anyNumber + `\w*)`
		} else {
			f.pattern += `(` + anyNumber + `)` + patternOf(tail)
		}
		found = append(found, f)
	}
	return found
}

var (
	// measured matches, in a pattern, a number that will differ in the next launch.
	measured = lazy.Compile(`\d+(?:,\d{3})*\\\.\d+`)
	progress = lazy.Compile(`\b(run|round|iter|iteration|pass|trial|sample|thread|in|took)\b`)
	cellEnd  = lazy.Compile(`\s*[|,;\t]\s*|\s{2,}`)
	isNumber = lazy.Compile(`^` + numeral + `$`)
)

func cellsOf(line string) []string {
	return cellEnd().Split(strings.Trim(line, " \t|#"), -1)
}

// figuresInRow finds those of a table's row, whose units are in the heading.
func figuresInRow(headingLine, line string, whole bool) (found []figure) {
	// A comma parts either the cells or the thousands.
	between, value := "|;", `([0-9][0-9.,e+-]*)`
	if strings.Contains(headingLine, ",") {
		between, value = "|,;", `([0-9][0-9.e+-]*)`
	}
	heading, cell, gap := cellsOf(headingLine), `[^\s`+between+`]+`, `[\s`+between+`]+`
	cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t"+between, r) })
	if len(cells) != len(heading) {
		return nil
	}
	pattern := `^[ |]*`
	for i, text := range cells {
		if u := unitIn(heading[i]); u.name != "" && isNumber().MatchString(text) && !isNoResult(heading[i], u) {
			f := figure{unit: u, label: heading[i], pattern: pattern + value + strings.Repeat(gap+cell, len(cells)-i-1) + `[ |]*$`}
			if whole {
				f.label += " " + cells[0]
			}
			found = append(found, f)
		}
		if i == 0 && (whole || !isNumber().MatchString(text)) {
			pattern += regexp.QuoteMeta(text) + gap
		} else {
			pattern += cell + gap
		}
	}
	return found
}

// figuresIn finds every figure of an output, each with a pattern that matches it alone
// if its line allows that.
func figuresIn(output string) (found []figure) {
	output = strings.ReplaceAll(words.NoColour(output), "\r\n", "\n")
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-maxLines):]
	output = strings.Join(lines, "\n")
	heading := ""
	for _, line := range lines {
		if len(line) > 1000 || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && !strconv.IsPrint(r) || r == '\uFFFD' }) {
			continue
		}
		if cells := cellsOf(line); len(cells) > 1 && !slices.ContainsFunc(cells, isNumber().MatchString) && wordsOf(line) != "" {
			heading = line
		}
		short := slices.Concat(figuresOnLine(line, false), figuresInRow(heading, line, false))
		long := slices.Concat(figuresOnLine(line, true), figuresInRow(heading, line, true))
		for i, f := range short {
			// A whole number in the line may name the figure, or may change with each launch.
			if len(regexp.MustCompile("(?m)"+f.pattern).FindAllStringIndex(output, 2)) > 1 && !progress().MatchString(wordsOf(long[i].label)) {
				f = long[i]
			}
			if !slices.ContainsFunc(found, func(other figure) bool { return other.pattern == f.pattern }) {
				found = append(found, f)
			}
		}
	}
	return found
}
