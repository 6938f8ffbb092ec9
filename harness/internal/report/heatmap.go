package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// speedClasses sorts pairs by their speed as a share of the fleet's median,
// fastest first. The usual speeds are pale, so that only trouble has colour.
var speedClasses = []struct {
	above float64
	chart.Shade
}{
	{1.1, chart.Shade{Name: "over 110%", Colour: "#b9d5f0"}},
	{slowBelow, chart.Shade{Name: "90 to 110%", Colour: "#dfe8e4"}},
	{0.8, chart.Shade{Name: "80 to 90%", Colour: "#f9dd94"}},
	{0.65, chart.Shade{Name: "65 to 80%", Colour: "#f4a259"}},
	{0.5, chart.Shade{Name: "50 to 65%", Colour: "#dd5a36"}},
	{0, chart.Shade{Name: "under 50%", Colour: "#a51d22"}},
}

const (
	slowBelow = 0.9
	// A large map's close-up has so many slow hosts, the ends of so many slow
	// pairs, and enough others to compare them with.
	closeUpHosts = 6
	closeUpPairs = 4
	closeUpNames = 16
)

func shades() []chart.Shade {
	list := []chart.Shade{{Name: "not tried", Colour: "#ffffff"}}
	for _, class := range speedClasses {
		list = append(list, class.Shade)
	}
	return append(list, chart.Shade{Name: "failed", Colour: "#1c2430"})
}

// heatMap is a result.HeatMap that is ready to draw.
type heatMap struct {
	result.HeatMap
	file string // of the picture that a large map needs
}

var heatMapFile = regexp.MustCompile(`^report-map-\d+\.png$`)

func heatMaps(run *View) []heatMap {
	var list []heatMap
	for i, m := range run.HeatMaps {
		m.Hosts = mapped(m.Hosts, words.Printable)
		m.Cells = slices.DeleteFunc(slices.Clone(m.Cells), func(c result.Cell) bool {
			return min(c.From, c.To) < 0 || max(c.From, c.To) >= len(m.Hosts)
		})
		if len(m.Cells) > 0 {
			list = append(list, heatMap{m, fmt.Sprintf("report-map-%d.png", i+1)})
		}
	}
	return list
}

// heatMapFiles gives the pictures that are too large to be part of the page.
func heatMapFiles(run *View) []file {
	var list []file
	for _, m := range heatMaps(run) {
		if m.large() {
			list = append(list, file{name: m.file, write: func(w io.Writer, _ *View) error { return m.matrix().PNG(w) }})
		}
	}
	return list
}

func (m heatMap) large() bool { return len(m.Hosts) > chart.MaxNames }

// speed gives a value as a share of the fleet's speed, which is 0 for a failure.
func (m heatMap) speed(value float64) float64 {
	switch {
	case !record.Usable(value):
		return 0
	case !record.Usable(m.Median):
		return 1
	case record.HigherIsBetter(m.Unit):
		return value / m.Median
	}
	return m.Median / value
}

func (m heatMap) square(c result.Cell) chart.Square {
	s := chart.Square{Row: c.From, Column: c.To, Shade: 1}
	for speed := m.speed(c.Value); s.Shade <= len(speedClasses) && speed <= speedClasses[s.Shade-1].above; {
		s.Shade++
	}
	return s
}

func (m heatMap) labelledSquare(c result.Cell) chart.Square {
	s, speed := m.square(c), m.speed(c.Value)
	s.Label, s.Tip = "×", fmt.Sprintf("%s → %s: failed", m.Hosts[c.From], m.Hosts[c.To])
	if speed > 0 {
		s.Label = fmt.Sprintf("%.0f", speed*100)
		s.Tip = fmt.Sprintf("%s → %s: %s (%s)", m.Hosts[c.From], m.Hosts[c.To], figure(c.Value, m.Unit), words.Percent(speed))
	}
	return s
}

func (m heatMap) matrix() chart.Matrix {
	square := m.labelledSquare
	if m.large() {
		square = m.square
	}
	return chart.Matrix{Title: words.Printable(m.Title), Names: m.Hosts, Shades: shades(), Squares: mapped(m.Cells, square)}
}

// slowHost is a host whose median speed one way is below slowBelow.
type slowHost struct {
	index int
	way   string
	speed float64
}

func (h slowHost) String() string {
	if h.speed == 0 {
		return "fails with most of its peers"
	}
	return h.way + " at " + words.Percent(h.speed)
}

// slowHosts gives them slowest first.
func (m heatMap) slowHosts() []slowHost {
	sent, received := make([][]float64, len(m.Hosts)), make([][]float64, len(m.Hosts))
	for _, c := range m.Cells {
		speed := m.speed(c.Value)
		sent[c.From], received[c.To] = append(sent[c.From], speed), append(received[c.To], speed)
	}
	var slow []slowHost
	for i := range m.Hosts {
		host := slowHost{i, "sends", upperMedian(sent[i])}
		if speed := upperMedian(received[i]); speed < host.speed {
			host = slowHost{i, "receives", speed}
		}
		if host.speed < slowBelow {
			slow = append(slow, host)
		}
	}
	slices.SortStableFunc(slow, func(a, b slowHost) int { return cmp.Compare(a.speed, b.speed) })
	return slow
}

// upperMedian gives a host with two peers the benefit of the doubt, and one
// with none the usual speed.
func upperMedian(speeds []float64) float64 {
	if len(speeds) == 0 {
		return 1
	}
	slices.Sort(speeds)
	return speeds[len(speeds)/2]
}

// slowPairs gives the slow pairs that no slow host accounts for, slowest first.
func (m heatMap) slowPairs(slow []slowHost) []result.Cell {
	blamed := make([]bool, len(m.Hosts))
	for _, host := range slow {
		blamed[host.index] = true
	}
	var pairs []result.Cell
	for _, c := range m.Cells {
		if m.speed(c.Value) < slowBelow && !blamed[c.From] && !blamed[c.To] {
			pairs = append(pairs, c)
		}
	}
	slices.SortStableFunc(pairs, func(a, b result.Cell) int { return cmp.Compare(m.speed(a.Value), m.speed(b.Value)) })
	return pairs
}

// closeUp gives the map of the given hosts and some of their peers.
func (m heatMap) closeUp(hosts []int) heatMap {
	chosen := make(map[int]bool)
	for _, host := range hosts {
		chosen[host] = true
	}
	for _, c := range m.Cells {
		if len(chosen) < closeUpNames && slices.Contains(hosts, c.From) {
			chosen[c.To] = true
		}
	}
	near, position := m, make(map[int]int)
	near.Hosts, near.Cells = nil, nil
	for i, name := range m.Hosts {
		if chosen[i] {
			position[i], near.Hosts = len(near.Hosts), append(near.Hosts, name)
		}
	}
	for _, c := range m.Cells {
		if chosen[c.From] && chosen[c.To] {
			near.Cells = append(near.Cells, result.Cell{From: position[c.From], To: position[c.To], Value: c.Value})
		}
	}
	return near
}

// mapView is a heat map as the page shows it.
type mapView struct {
	Title, About string
	Legend       []swatch
	Pictures     []picture
	Slowest      []string
}

type swatch struct {
	Name string
	SVG  template.HTML
}

func (m heatMap) view() mapView {
	view := mapView{
		Title:  words.Printable(m.Title),
		About:  join(", ", words.Count(len(m.Hosts), "host"), words.Count(len(m.Cells), "pair"), optional("fleet median %s", figureIf(m.Median > 0, m.Median, m.Unit))),
		Legend: mapped(shades(), func(s chart.Shade) swatch { return swatch{s.Name, chart.Swatch(s.Colour)} }),
	}
	slow := m.slowHosts()
	hosts, moreHosts := capped(slow, closeUpHosts)
	pairs, morePairs := capped(m.slowPairs(slow), closeUpPairs)
	var suspects []int
	for _, host := range hosts {
		suspects = append(suspects, host.index)
		view.Slowest = append(view.Slowest, m.Hosts[host.index]+" "+host.String())
	}
	if moreHosts > 0 {
		view.Slowest = append(view.Slowest, "and "+words.Count(moreHosts, "more host"))
	}
	for _, pair := range pairs {
		suspects = append(suspects, pair.From, pair.To)
		view.Slowest = append(view.Slowest, m.labelledSquare(pair).Tip)
	}
	if morePairs > 0 {
		view.Slowest = append(view.Slowest, "and "+words.Count(morePairs, "more pair"))
	}
	view.Pictures = m.pictures(suspects, pairs)
	return view
}

func (m heatMap) pictures(suspects []int, ringed []result.Cell) []picture {
	matrix, caption := m.matrix(), "Rows send to columns"
	if !m.large() {
		return []picture{{caption, matrix.SVG()}}
	}
	if block := matrix.Block(); block > 1 {
		caption += fmt.Sprintf("; a dot shows the slowest of %d × %[1]d pairs", block)
	}
	pictures := []picture{{caption, matrix.Overview(m.file, mapped(ringed, m.labelledSquare))}}
	if len(suspects) > 0 {
		pictures = append(pictures, picture{"Close-up of the slowest, with some of their peers", m.closeUp(suspects).matrix().SVG()})
	}
	return pictures
}
