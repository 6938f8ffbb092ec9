package chart

import (
	"html/template"
	"slices"
	"strconv"
)

// Timeline draws a figure over many runs, as one line, across a page.
type Timeline struct {
	Title  string
	Unit   string
	Points []Point // in order of X; those with a Colour are marked
	Ticks  []Tick
	Spans  []Stretch
}

// Stretch is a shaded and numbered part of a timeline.
type Stretch struct {
	Span
	Colour     Colour
	Label, Tip string
}

// SVG draws the timeline, which must have a point.
func (t Timeline) SVG() template.HTML {
	const width, height, left, top, bottom, fewPoints = 1120, 220, 76, 22, 198, 120
	c := newCanvas(width, height, t.Title)
	x, y := pointScales(t.Points, left+plotInset, width-2*plotInset, bottom, top)
	for _, s := range t.Spans {
		from, to := x.at(s.From)-2, x.at(s.To)+2
		c.WriteString(`<g fill-opacity=".18">`)
		c.rect(point{from, top}, to-from, bottom-top, s.Colour, s.Tip)
		c.WriteString(`</g>`)
		c.text(point{(from + to) / 2, top - 9}, middle, s.Label)
	}
	c.axes(frame{left, width, bottom, width}, x, y, t.Unit, t.Ticks)
	c.trace(t.Points, x, y, Blue)
	for _, p := range t.Points {
		if at := (point{x.at(p.X), y.at(p.Y)}); p.Colour != "" {
			c.dot(at, 4.5, p.Colour, p.Tip)
		} else if len(t.Points) <= fewPoints {
			c.dot(at, 2.5, Blue, p.Tip)
		}
	}
	return c.done()
}

// Sparkline draws values, of which there must be one, to fit a row of a table.
func Sparkline(values []float64, colour Colour) template.HTML {
	const width, height = 150, 26
	points := make([]Point, len(values))
	for i, v := range values {
		points[i] = Point{X: float64(i), Y: v}
	}
	c := newCanvas(width, height, "trend")
	x, y := pointScales(points, 2, width-2, height-2, 2)
	c.trace(points, x, y, colour)
	return c.done()
}

func pointScales(points []Point, left, right, bottom, top float64) (x, y scale) {
	low, high := points[0].Y, points[0].Y
	for _, p := range points {
		low, high = min(low, p.Y), max(high, p.Y)
	}
	return scale{low: points[0].X, high: points[len(points)-1].X, from: left, to: right}, valueScale(low, high, bottom, top)
}

// trace joins points to the nearest pixel. It is for millions of them, which
// fmt would take seconds over.
func (c *canvas) trace(points []Point, x, y scale, colour Colour) {
	if len(points) == 1 {
		points = slices.Repeat(points, 2)
	}
	text := []byte(`<polyline points="`)
	for _, p := range points {
		text = append(strconv.AppendInt(text, int64(x.at(p.X)+0.5), 10), ',')
		text = append(strconv.AppendInt(text, int64(y.at(p.Y)+0.5), 10), ' ')
	}
	c.Write(text)
	c.WriteString(`" fill="none" stroke="` + string(colour) + `" stroke-width="1.5" stroke-linejoin="round" stroke-linecap="round"/>`)
}
