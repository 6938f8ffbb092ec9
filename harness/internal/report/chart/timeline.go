package chart

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"slices"
	"strconv"
)

// Timeline draws figures over many runs or sizes. It is as wide as the page lets it
// be, and its text keeps its size. The page must leave room on its left for the labels.
type Timeline struct {
	Title string
	Unit  string
	// Label, if set, words the values. They are then changes, which may be negative.
	Label   func(float64) string
	Traces  []Trace // the last is on top
	Ticks   []Tick
	Spans   []Stretch
	Columns []Column
	Marks   []Mark
}

// Trace is a line through points, which are in order of X.
type Trace struct {
	Points []XY
	Colour Colour
	Dashed bool
	Dots   bool
}

// XY is a value at a position.
type XY struct{ X, Y float64 }

// Stretch is a shaded and numbered part of a timeline.
type Stretch struct {
	Span
	Colour Colour
	Label  string
}

// Column is an unseen part of a timeline that has a tooltip, and may be a link.
type Column struct {
	Span
	Tip, URL string
}

// Mark is a point that stands out.
type Mark struct {
	XY
	Colour   Colour
	Tip, URL string
}

// fluidWidth is the width of a fluid picture in its own units, which are hundredths of a percent.
const fluidWidth = 10000

// newFluid starts a picture whose width is left to the page.
func newFluid(height float64, title string) *canvas {
	c := new(canvas)
	fmt.Fprintf(c, `<svg width="100%%" height="%.0f" overflow="visible" role="group" aria-label="%s" font-size="%d" fill="%s">`,
		height, html.EscapeString(title), fontSize, ink)
	return c
}

// stretched draws shapes that widen with a fluid picture.
func (c *canvas) stretched(height float64, draw func()) {
	fmt.Fprintf(c, `<svg viewBox="0 0 %d %.0f" preserveAspectRatio="none" overflow="visible">`, fluidWidth, height)
	draw()
	c.WriteString(`</svg>`)
}

// SVG draws the timeline, which must have a point.
func (t Timeline) SVG() template.HTML {
	const height, top, bottom = 220, 22, 198
	c := newFluid(height, t.Title)
	x, y := t.scales(bottom, top)
	for _, v := range y.ticks(t.Unit) {
		label := figure(v, t.Unit)
		if t.Label != nil {
			label = t.Label(v)
		}
		fmt.Fprintf(c, `<line x2="100%%" y1="%.0f" y2="%.0[1]f" stroke="%s"/>`, y.at(v), gridline)
		c.text(point{-6, y.at(v)}, end, label)
	}
	c.fluidTicks(t.Ticks, x, bottom)
	c.stretched(height, func() {
		for _, s := range t.Spans {
			fmt.Fprintf(c, `<rect x="%.0f" y="%d" width="%.0f" height="%d" fill="%s" fill-opacity=".16"/>`,
				x.at(s.From), top, max(x.at(s.To)-x.at(s.From), 40), bottom-top, s.Colour)
		}
		for _, trace := range t.Traces {
			c.trace(trace, x, y)
		}
		c.columns(t.Columns, x, bottom)
	})
	for _, s := range t.Spans {
		fmt.Fprintf(c, `<text x="%.1f%%" y="%d" text-anchor="middle" font-weight="600" fill="%s">%s</text>`,
			x.at((s.From+s.To)/2)/100, top-6, s.Colour, html.EscapeString(s.Label))
	}
	for _, m := range t.Marks {
		c.linked(m.URL, fmt.Sprintf(`<circle cx="%.2f%%" cy="%.0f" r="5" fill="%s" stroke="#fff"%s`, x.at(m.X)/100, y.at(m.Y), m.Colour, closing("circle", m.Tip)))
	}
	return c.done()
}

func (t Timeline) scales(bottom, top float64) (x, y scale) {
	const inset = 100
	x = scale{low: math.Inf(1), high: math.Inf(-1), from: inset, to: fluidWidth - inset}
	low, high := math.Inf(1), math.Inf(-1)
	for _, trace := range t.Traces {
		for _, p := range trace.Points {
			x.low, x.high, low, high = min(x.low, p.X), max(x.high, p.X), min(low, p.Y), max(high, p.Y)
		}
	}
	if t.Label == nil {
		return x, valueScale(low, high, bottom, top)
	}
	margin := max((high-low)/10, 0.01)
	return x, scale{low: low - margin, high: high + margin, from: bottom, to: top}
}

// fluidTicks draws the axis along the bottom. Every other label has the class "minor",
// so that a narrow page can hide it.
func (c *canvas) fluidTicks(ticks []Tick, x scale, bottom float64) {
	fmt.Fprintf(c, `<line x2="100%%" y1="%.0f" y2="%.0[1]f" stroke="%s"/>`, bottom, Grey)
	for i, tick := range ticks {
		percent, align, class := x.at(tick.X)/100, middle, ""
		if percent > 95 {
			align = end
		}
		if i%2 == 1 && len(ticks) > 3 {
			class = ` class="minor"`
		}
		fmt.Fprintf(c, `<line x1="%.1f%%" x2="%.1[1]f%%" y1="%.0f" y2="%.0f" stroke="%s"/><text x="%.1[1]f%%" y="%.0[5]f" text-anchor="%s"%s>%s</text>`,
			percent, bottom, bottom+4, Grey, bottom+17, align, class, html.EscapeString(tick.Label))
	}
}

// columns are in a group of the class "columns", so that the page can shade the one under the pointer.
func (c *canvas) columns(columns []Column, x scale, height int) {
	c.WriteString(`<g class="columns" fill-opacity="0">`)
	for _, column := range columns {
		from, to := int(x.at(column.From)), int(x.at(column.To))
		if column.From < x.low {
			from = 0
		}
		if column.To > x.high {
			to = fluidWidth
		}
		c.linked(column.URL, `<rect x="`+strconv.Itoa(from)+`" width="`+strconv.Itoa(to-from)+`" height="`+strconv.Itoa(height)+`"`+closing("rect", column.Tip))
	}
	c.WriteString(`</g>`)
}

// linked writes an element, inside a link unless url is empty.
func (c *canvas) linked(url, element string) {
	if url == "" {
		c.WriteString(element)
		return
	}
	for _, text := range [...]string{`<a href="`, html.EscapeString(url), `">`, element, `</a>`} {
		c.WriteString(text)
	}
}

// Sparkline draws values, of which there must be one, to fit a row of a table.
func Sparkline(values []float64, colour Colour) template.HTML {
	const width, height = 120, 24
	line := Trace{Colour: colour, Points: make([]XY, len(values))}
	for i, v := range values {
		line.Points[i] = XY{float64(i), v}
	}
	c := newCanvas(width, height, "trend")
	c.trace(line, scale{high: float64(len(values) - 1), from: 2, to: width - 2}, valueScale(slices.Min(values), slices.Max(values), height-2, 2))
	return c.done()
}

// trace joins points to the nearest unit. It is for millions of them, which
// fmt would take seconds over.
func (c *canvas) trace(t Trace, x, y scale) {
	if len(t.Points) == 1 {
		t.Points = slices.Repeat(t.Points, 2)
	}
	path := make([]byte, 0, 10*len(t.Points))
	var dots []byte
	for _, p := range t.Points {
		from := len(path)
		path = append(strconv.AppendInt(path, int64(x.at(p.X)+0.5), 10), ',')
		path = append(strconv.AppendInt(path, int64(y.at(p.Y)+0.5), 10), ' ')
		if t.Dots {
			dots = append(append(append(dots, 'M'), path[from:]...), "h.01"...)
		}
	}
	pen := `" stroke="` + string(t.Colour) + `" stroke-linejoin="round" stroke-linecap="round" vector-effect="non-scaling-stroke"`
	c.WriteString(`<polyline points="`)
	c.Write(path)
	c.WriteString(pen + ` fill="none" stroke-width="1.5"`)
	if t.Dashed {
		c.WriteString(` stroke-dasharray="4 4"`)
	}
	c.WriteString(`/>`)
	if t.Dots {
		c.WriteString(`<path d="` + string(dots) + pen + ` stroke-width="4.5"/>`)
	}
}
