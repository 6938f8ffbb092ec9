package setup

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// maxFigures bounds the metrics of one test.
	maxFigures = 8
	// maxLines is how many of an output's last lines are searched for figures.
	maxLines = 2000
	numeral  = `\d+(?:,\d{3})*(?:\.\d*)?(?:[eE][-+]?\d+)?`
)

// figure is one in a program's output, and what an entry of extract: needs to find it.
type figure struct {
	metric, pattern, unit string
	label                 string // the words that the output has for it
}

var (
	number = lazy.Compile(`\b` + numeral)
	// unitAfter and unitBefore match "12 [us]" and "latency (us): 12".
	unitAfter  = lazy.Compile(`^\s*[\[(]?([\pL]+(?:(?: ?/ ?| per )\pL+)?|/\pL+)[\])]?`)
	unitBefore = lazy.Compile(`(?:[\[(]([\pL/ ]+)[\])]|(?:^|[\s_])([\pL/]+))\s*[:=]?\s*$`)

	timeUnit = lazy.Compile(`(?i)^(?:(n|u|µ|μ|m)s(?:ecs?)?|(nano|micro|milli)seconds?|s|secs?|seconds?)(?:/\pL+)?$`)
	flowUnit = lazy.Compile(`^([kKMGT]i?)?(B|b|(?i:bytes?|bits?))(?:/s(?:ec(?:ond)?)?|ps)$`)
	rateUnit = lazy.Compile(`^([kKMG])??(?i:(?:op|operation|msg|message|req|request|packet|pkt|item|call|rpc|round ?trip|event|transaction|query|querie|frame|iteration)s?|)/s(?:ec(?:ond)?)?$|^([kKMG])?(?i:[qrtp]ps)$`)
)

// unitOf gives a printed unit as the suite spells it, and the metric that it measures.
func unitOf(printed string) (unit, metric string) {
	printed = strings.NewReplacer(" per ", "/", " ", "").Replace(printed)
	if m := flowUnit().FindStringSubmatch(printed); m != nil {
		unit = m[1] + "bit/s"
		if m[2] == "B" || strings.HasPrefix(strings.ToLower(m[2]), "by") {
			unit = strings.Replace(m[1], "ki", "Ki", 1) + "B/s"
		}
		unit, metric = strings.NewReplacer("Kbit", "kbit", "Tbit", "Tb", "Mbit", "Mb", "Gbit", "Gb").Replace(unit), record.Bandwidth
	} else if m := rateUnit().FindStringSubmatch(printed); m != nil {
		unit, metric = cmp.Or(strings.Replace(m[1]+m[2], "K", "k", 1), "1")+"/s", record.Rate
	} else if m := timeUnit().FindStringSubmatch(printed); m != nil {
		short := map[string]string{"nano": "n", "micro": "u", "µ": "u", "μ": "u", "milli": "m"}
		prefix := strings.ToLower(m[1] + m[2])
		unit, metric = cmp.Or(short[prefix], prefix)+"s", record.Latency
	}
	if base, _ := record.BaseUnit(unit); base != record.UnitOf(metric) {
		return "", ""
	}
	return unit, metric
}

var spaces = lazy.Compile(`\s{2,}|\t`)

// patternOf matches some printed text, however it is padded.
func patternOf(text string) string {
	return spaces().ReplaceAllString(regexp.QuoteMeta(text), `\s+`)
}

// group matches a figure that is printed like this one.
func group(printed string) string {
	if strings.Contains(printed, ",") {
		return `([0-9.,]+)`
	}
	return `([0-9.e+-]+)`
}

// figuresOnLine finds the numbers that have a unit beside them. Each pattern has the words
// back to the number before. With whole, it has the whole start of the line instead.
func figuresOnLine(line string, whole bool) (found []figure) {
	from := 0
	for _, at := range number().FindAllStringIndex(line, -1) {
		label, after := line[from:at[0]], unitAfter().FindStringSubmatch(line[at[1]:])
		f, tail := figure{label: label}, ""
		if after != nil {
			if f.unit, f.metric = unitOf(after[1]); f.unit != "" {
				tail = patternOf(after[0])
			}
		}
		if before := unitBefore().FindStringSubmatch(label); f.unit == "" && before != nil {
			f.unit, f.metric = unitOf(before[1] + before[2])
		}
		f.pattern = patternOf(strings.TrimSpace(label))
		if whole {
			f.label = line[:at[0]]
			f.pattern = `^\s*` + measured().ReplaceAllLiteralString(patternOf(strings.TrimSpace(f.label)), `[0-9.]+`)
		}
		if from = at[1]; f.unit == "" {
			continue
		}
		if tail != "" {
			from += len(after[0])
		}
		if f.pattern != "" {
			f.pattern += `\s*`
		}
		f.pattern += group(line[at[0]:at[1]]) + tail
		found = append(found, f)
	}
	return found
}

var (
	// measured matches, in a pattern, a number that will differ in the next launch.
	measured = lazy.Compile(`\d+\\\.\d+`)
	cellEnd  = lazy.Compile(`\s*[|,;\t]\s*|\s{2,}`)
	isNumber = lazy.Compile(`^` + numeral + `$`)
)

func cellsOf(line string) []string {
	return cellEnd().Split(strings.Trim(line, " \t|#"), -1)
}

// figuresInRow finds those of a table's row, whose units are in the heading.
func figuresInRow(heading []string, line string, whole bool) (found []figure) {
	const cell, gap = `[^\s|,;]+`, `[\s|,;]+`
	cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t|,;", r) })
	if len(cells) != len(heading) {
		return nil
	}
	pattern := `^[ |]*`
	for i, text := range cells {
		if m := unitBefore().FindStringSubmatch(heading[i]); m != nil && isNumber().MatchString(text) {
			f := figure{label: heading[i], pattern: pattern + `([0-9][0-9.e+-]*)` + strings.Repeat(gap+cell, len(cells)-i-1) + `[ |]*$`}
			if f.unit, f.metric = unitOf(m[1] + m[2]); whole {
				f.label += " " + cells[0]
			}
			if f.unit != "" {
				found = append(found, f)
			}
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
	var heading []string
	for _, line := range lines {
		if len(line) > 1000 || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && !strconv.IsPrint(r) || r == '\uFFFD' }) {
			continue
		}
		if cells := cellsOf(line); len(cells) > 1 && !slices.ContainsFunc(cells, isNumber().MatchString) && wordsOf(line) != "" {
			heading = cells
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

var (
	progress  = lazy.Compile(`\b(run|round|iter|iteration|pass|trial|sample|thread|in|took)\b`)
	spread    = lazy.Compile(`\b(min|max|minimum|maximum|std\w*|dev|deviation|jitter|variance|p|th|percentile|worst|best|fastest|slowest|peak|warm ?up|timeout|interval|limit|sleep\w*|wait\w*|error|failed|drop\w*|usage|default|resolution|setup|user|sys|cpu)\b`)
	typical   = lazy.Compile(`\b(avg|average|mean|median|effective|overall)\b`)
	totalTime = lazy.Compile(`\b(total|elapsed|duration|took|in|for|after|finished|runtime)\b|^time$`)
	ofLatency = lazy.Compile(`\b(lat|latency|rtt|ping|pingpong)\b`)
	filler    = lazy.Compile(`\b(avg|average|mean|latency|throughput|bandwidth|rate|time|[num]?s(ec)?|[kmg]?i?b)\b`)
)

// bestFigures chooses what to gate in the output of the named test: the figures of one
// metric, since the others mostly say the same. A total time comes last.
func bestFigures(name, output string) (best []figure) {
	rank := func(f figure) int {
		label, rank := wordsOf(f.label), 0
		switch {
		case f.metric == record.Latency && totalTime().MatchString(label) && !typical().MatchString(label) && !ofLatency().MatchString(label):
			rank = 8
		case f.metric == record.Latency && !ofLatency().MatchString(wordsOf(name)):
			rank = 6
		case f.metric == record.Bandwidth: // programs disagree on what MB means
			rank = 4
		case f.metric == record.Rate:
			rank = 2
		}
		if !typical().MatchString(label) {
			rank++
		}
		return rank
	}
	all := slices.DeleteFunc(figuresIn(output), func(f figure) bool {
		return spread().MatchString(wordsOf(f.label)) && !typical().MatchString(wordsOf(f.label))
	})
	slices.SortStableFunc(all, func(a, b figure) int { return rank(a) - rank(b) })
	for _, f := range all {
		if rank(f) == rank(all[0]) && len(best) < maxFigures {
			best = append(best, f)
		}
	}
	if len(best) > 1 {
		nameApart(best)
	}
	return best
}

var notInMetric = lazy.Compile(`[^a-z0-9]+`)

// nameApart gives figures of one metric longer names, from their labels.
func nameApart(figures []figure) {
	taken := make(map[string]bool)
	for i := range figures {
		label := decimal().ReplaceAllString(strings.ToLower(figures[i].label), "")
		label = strings.Join(strings.Fields(filler().ReplaceAllString(notInMetric().ReplaceAllString(label, " "), "")), "_")
		if label == "" || len(label) > 40 || taken[label] {
			label = "no" + strconv.Itoa(i+1)
		}
		taken[label] = true
		figures[i].metric += "_" + label
	}
}

var decimal = lazy.Compile(`\d+\.\d+`)
