package chart

import (
	"encoding/hex"
	"fmt"
	"html"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"io"
	"strings"
)

// Shade is one class of a matrix's squares.
type Shade struct {
	Name   string
	Colour Colour
}

// Square is one entry of a matrix.
type Square struct {
	Row, Column int
	Shade       int // an index into Matrix.Shades
	Label, Tip  string
}

// Matrix is a heat map with the same names down and across.
type Matrix struct {
	Title string
	Names []string
	// Shades starts with that of a missing square. Where squares share a
	// pixel, the later shade wins.
	Shades  []Shade
	Squares []Square
}

// MaxNames is the most that a matrix can label one by one.
const MaxNames = 40

const (
	matrixSide   = 512
	labelledSide = 416
	maxLetters   = 20 // of a name
	labelHeight  = 12
)

// SVG draws a matrix of at most MaxNames, each square with its tooltip and,
// where there is room, its label.
func (m Matrix) SVG() template.HTML {
	side := float64(min(44, max(labelHeight+1, labelledSide/len(m.Names))))
	c, corner := m.frame(side)
	for _, s := range m.Squares {
		at := point{corner.x + float64(s.Column)*side, corner.y + float64(s.Row)*side}
		fill := m.Shades[s.Shade].Colour
		c.rect(point{at.x + 0.5, at.y + 0.5}, side-1, side-1, fill, s.Tip)
		if textWidth("100") < side-4 && textWidth(s.Label) < side {
			fmt.Fprintf(c, `<g fill="%s" pointer-events="none">`, fill.contrast())
			c.text(point{at.x + side/2, at.y + side/2}, middle, s.Label)
			c.WriteString("</g>")
		}
	}
	return c.done()
}

// Overview draws a matrix of any size around the picture that PNG writes, and
// rings some of its squares, since one pixel is easy to miss.
func (m Matrix) Overview(picture string, ringed []Square) template.HTML {
	block, zoom := m.pixels()
	side := float64(zoom) / float64(block)
	c, corner := m.frame(side)
	size := m.blocks() * zoom
	fmt.Fprintf(c, `<image href="%s" x="%.0f" y="%.0f" width="%d" height="%[4]d"/>`, html.EscapeString(picture), corner.x, corner.y, size)
	for _, s := range ringed {
		c.ring(point{corner.x + (float64(s.Column)+0.5)*side, corner.y + (float64(s.Row)+0.5)*side}, max(6, side), Red, s.Tip)
	}
	return c.done()
}

// Block gives how many names share a row of pixels in the overview.
func (m Matrix) Block() int { return (len(m.Names) + matrixSide - 1) / matrixSide }

func (m Matrix) blocks() int { return (len(m.Names) + m.Block() - 1) / m.Block() }

// pixels sizes the picture so that the browser never scales it down, which
// would blur a thin line away.
func (m Matrix) pixels() (block, zoom int) { return m.Block(), matrixSide / m.blocks() }

// PNG writes the picture for Overview.
func (m Matrix) PNG(w io.Writer) error {
	palette := make(color.Palette, len(m.Shades))
	for i, shade := range m.Shades {
		palette[i] = shade.Colour.rgba()
	}
	block, zoom := m.pixels()
	size := m.blocks() * zoom
	picture := image.NewPaletted(image.Rect(0, 0, size, size), palette)
	for _, s := range m.Squares {
		for i := range zoom * zoom {
			x, y := s.Column/block*zoom+i%zoom, s.Row/block*zoom+i/zoom
			picture.SetColorIndex(x, y, max(picture.ColorIndexAt(x, y), uint8(s.Shade)))
		}
	}
	return png.Encode(w, picture)
}

// frame starts a picture with as many names as fit beside squares of the given
// side, and gives the corner of the first square.
func (m Matrix) frame(side float64) (*canvas, point) {
	margin := 0.0
	for _, name := range m.Names {
		margin = max(margin, float64(int(textWidth(abridged(name))))+10)
	}
	every := 1
	if len(m.Names) > MaxNames {
		for float64(every)*side < 2*labelHeight {
			every *= 2
		}
	}
	size := side * float64(len(m.Names))
	c := newCanvas(margin+size+8, margin+size+8, m.Title)
	c.rect(point{margin - 1, margin - 1}, size+2, size+2, gridline, "")
	c.rect(point{margin, margin}, size, size, m.Shades[0].Colour, "")
	for i := 0; i < len(m.Names); i += every {
		centre := margin + (float64(i)+0.5)*side
		c.text(point{margin - 6, centre}, end, abridged(m.Names[i]))
		c.uprightText(point{centre, margin - 6}, abridged(m.Names[i]))
	}
	return c, point{margin, margin}
}

// abridged shortens a name in the middle, since either end may be what tells
// it from the next.
func abridged(name string) string {
	letters := []rune(name)
	if len(letters) <= maxLetters {
		return name
	}
	return string(letters[:maxLetters/2]) + "…" + string(letters[len(letters)-maxLetters/2+1:])
}

func (c Colour) rgba() color.RGBA {
	var rgb [3]byte
	_, _ = hex.Decode(rgb[:], []byte(strings.TrimPrefix(string(c), "#"))) // colours are constants
	return color.RGBA{rgb[0], rgb[1], rgb[2], 0xff}
}

// contrast gives a colour for text on c.
func (c Colour) contrast() Colour {
	if grey, _, _, _ := color.GrayModel.Convert(c.rgba()).RGBA(); grey < 0x8800 {
		return "#ffffff"
	}
	return "#1c2430"
}
