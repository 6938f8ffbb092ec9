package chart_test

import (
	"encoding/xml"
	"math"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/harness/internal/report/chart"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestFlameShowsWhatWasAddedAndKeepsNamesText(t *testing.T) {
	const hostile = `<script>&"`
	svg := string(chart.Flame(&result.Frame{Base: 100e-9, Candidate: 200e-9, Calls: []result.Frame{
		{Name: hostile, Base: 50e-9, Candidate: 150e-9, Trend: result.Slower},
		{Name: "steady", Library: "libx.so", Base: 50e-9, Candidate: 50e-9},
		{Name: "gone", Base: 10e-9},
	}}, hostile))
	var picture struct {
		Width float64 `xml:"width,attr"`
		Boxes []struct {
			Width float64 `xml:"width,attr"`
			Tip   string  `xml:"title"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(svg), &picture); err != nil || strings.Contains(svg, "<script") || strings.Contains(svg, "style") {
		t.Fatalf("not a plain picture (%v): %s", err, svg)
	}
	shares := make(map[string][]float64)
	for _, box := range picture.Boxes {
		shares[box.Tip] = append(shares[box.Tip], math.Round(100*box.Width/picture.Width))
	}
	if got := shares[hostile+": 50.0 ns → 150 ns"]; len(got) != 2 || got[0] != 75 || got[1] != 50 {
		t.Errorf("the slower function and its added part take %v%% of the width, want 75 and 50", got)
	}
	if got := shares["steady in libx.so: 50.0 ns → 50.0 ns"]; len(got) != 1 || got[0] != 25 {
		t.Errorf("the steady function takes %v%% of the width, want 25", got)
	}
}

func TestFlamePutsWhatRoseOnTheLeft(t *testing.T) {
	svg := string(chart.Flame(&result.Frame{Base: 100e-9, Candidate: 110e-9, Calls: []result.Frame{
		{Name: "steady", Base: 100e-9, Candidate: 100e-9},
		{Name: "culprit", Candidate: 10e-9, Trend: result.Slower},
	}}, "flame"))
	if culprit := strings.Index(svg, "culprit"); culprit < 0 || culprit > strings.Index(svg, "steady") {
		t.Error(svg)
	}
}
