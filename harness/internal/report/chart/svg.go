// Package chart draws the report's pictures as SVG to be set in the page.
//
// Jenkins serves archived pages with a policy that blocks scripts and style
// attributes, which plotting libraries depend on. Everything here is styled by
// presentation attributes alone, so a chart also survives the loss of the
// page's style sheet. The package knows numbers and labels, not verdicts.
package chart

import (
	"fmt"
	"html"
	"html/template"
	"strings"
)

// Colour is a colour as #rrggbb.
type Colour string

// The colours of data. Each also differs in lightness from the one that it is
// usually drawn beside.
const (
	Grey   Colour = "#8b95a3"
	Blue   Colour = "#2563c9"
	Red    Colour = "#c62828"
	Amber  Colour = "#b26a00"
	Green  Colour = "#1e7f4f"
	Purple Colour = "#8a3fb0"
)

const (
	ink       Colour = "#56606e"
	gridline  Colour = "#e6e9ee"
	alarmTint Colour = "#fbe9e7"

	fontSize = 11
	// glyphWidth is a generous average, for making room for text.
	glyphWidth = 6.6
)

// canvas collects the elements of one picture.
type canvas struct{ strings.Builder }

// newCanvas starts a picture, which title describes to a screen reader.
func newCanvas(width, height float64, title string) *canvas {
	c := new(canvas)
	fmt.Fprintf(c, `<svg width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" role="img" aria-label="%s" font-size="%d" fill="%s">`,
		width, height, html.EscapeString(title), fontSize, ink)
	return c
}

func (c *canvas) done() template.HTML { return template.HTML(c.String() + "</svg>") }

type point struct{ x, y float64 }

// rect draws a box, with a tooltip unless that is empty.
func (c *canvas) rect(corner point, width, height float64, fill Colour, tip string) {
	fmt.Fprintf(c, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"%s`,
		corner.x, corner.y, width, height, fill, closing("rect", tip))
}

func (c *canvas) dot(at point, radius float64, fill Colour, tip string) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="%g" fill="%s"%s`, at.x, at.y, radius, fill, closing("circle", tip))
}

func (c *canvas) ring(at point, radius float64, stroke Colour, tip string) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="%g" fill-opacity="0" stroke="%s" stroke-width="1.5"%s`,
		at.x, at.y, radius, stroke, closing("circle", tip))
}

func closing(element, tip string) string {
	if tip == "" {
		return "/>"
	}
	return "><title>" + html.EscapeString(tip) + "</title></" + element + ">"
}

// cloud draws many dots as one element, which keeps a long page light.
func (c *canvas) cloud(points []point, colour Colour) {
	c.WriteString(`<path d="`)
	for _, p := range points {
		fmt.Fprintf(c, "M%.0f %.1fh0", p.x, p.y)
	}
	fmt.Fprintf(c, `" stroke="%s" stroke-width="4.5" stroke-linecap="round" stroke-opacity=".7"/>`, colour)
}

// pen is how a line is drawn.
type pen struct {
	colour Colour
	width  float64
	dashed bool
}

func (c *canvas) line(p pen, points ...point) {
	c.WriteString(`<polyline points="`)
	for _, at := range points {
		fmt.Fprintf(c, "%.1f,%.1f ", at.x, at.y)
	}
	fmt.Fprintf(c, `" fill="none" stroke="%s" stroke-width="%g"`, p.colour, p.width)
	if p.dashed {
		c.WriteString(` stroke-dasharray="4 3"`)
	}
	c.WriteString("/>")
}

// anchor says which part of a text lies at its point.
type anchor string

const (
	start  anchor = "start"
	middle anchor = "middle"
	end    anchor = "end"
)

// text writes a label whose middle is level with at.
func (c *canvas) text(at point, align anchor, label string) {
	fmt.Fprintf(c, `<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`, at.x, at.y+fontSize/3.0, align, html.EscapeString(label))
}

// uprightText writes a label that rises from at.
func (c *canvas) uprightText(at point, label string) {
	fmt.Fprintf(c, `<text transform="translate(%.0f %.0f) rotate(-90)">%s</text>`, at.x+fontSize/3.0, at.y, html.EscapeString(label))
}

func textWidth(label string) float64 { return glyphWidth * float64(len([]rune(label))) }

// Swatch draws a sample of a colour, for a legend.
func Swatch(colour Colour) template.HTML {
	c := newCanvas(12, 12, "colour")
	c.rect(point{}, 12, 12, Grey, "")
	c.rect(point{0.5, 0.5}, 11, 11, colour, "")
	return c.done()
}

// Share is one part of a whole.
type Share struct {
	Name   string
	Count  int
	Colour Colour
}

// Shares draws the parts of a whole as one bar, in which even the least shows.
func Shares(shares []Share) template.HTML {
	const width, height, least, gap = 240, 8, 4, 1
	total := 0
	for _, s := range shares {
		total += s.Count
	}
	c := new(canvas)
	fmt.Fprintf(c, `<svg width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" preserveAspectRatio="none" aria-hidden="true">`, width, height)
	spare, x := float64(width+gap-len(shares)*(least+gap)), 0.0
	for _, s := range shares {
		w := least + spare*float64(s.Count)/float64(total)
		c.rect(point{x, 0}, w, height, s.Colour, fmt.Sprintf("%d %s", s.Count, s.Name))
		x += w + gap
	}
	return c.done()
}
