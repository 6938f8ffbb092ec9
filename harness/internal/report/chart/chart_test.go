package chart

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTicksAreRound(t *testing.T) {
	for _, test := range []struct {
		low, high float64
		unit      string
		want      []float64
	}{
		{187, 321, "s", []float64{200, 250, 300}},
		{100, 100, "s", []float64{96, 98, 100, 102, 104}},
		{2, 30000, "s", []float64{10, 100, 1000, 10000}},
		{640 << 10, 960 << 10, "B", []float64{700 << 10, 800 << 10, 900 << 10}},
		{1 << 10, 20 << 10, "B", []float64{1 << 10, 4 << 10, 16 << 10}},
	} {
		if got := valueScale(test.low, test.high, 0, 1).ticks(test.unit); !slices.Equal(got, test.want) {
			t.Errorf("%v to %v: got %v, want %v", test.low, test.high, got, test.want)
		}
	}
}

func TestTheLargestNumberHasAFiniteScale(t *testing.T) {
	for _, low := range []float64{1, math.MaxFloat64} {
		if s := valueScale(low, math.MaxFloat64, 0, 1); math.IsInf(s.high, 0) {
			t.Errorf("from %v: got %+v", low, s)
		}
	}
}

func TestAStragglerDoesNotSquashTheRest(t *testing.T) {
	cloud := Series{Colour: Blue, Points: []Point{{X: 0, Y: 5000, Tip: "5000"}}}
	for i := range 20 {
		cloud.Points = append(cloud.Points, Point{X: float64(i + 1), Y: float64(100 + i)})
	}
	plot := Plot{Series: []Series{cloud}, Levels: []Level{{Name: "limit", Y: 9000}}}
	if _, y, _ := plot.scales(); y.high > 130 {
		t.Errorf("the axis runs to %v", y.high)
	}
	if svg := string(plot.SVG()); !strings.Contains(svg, "off the scale: 5000") || strings.Contains(svg, "limit") {
		t.Errorf("the straggler must show, and the distant limit not: %s", svg)
	}
}

func TestGaugeKeepsOrder(t *testing.T) {
	gauge := NewGauge([]Change{{Estimate: 2, Threshold: 0.05}})
	places := []float64{gauge.at(-0.1), gauge.at(0), gauge.at(0.05), gauge.at(2), gauge.at(1e9)}
	if !slices.IsSorted(places) || places[2]-places[1] < 20 || places[4] > gaugeWidth {
		t.Errorf("-10%%, 0, 5%%, 200%% and far beyond lie at %v", places)
	}
}

func TestAnyPlotIsWellFormed(t *testing.T) {
	value := rapid.Float64Range(math.SmallestNonzeroFloat64, math.MaxFloat64)
	rapid.Check(t, func(t *rapid.T) {
		s := Series{Name: "<&>", Line: rapid.Bool().Draw(t, "line")}
		for i, y := range rapid.SliceOfN(value, 1, 12).Draw(t, "values") {
			s.Points = append(s.Points, Point{X: float64(i), Y: y, Tip: "<&>"})
		}
		svg := string(Plot{Title: `"`, Unit: "<", Series: []Series{s}}.SVG())
		if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Fatalf("%v: %s", err, svg)
		}
	})
}
