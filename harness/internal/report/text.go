package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/words"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ")

// excerpt gives a child's output as printable lines. Of a long one it keeps
// the start and, since that is where the cause is, more of the end.
func excerpt(output string, most int) []string {
	output = strings.Trim(lineEnds.Replace(words.NoColour(output)), "\n")
	if output == "" {
		return nil
	}
	lines := strings.Split(output, "\n")
	if extra := len(lines) - most; extra > 1 {
		lines = slices.Replace(lines, most/4, most/4+extra, fmt.Sprintf("[%d lines left out]", extra))
	}
	return mapped(lines, words.Printable)
}

// fixedUnit is a unit that a program reads, whatever the figure's size.
type fixedUnit struct {
	name  string
	scale float64 // in base units
}

func (u fixedUnit) digits(value float64) string {
	return strconv.FormatFloat(value/u.scale, 'g', 9, 64)
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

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
