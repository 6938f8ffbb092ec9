package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// These keep a page of thousands of cases quick to load and to scan. Every case
// has its row and its evidence; the worst have plots too.
const (
	pageFindings     = 100
	pageOpenFindings = 8
	pagePlottedCases = 300
	pageCurves       = 150
	pageOpenCurves   = 9
	pageOpenRows     = 60
	pageOpenNotes    = 6
	pageOutputLines  = 60
)

var (
	//go:embed report.html.tmpl
	pageSource   string
	pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageSource)) })

	// Jenkins's content policy blocks a style element, so the styles are a
	// file beside the page.
	//go:embed report.css
	styleSheet string
)

func writeStyleSheet(w io.Writer, _ *View) error {
	_, err := io.WriteString(w, styleSheet)
	return err
}

func writeHTML(w io.Writer, run *View) error { return pageTemplate().Execute(w, newPage(run)) }

// page is what the template shows. Its text is printable, and the template
// escapes it.
type page struct {
	Standing, Gist     string
	Coverage, Tally    string
	Remedies           []fact // the advice, and the line to type
	Tone               result.Verdict
	Byline             []string
	Shares             template.HTML
	Findings           folded[findingView]
	Doubts             folded[fact] // a line for each inconclusive test
	SmallLosses, Gains folded[fact]
	UnlistedFindings   int
	Notes              folded[fact]
	Maps               []mapView
	Axis               template.HTML
	Groups             []groupView
	PlottedCases       int // set if some cases have no plots
	Curves             folded[picture]
	Setting, Programs  []fact
	Version            string
}

// HasFindings reports whether the page has that section.
func (p page) HasFindings() bool {
	return len(p.Findings.Open)+len(p.Doubts.Open)+len(p.SmallLosses.Open)+len(p.Gains.Open) > 0
}

// folded is a list whose tail shows only on request.
type folded[T any] struct{ Open, Rest []T }

func fold[T any](list []T, open int) folded[T] {
	first, _ := capped(list, open)
	return folded[T]{first, list[len(first):]}
}

type findingView struct {
	Verdict             result.Verdict
	Name, Metric, Sizes string
	Change, Bar         string
	Causes              []string
	Rows                rowsView
	Explanations        []explanationView
	detailView
}

// detailView is the evidence of a case or a finding.
type detailView struct {
	Lines         []string
	Output, Again string
	Pictures      []picture
}

// rowsView is a list of cases under a heading that holds their gauge's axis.
type rowsView struct {
	Axis template.HTML
	Rows []rowView
}

type rowView struct {
	Cause                                   string // in place of the figures, where there are none
	Name, Metric, Reference, Measured       string
	Change, Direction, Interval, Detectable string
	Gauge                                   template.HTML
	Detail                                  detailView
}

// groupView holds the cases with one verdict. Many are folded, test by test.
type groupView struct {
	Verdict result.Verdict
	Count   int
	Noun    string // follows the count
	Tests   []testView
}

type testView struct {
	Summary *rowView // nil for rows that are not folded
	Rows    []rowView
}

// pageMaker holds what the parts of a page share.
type pageMaker struct {
	run     *View
	gauge   chart.Gauge
	plotted map[*result.Case]bool
	series  map[*result.Case][]*result.Case
	gated   map[[2]string]bool // by id and metric
}

func newPage(run *View) page {
	all := run.worstFirst
	m := newPageMaker(run)
	p := page{
		Coverage: coverage(run), Tally: tally(run), Byline: byline(run), Version: words.Printable(run.Version),
		Notes: fold(run.notes, pageOpenNotes), Setting: machineAndBuild(run), Programs: programs(run), Axis: m.axis(all),
		Maps:   mapped(heatMaps(run), heatMap.view),
		Groups: mapped(grouped(all, func(c *result.Case) result.Verdict { return c.Verdict }), m.group),
		Curves: fold(curves(run), pageOpenCurves),
	}
	p.Standing, p.Tone = outcome(run)
	p.Gist = plainVerdict(run)
	p.Remedies = mapped(remedies(run), func(s step) fact { return fact{Label: s.text, Text: s.line} })
	p.SmallLosses, p.Gains = fold(mapped(run.smallLosses, asideFact), pageOpenNotes), fold(mapped(run.gains, asideFact), pageOpenNotes)
	p.Shares = chart.Shares(mapped(p.Groups, func(g groupView) chart.Share {
		return chart.Share{Name: string(g.Verdict), Count: g.Count, Colour: colours[g.Verdict]}
	}))
	found, unlisted := capped(run.findings, pageFindings)
	if first := slices.IndexFunc(found, finding.inconclusive); first >= 0 {
		found, p.Doubts = found[:first], fold(mapped(found[first:], inconclusiveLine), pageOpenNotes)
	}
	p.Findings, p.UnlistedFindings = fold(mapped(found, m.finding), pageOpenFindings), unlisted
	if len(all) > pagePlottedCases {
		p.PlottedCases = pagePlottedCases
	}
	return p
}

func newPageMaker(run *View) pageMaker {
	m := pageMaker{run: run, plotted: make(map[*result.Case]bool), series: make(map[*result.Case][]*result.Case), gated: make(map[[2]string]bool)}
	var changes []chart.Change
	for _, c := range run.worstFirst {
		m.gated[[2]string{c.ID, c.Metric}] = true
		if c.Change != nil {
			changes = append(changes, gaugeChange(c))
		}
		if len(m.plotted) < pagePlottedCases && measured(c) {
			m.plotted[c] = true
		}
	}
	m.gauge = chart.NewGauge(changes)
	for _, sizes := range series(run.worstFirst) {
		for _, c := range sizes {
			m.series[c] = sizes
		}
	}
	return m
}

// byline says in a few words which run this is.
func byline(run *View) []string {
	var started, took string
	if !run.Started.IsZero() {
		started = run.Started.UTC().Format(time.DateOnly + " 15:04 MST")
	}
	if run.Seconds > 0 {
		took = "took " + words.Duration(run.Seconds)
	}
	rules := mapped(run.Machine.Rules, func(r result.Rule) string { return r.Name + optional(" (%s)", r.Effect) })
	return mapped(present(
		run.Suite, optional("pull request %s", run.Source.PullRequest), words.ShortID(run.Source.Commit),
		run.Machine.Microarch, optional("rules: %s", strings.Join(rules, ", ")), started, took), words.Printable)
}

func (m pageMaker) finding(f finding) findingView {
	worst := f.worst()
	view := findingView{
		Verdict: worst.Verdict, Name: f.name(), Metric: words.Printable(worst.Metric), Sizes: f.sizes(),
		Change: f.change(), Bar: thresholdText(worst), Causes: f.causes(), Explanations: f.explanationViews(),
		detailView: detail(worst, f.reasons(m.run)),
	}
	if measured(worst) {
		view.Rows = rowsView{m.axis(f), mapped(f, func(c *result.Case) rowView {
			row := m.row(c)
			if c.Size.Known() {
				row.Name = c.Size.String()
			}
			return row
		})}
	}
	launches := launchPicture(worst)
	if len(f) > 1 {
		launches.Caption += " at " + worst.Size.String()
	}
	view.Pictures = nonEmpty(launches, curvePicture("Over message size", m.series[worst]), historyPicture(worst))
	return view
}

// inconclusiveLine puts a test's inconclusive sizes on one line.
func inconclusiveLine(f finding) fact {
	worst := f.worst()
	return fact{Label: f.name(), Text: words.Printable(join(": ", join(", ", worst.Metric, f.sizes()), worst.Reason))}
}

func asideFact(f finding) fact {
	return fact{Label: f.name(), Text: join(", ", words.Printable(f[0].Metric), f.asideLine())}
}

func detail(c *result.Case, lines []string) detailView {
	lines = slices.Concat(lines, CountLines(c), warningLines(c))
	return detailView{Lines: lines, Output: strings.Join(excerpt(c.Output, pageOutputLines), "\n"), Again: words.Printable(c.Again)}
}

func (m pageMaker) axis(list []*result.Case) template.HTML {
	if !slices.ContainsFunc(list, func(c *result.Case) bool { return c.Change != nil }) {
		return ""
	}
	return m.gauge.Axis()
}

func (m pageMaker) row(c *result.Case) rowView {
	return rowView{
		Name: caseName(c), Metric: words.Printable(c.Metric),
		Reference: referenceText(c), Measured: valueText(c),
		Change: changeText(c), Direction: direction(c), Interval: intervalText(c), Detectable: detectableText(c),
		Gauge: gaugeRow(m.gauge, c),
	}
}

func (m pageMaker) rowWithDetail(c *result.Case) rowView {
	row := m.row(c)
	row.Detail = detail(c, slices.Concat(present(thresholdText(c)), reasons(m.run, c), present(m.othersText(c))))
	if !measured(c) {
		row.Cause = words.Printable(c.Reason)
	}
	if m.plotted[c] {
		row.Detail.Pictures = nonEmpty(launchPicture(c), historyPicture(c))
	}
	return row
}

// othersText gives the figures of a case's launches that have no row of their own.
func (m pageMaker) othersText(c *result.Case) string {
	var parts []string
	for _, metric := range slices.Sorted(maps.Keys(c.Others)) {
		if !m.gated[[2]string{c.ID, metric}] {
			parts = append(parts, metric+" "+figure(c.Others[metric], cmp.Or(c.OtherUnits[metric], record.UnitOf(metric))))
		}
	}
	return words.Printable(optional("not gated: %s", strings.Join(parts, ", ")))
}

func (m pageMaker) group(list []*result.Case) groupView {
	view := groupView{Verdict: list[0].Verdict, Count: len(list), Noun: verdictNoun(list[0].Verdict, len(list))}
	if len(list) <= pageOpenRows && view.Verdict != result.Inconclusive {
		view.Tests = []testView{{Rows: mapped(list, m.rowWithDetail)}}
		return view
	}
	for _, same := range grouped(list, seriesName) {
		test := testView{Rows: mapped(same, m.rowWithDetail)}
		if len(same) > 1 {
			test.Summary = m.summaryRow(same)
		}
		view.Tests = append(view.Tests, test)
	}
	return view
}

// summaryRow stands for the folded cases of one test.
func (m pageMaker) summaryRow(same finding) *rowView {
	row := rowView{Name: words.Printable(seriesName(same[0])), Metric: words.Printable(same[0].Metric), Reference: words.Count(len(same), "case")}
	if compared := slices.DeleteFunc(slices.Clone(same), func(c *result.Case) bool { return c.Change == nil }); len(compared) > 0 {
		worst := slices.MaxFunc(compared, func(a, b *result.Case) int { return cmp.Compare(*a.Change, *b.Change) })
		row.Measured, row.Change, row.Interval, row.Gauge = "at worst", changeText(worst), intervalText(worst), gaugeRow(m.gauge, worst)
	}
	return &row
}

// curves draws each test that has several sizes, the worst first.
func curves(run *View) []picture {
	var pictures []picture
	for _, sizes := range series(run.worstFirst) {
		if len(pictures) < pageCurves {
			caption := finding(sizes).name() + " " + words.Printable(sizes[0].Metric)
			pictures = append(pictures, nonEmpty(curvePicture(caption, sizes))...)
		}
	}
	return pictures
}
