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

// maxFigures bounds the metrics of one test.
const maxFigures = 8

var (
	spread    = lazy.Compile(`\b(min|max|minimum|maximum|std\w*|dev|deviation|jitter|variance|p|th|percentile|worst|best|fastest|slowest|peak|warm ?up|sleep\w*|wait\w*|error|failed|drop\w*|usage|default|resolution|setup|user|sys|cpu)\b`)
	typical   = lazy.Compile(`\b(avg|average|mean|median|effective|overall)\b`)
	totalTime = lazy.Compile(`\b(total|elapsed|duration|took|in|for|after|finished|runtime|wall)\b|^time( [num]?s(ec)?)?$`)
	// timeSpan matches the label of a total, whatever its other words are.
	timeSpan  = lazy.Compile(`\b(in|for|after|over|elapsed)$`)
	ofLatency = lazy.Compile(`\b(lat|latency|rtt|ping|pingpong)\b`)
	ofEach    = lazy.Compile(`\b(avg|average|mean|median|per|each)\b`)
	filler    = lazy.Compile(`\b(avg|average|mean|latency|throughput|bandwidth|rate|time|[num]?s(ec)?|[kmg]?i?b)\b`)
)

// isTotal reports whether a figure is how long a whole launch worked. With inDoubt, a long
// time is taken for that unless its words say otherwise.
func (f figure) isTotal(inDoubt bool) bool {
	switch label := wordsOf(f.label); {
	case f.metric != record.Latency, f.perItem:
		return false
	case timeSpan().MatchString(label):
		return true
	case ofEach().MatchString(label), ofLatency().MatchString(label):
		return false
	default:
		return totalTime().MatchString(label) || inDoubt && (f.name == "s" || f.name == "ms")
	}
}

// rank is lowest for the figure that is best gated.
func (b benchmark) rank(f figure) (rank int) {
	switch {
	case f.unsure:
		rank = 10
	case f.isTotal(false):
		rank = 8
	case f.metric == record.Latency && !ofLatency().MatchString(wordsOf(b.name)):
		rank = 6
	case f.metric == record.Bandwidth: // programs disagree on what MB means
		rank = 4
	case f.metric == record.Rate:
		rank = 2
	}
	if !typical().MatchString(wordsOf(f.label)) {
		rank++
	}
	return rank
}

// bestFigures chooses what to gate: the figures of one metric, since the others mostly say
// the same, and of one end, since a launch reads only one.
func (b benchmark) bestFigures(clientOutput, serverOutput string) []figure {
	best := b.bestOf(figuresIn(clientOutput))
	// A pattern that matches the client's output would be read there.
	clientOutput = words.NoColour(clientOutput)
	other := b.bestOf(slices.DeleteFunc(figuresIn(serverOutput), func(f figure) bool { return regexp.MustCompile("(?m)" + f.pattern).MatchString(clientOutput) }))
	if best == nil || other != nil && b.rank(other[0]) < b.rank(best[0]) {
		best = other
	}
	if len(best) > 1 {
		nameApart(best)
	}
	return best
}

func (b benchmark) bestOf(all []figure) (best []figure) {
	all = slices.DeleteFunc(all, func(f figure) bool {
		label := wordsOf(f.label)
		return spread().MatchString(label) && !typical().MatchString(label) || b.runsForATime() && f.isTotal(true)
	})
	slices.SortStableFunc(all, func(x, y figure) int { return b.rank(x) - b.rank(y) })
	for _, f := range all {
		if b.rank(f) == b.rank(all[0]) && len(best) < maxFigures {
			best = append(best, f)
		}
	}
	return best
}

// gating gives the test that gates some figures or, with none, its time. It is left out if
// that might pass a slower build.
func (b benchmark) gating(t test, figures []figure) test {
	switch t.figures = figures; {
	case t.leftOut != "":
	case figures == nil && b.runsForATime():
		t.leftOut = "it runs for a set time, and no figure of its speed was found; give it an extract:"
	case figures != nil && figures[0].unsure:
		t.leftOut = "it is not clear what its figure measures, or which way is better; check the metric and the unit"
	}
	t.timed = figures == nil && !b.runsForATime()
	return t
}

var (
	notInMetric = lazy.Compile(`[^a-z0-9]+`)
	decimal     = lazy.Compile(`\d+\.\d+`)
)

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
