package chart

import (
	"html/template"
	"math"
	"slices"
)

// Plot draws values of zero or more against a labelled axis.
type Plot struct {
	Title  string
	Unit   string
	Series []Series
	Levels []Level
	Ticks  []Tick // those that would overlap an earlier one are left out
	Events []Tick // upright lines, which the legend calls EventName
	Alarms []Span // shaded

	EventName string
}

// Series is a set of points in one colour. Those of a line are joined and have
// tooltips; the others are a cloud.
type Series struct {
	Name   string
	Colour Colour
	Line   bool
	Points []Point
}

// Point is a value at a position.
type Point struct {
	X, Y   float64
	Tip    string
	Colour Colour // set to make the point stand out from its line
}

// Level is a line across the plot. It is drawn only if it lies near the data,
// which a distant limit would otherwise squash.
type Level struct {
	Name   string // for the legend; may be empty
	Y      float64
	Colour Colour
}

// A level of zero stands for none: it would lie on the axis.
func (l Level) shown(y scale) bool { return l.Y > 0 && y.holds(l.Y) }

// Tick is a label at a position.
type Tick struct {
	X     float64
	Label string
}

const (
	plotWidth, plotHeight = 368, 184
	plotLeft, plotRight   = 68, plotWidth - 8
	plotTop, plotBottom   = 24, plotHeight - 22
	plotInset             = 10 // between the frame and the outermost points
)

// SVG draws the plot, or nothing if it has no point.
func (p Plot) SVG() template.HTML {
	x, y, ok := p.scales()
	if !ok {
		return ""
	}
	c := newCanvas(plotWidth, plotHeight, p.Title)
	for _, span := range p.Alarms {
		c.rect(point{x.at(span.From) - plotInset, plotTop}, x.at(span.To)-x.at(span.From)+2*plotInset, plotBottom-plotTop, alarmTint, "")
	}
	c.axes(frame{plotLeft, plotRight, plotBottom, plotWidth}, x, y, p.Unit, p.Ticks)
	for _, event := range p.Events {
		c.line(pen{Purple, 1, true}, point{x.at(event.X), plotTop}, point{x.at(event.X), plotBottom})
		c.dot(point{x.at(event.X), plotTop}, 3.5, Purple, event.Label)
	}
	for _, s := range p.Series {
		s.draw(c, x, y)
	}
	for _, level := range p.Levels {
		if level.shown(y) {
			c.line(pen{level.Colour, 1.25, true}, point{plotLeft, y.at(level.Y)}, point{plotRight, y.at(level.Y)})
		}
	}
	p.legend(c, y)
	return c.done()
}

func (p Plot) scales() (x, y scale, ok bool) {
	x = scale{low: math.Inf(1), high: math.Inf(-1), from: plotLeft + plotInset, to: plotRight - plotInset}
	var values []float64
	for _, s := range p.Series {
		ys := make([]float64, len(s.Points))
		for i, at := range s.Points {
			x.low, x.high, ys[i] = min(x.low, at.X), max(x.high, at.X), at.Y
		}
		if !s.Line {
			ys = withoutOutliers(ys)
		}
		values = append(values, ys...)
	}
	if len(values) == 0 {
		return x, y, false
	}
	low, high := slices.Min(values), slices.Max(values)
	for _, level := range p.Levels {
		if level.Y > low/3 && level.Y < high*3 {
			low, high = min(low, level.Y), max(high, level.Y)
		}
	}
	return x, valueScale(low, high, plotBottom, plotTop), true
}

// withoutOutliers drops the few values that lie far from the rest. One
// launch that was descheduled would otherwise flatten all the others.
func withoutOutliers(values []float64) []float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	tail := len(values) / 10
	low, high := values[tail], values[len(values)-1-tail]
	reach := max(high-low, high*0.2)
	return slices.DeleteFunc(values, func(v float64) bool { return v < low-reach || v > high+reach })
}

// frame is where the axes of a picture lie, with the width of the picture.
type frame struct{ left, right, bottom, width float64 }

// axes draws a gridline for each round value, and the ticks that there is room for.
func (c *canvas) axes(f frame, x, y scale, unit string, ticks []Tick) {
	for _, v := range y.ticks(unit) {
		c.line(pen{colour: gridline, width: 1}, point{f.left, y.at(v)}, point{f.right, y.at(v)})
		c.text(point{f.left - 5, y.at(v)}, end, figure(v, unit))
	}
	c.line(pen{colour: Grey, width: 1}, point{f.left, f.bottom}, point{f.right, f.bottom})
	var placed labelRow
	for _, tick := range ticks {
		centre := min(x.at(tick.X), f.width-textWidth(tick.Label)/2)
		if !placed.take(centre, tick.Label) {
			continue
		}
		c.line(pen{colour: Grey, width: 1}, point{x.at(tick.X), f.bottom}, point{x.at(tick.X), f.bottom + 4})
		c.text(point{centre, f.bottom + 13}, middle, tick.Label)
	}
}

func (s Series) draw(c *canvas, x, y scale) {
	var inside []point
	for _, p := range s.Points {
		if at := (point{x.at(p.X), y.at(p.Y)}); y.holds(p.Y) {
			inside = append(inside, at)
		} else {
			c.ring(at, 2.5, s.Colour, "off the scale: "+p.Tip)
		}
	}
	if !s.Line {
		c.cloud(inside, s.Colour)
		return
	}
	c.line(pen{colour: s.Colour, width: 1.75}, inside...)
	for _, p := range s.Points {
		if at := (point{x.at(p.X), y.at(p.Y)}); p.Colour != "" {
			c.dot(at, 4, p.Colour, p.Tip)
		} else {
			c.dot(at, 2.5, s.Colour, p.Tip)
		}
	}
}

func (p Plot) legend(c *canvas, y scale) {
	const height = 8
	x := 4.0
	entry := func(name string) {
		c.text(point{x + 14, height}, start, name)
		x += 24 + textWidth(name)
	}
	for _, s := range p.Series {
		if len(s.Points) > 0 {
			c.dot(point{x + 6, height}, 3.5, s.Colour, "")
			entry(s.Name)
		}
	}
	for _, level := range p.Levels {
		if level.Name != "" && level.shown(y) {
			c.line(pen{level.Colour, 1.25, true}, point{x, height}, point{x + 11, height})
			entry(level.Name)
		}
	}
	if len(p.Events) > 0 {
		c.dot(point{x + 6, height}, 3.5, Purple, "")
		entry(p.EventName)
	}
}
