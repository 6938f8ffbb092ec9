package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// maxLine bounds a line of anyone's text, in bytes. XML parsers refuse a huge
// attribute, and nobody reads one.
const maxLine = 4096

// printable makes one line that is safe in XML and on a terminal. What is not
// gets a visible escape, so that two names never become one.
func printable(text string) string {
	var b strings.Builder
	for text != "" {
		if b.Len() >= maxLine {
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

var (
	colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ")
)

// excerpt gives a child's output as printable lines. Of a long one it keeps
// the start and, since that is where the cause is, more of the end.
func excerpt(output string, most int) []string {
	output = strings.Trim(lineEnds.Replace(colourCode.ReplaceAllString(output, "")), "\n")
	if output == "" {
		return nil
	}
	lines := strings.Split(output, "\n")
	if extra := len(lines) - most; extra > 1 {
		lines = slices.Replace(lines, most/4, most/4+extra, fmt.Sprintf("[%d lines left out]", extra))
	}
	return mapped(lines, printable)
}

// percent prints a fraction with two significant digits, or to 0.1%.
func percent(fraction float64) string {
	p := math.Abs(fraction) * 100
	if p >= 9.95 {
		return strconv.FormatFloat(p, 'f', 0, 64) + "%"
	}
	return strconv.FormatFloat(p, 'f', 1, 64) + "%"
}

func signedPercent(fraction float64) string {
	text := percent(fraction)
	if fraction < 0 && text != percent(0) {
		return "-" + text
	}
	return "+" + text
}

// exactPercent prints a fraction that somebody chose, as they wrote it.
func exactPercent(fraction float64) string {
	return strconv.FormatFloat(math.Round(fraction*1e5)/1e3, 'f', -1, 64) + "%"
}

// fixedUnit is a unit that a program reads, whatever the figure's size.
type fixedUnit struct {
	name  string
	scale float64 // in base units
}

func (u fixedUnit) digits(value float64) string {
	return strconv.FormatFloat(value/u.scale, 'g', 9, 64)
}

// duration prints seconds, rounded up, in a form that --budget takes.
func duration(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0fs", math.Ceil(seconds))
	case seconds < 7200:
		return fmt.Sprintf("%.0fm", math.Ceil(seconds/60))
	}
	return fmt.Sprintf("%.0fh", math.Ceil(seconds/3600))
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// short abbreviates a commit or a build id.
func short(hash string) string { return fmt.Sprintf("%.12s", hash) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(present(parts...), separator)
}

func present(parts ...string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// optional formats a value, and gives nothing for an empty one.
func optional(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// capped gives the first entries of a list, and how many more it has.
func capped[T any](list []T, most int) (first []T, more int) {
	n := min(len(list), most)
	return list[:n], len(list) - n
}

func mapped[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, entry := range list {
		out[i] = f(entry)
	}
	return out
}

// grouped splits a list by key, in the order that the keys first appear.
func grouped[T any, K comparable](list []T, key func(T) K) [][]T {
	var groups [][]T
	index := make(map[K]int)
	for _, entry := range list {
		k := key(entry)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], entry)
	}
	return groups
}
