package chart

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	flameWidth = 900
	flameRow   = 19
	// flameFoot is the room under the boxes, for the base's bar and the legend.
	flameFoot = 2*flameRow + 14
)

// flameColours gives a box's colour, and that of the part that the candidate added.
var flameColours = map[result.Trend][2]Colour{
	"":                  {"#dde1e7", "#dde1e7"},
	result.Slower:       {"#f8d9d5", "#f0958b"},
	result.WaitedLonger: {"#faecc8", "#efc661"},
	result.Faster:       {"#c3d8f7", "#c3d8f7"},
}

// Flame draws a differential flame graph. Each box stands on its caller and is
// as wide as its time in the candidate. What the candidate added is darker, and
// a bar under it all shows the base's time on the same scale.
func Flame(root *result.Frame, title string) template.HTML {
	if root == nil || max(root.Base, root.Candidate) <= 0 {
		return ""
	}
	floor := float64(flameRow * flameDepth(*root))
	c := newCanvas(flameWidth, floor+flameFoot, title)
	scale := flameWidth / max(root.Base, root.Candidate)
	whole := *root
	whole.Name = "candidate"
	c.flameBox(whole, point{0, floor - flameRow}, root.Candidate*scale)
	c.rect(point{0, floor + 3}, root.Base*scale, flameRow-1, gridline, "")
	c.flameLabel(point{4, floor + 3 + flameRow/2}, "base  "+flameTime(root.Base))

	at := point{0, floor + flameFoot - 10}
	for _, key := range []struct {
		colour Colour
		label  string
	}{
		{flameColours[result.Slower][1], "added work"}, {flameColours[result.WaitedLonger][1], "added waiting"},
		{flameColours[result.Faster][0], "faster"}, {flameColours[""][0], "no change beyond the noise"},
	} {
		c.rect(point{at.x, at.y - 6}, 12, 12, key.colour, "")
		c.text(point{at.x + 17, at.y}, start, key.label)
		at.x += textWidth(key.label) + 30
	}
	return c.done()
}

func flameDepth(f result.Frame) (depth int) {
	for _, callee := range f.Calls {
		if callee.Candidate > 0 {
			depth = max(depth, flameDepth(callee))
		}
	}
	return depth + 1
}

func flameTime(seconds float64) string { return record.FormatValue(seconds, record.Seconds) }

func (c *canvas) flameBox(f result.Frame, corner point, width float64) {
	if !(width >= 1) {
		return
	}
	name := words.Printable(f.Name)
	change := flameTime(f.Base) + " → " + flameTime(f.Candidate)
	tip := strings.TrimSuffix(name+" in "+words.Printable(f.Library), " in ") + ": " + change
	colours, known := flameColours[f.Trend]
	if !known {
		colours = flameColours[""]
	}
	c.rect(corner, width-0.7, flameRow-1, colours[0], tip)
	if added := (width - 0.7) * (1 - f.Base/f.Candidate); added > 0 && colours[0] != colours[1] {
		c.rect(point{corner.x + width - 0.7 - added, corner.y}, added, flameRow-1, colours[1], tip)
	}
	if label := functionLabel(name, change, int((width-6)/glyphWidth)); label != "" {
		c.flameLabel(point{corner.x + 4, corner.y + flameRow/2}, label)
	}

	// Typical times need not add up, so the callees may have to be squeezed.
	var sum float64
	for _, callee := range f.Calls {
		sum += callee.Candidate
	}
	at := point{corner.x, corner.y - flameRow}
	// What rose most comes first, since a phone shows only the left of the graph.
	rise := func(f result.Frame) float64 { return f.Candidate - f.Base }
	for _, callee := range slices.SortedStableFunc(slices.Values(f.Calls), func(a, b result.Frame) int { return cmp.Compare(rise(b), rise(a)) }) {
		share := width * callee.Candidate / max(sum, f.Candidate)
		c.flameBox(callee, at, share)
		at.x += share
	}
}

// flameLabel writes dark text that lets the box under it show its tooltip.
func (c *canvas) flameLabel(at point, label string) {
	fmt.Fprint(c, `<g fill="#1f2630" pointer-events="none" xml:space="preserve">`)
	c.text(at, start, label)
	fmt.Fprint(c, "</g>")
}
