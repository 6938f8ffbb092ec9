// Package words puts numbers and other people's text into the form in which
// every message and report shows them.
package words

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLine bounds a line of anyone's text, in bytes. XML parsers refuse a huge
// attribute, and nobody reads one.
const MaxLine = 4096

// Printable makes one line that is safe in XML and on a terminal. What is not
// gets a visible escape, so that two names never become one.
func Printable(text string) string {
	var b strings.Builder
	for text != "" {
		if b.Len() >= MaxLine {
			return b.String() + "..."
		}
		r, width := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && width == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		text = text[width:]
	}
	return b.String()
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// NoColour removes a terminal's colour and cursor codes.
func NoColour(text string) string { return colourCode.ReplaceAllString(text, "") }

// Count gives a number with its noun: "1 launch", "2 launches", "3 entries".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "ss"):
		noun += "es"
	case strings.HasSuffix(noun, "ry"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List joins names as a sentence does, and counts those past the first most:
// "a, b and 3 more".
func List(names []string, most int) string {
	if more := len(names) - most; more > 1 {
		names = append(slices.Clone(names[:most]), fmt.Sprintf("%d more", more))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Percent prints the size of a fraction with two significant digits, or to 0.1%.
func Percent(fraction float64) string {
	p := math.Abs(fraction) * 100
	if p >= 9.95 {
		return strconv.FormatFloat(p, 'f', 0, 64) + "%"
	}
	return strconv.FormatFloat(p, 'f', 1, 64) + "%"
}

// SignedPercent is Percent with a plus or a minus.
func SignedPercent(fraction float64) string {
	text := Percent(fraction)
	if fraction < 0 && text != Percent(0) {
		return "-" + text
	}
	return "+" + text
}

// ExactPercent prints a fraction that somebody chose, as they wrote it.
func ExactPercent(fraction float64) string {
	return strconv.FormatFloat(math.Round(fraction*1e5)/1e3, 'f', -1, 64) + "%"
}

// Duration prints seconds, rounded up, in a form that --budget takes.
func Duration(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0fs", math.Ceil(seconds))
	case seconds < 7200:
		return fmt.Sprintf("%.0fm", math.Ceil(seconds/60))
	}
	return fmt.Sprintf("%.0fh", math.Ceil(seconds/3600))
}

// ShortID abbreviates a commit or a build id.
func ShortID(hash string) string { return fmt.Sprintf("%.12s", hash) }

// LinkRate prints a rate in bytes a second as links are sold: "400 Gb/s".
func LinkRate(bytesPerSecond float64) string { return fmt.Sprintf("%g Gb/s", bytesPerSecond*8/1e9) }
