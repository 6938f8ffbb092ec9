package chart

import (
	"fmt"
	"html/template"
	"math"
)

const (
	gaugeWidth, gaugeHeight = 260, 26
	gaugeMiddle             = gaugeHeight / 2
	gaugeInset              = 8
)

// Gauge draws changes on one scale, a row each, with worse to the right. The
// scale is linear near zero and logarithmic beyond, so that a threshold of 5%
// and a slowdown of 200% can both be read.
type Gauge struct{ x scale }

// Change is a fraction, positive when worse, with its bounds.
type Change struct {
	Estimate, Low, High float64
	Threshold           float64
}

func gaugeScale(fraction float64) float64 { return math.Asinh(fraction / 0.04) }

// NewGauge fits a scale to the estimates and thresholds. An interval may run
// off its edge: the widest say the least.
func NewGauge(changes []Change) Gauge {
	low, high := -0.15, 0.25
	for _, c := range changes {
		low, high = min(low, 1.5*c.Estimate), max(high, 1.5*c.Estimate, 2*c.Threshold)
	}
	return Gauge{scale{low: gaugeScale(max(low, -1)), high: gaugeScale(min(high, 10)), from: gaugeInset, to: gaugeWidth - gaugeInset}}
}

func (g Gauge) at(fraction float64) float64 { return g.x.at(gaugeScale(fraction)) }

// Axis draws the heading of a column of rows.
func (g Gauge) Axis() template.HTML {
	c := newCanvas(gaugeWidth, 30, "the scale of changes: better to the left, worse to the right")
	c.text(point{g.at(0) - 8, 6}, end, "← better")
	c.text(point{g.at(0) + 8, 6}, start, "worse →")
	var placed labelRow
	for _, v := range []float64{0, 0.05, -0.05, 0.2, -0.2, 1, 0.5, -0.5, 2, 5, 0.1, -0.1} {
		x, label := g.at(v), fmt.Sprintf("%.0f%%", math.Abs(v)*100)
		if x > 2*gaugeInset && x < gaugeWidth-2*gaugeInset && placed.take(x, label) {
			c.text(point{x, 19}, middle, label)
			c.line(pen{colour: Grey, width: 1}, point{x, 26}, point{x, 30})
		}
	}
	return c.done()
}

// Row draws one change against its threshold, past which the ground is tinted.
func (g Gauge) Row(change Change, colour Colour, title string) template.HTML {
	c := newCanvas(gaugeWidth, gaugeHeight, title)
	if change.Threshold > 0 {
		boundary(c, g.at(change.Threshold))
	}
	c.rect(point{g.at(0) - 0.5, 0}, 1, gaugeHeight, Grey, "")
	low, high := g.at(change.Low), g.at(change.High)
	c.rect(point{min(low, high), gaugeMiddle - 1.5}, math.Abs(high-low), 3, colour, "")
	c.dot(point{g.at(change.Estimate), gaugeMiddle}, 3.5, colour, title)
	return c.done()
}

func boundary(c *canvas, x float64) {
	c.rect(point{x, 0}, gaugeWidth-x, gaugeHeight, alarmTint, "")
	c.rect(point{x - 0.5, 0}, 1, gaugeHeight, "#dd8a85", "")
}

// Allowance draws how much of a limit is used up, where 1 is all of it.
func Allowance(used float64, colour Colour, label string) template.HTML {
	const limit = 96
	c := newCanvas(gaugeWidth, gaugeHeight, label)
	c.rect(point{0, gaugeMiddle - 4}, limit, 8, gridline, "")
	c.rect(point{0, gaugeMiddle - 4}, min(max(used*limit, 2), limit+16), 8, colour, "")
	c.rect(point{limit - 1, gaugeMiddle - 8}, 2, 16, ink, "")
	c.text(point{limit + 22, gaugeMiddle}, start, label)
	return c.done()
}
