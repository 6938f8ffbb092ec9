package chart

import (
	"fmt"
	"html"
	"html/template"
	"math"
)

// Bands draws several figures over the same runs, each as a band that is shaded where
// the figure had changed. Like a Timeline, it needs room on its left for the labels.
type Bands struct {
	Title  string
	Length int // the number of runs
	Rows   []Band
	Ticks  []Tick
}

// Band is one row of Bands.
type Band struct {
	Label, URL string
	Cells      []BandCell
}

// BandCell is a shaded part of a band.
type BandCell struct {
	Span
	Colour   Colour
	Strength float64 // from 0 to 1
	Tip, URL string
}

// SVG draws the bands.
func (b Bands) SVG() template.HTML {
	const rowHeight, axisHeight = 20, 22
	bottom := float64(len(b.Rows) * rowHeight)
	c := newFluid(bottom+axisHeight, b.Title)
	x := scale{high: float64(b.Length), to: fluidWidth}
	for i, row := range b.Rows {
		top := i * rowHeight
		c.linked(row.URL, fmt.Sprintf(`<text x="-6" y="%d" text-anchor="end">%s</text>`, top+13, html.EscapeString(row.Label)))
		fmt.Fprintf(c, `<g shape-rendering="crispEdges"><rect y="%d" width="100%%" height="%d" fill="%s" fill-opacity=".5"/>`, top, rowHeight-2, gridline)
		for _, cell := range row.Cells {
			from, to := math.Round(x.at(cell.From)), math.Round(x.at(cell.To))
			c.linked(cell.URL, fmt.Sprintf(`<rect x="%g%%" y="%d" width="%g%%" height="%d" fill="%s" fill-opacity="%.2f"%s`,
				from/100, top, (to-from)/100, rowHeight-2, cell.Colour, cell.Strength, closing("rect", cell.Tip)))
		}
		c.WriteString(`</g>`)
	}
	c.fluidTicks(b.Ticks, x, bottom)
	return c.done()
}

// Headroom draws how much of a threshold a slowdown has used. The upright line is the
// threshold, and the bar ends at twice that.
func Headroom(share float64, colour Colour) template.HTML {
	const width, height = 80, 12
	c := newCanvas(width, height, fmt.Sprintf("%.0f%% of the threshold", 100*min(max(share, 0), 100)))
	c.rect(point{0, 3}, width, 6, gridline, "")
	c.rect(point{0, 3}, min(max(share, 0), 2)*width/2, 6, colour, "")
	c.rect(point{width/2 - 0.5, 0}, 1, height, ink, "")
	return c.done()
}
