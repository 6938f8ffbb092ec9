package report

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// WriteJSON writes results.json.
func WriteJSON(w io.Writer, run *View) error {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(forJSON(*run.exact)); err != nil {
		return err
	}
	_, err := w.Write(indent(compact.Bytes()))
	return err
}

// forJSON gives a copy of the run with every array that results.json promises.
func forJSON(run result.Run) result.Run {
	run.Schema, run.Machine.Relaxed = result.Schema, orEmpty(run.Machine.Relaxed)
	run.Cases = mapped(run.Cases, func(c result.Case) result.Case {
		c.Relaxed, c.Samples = orEmpty(c.Relaxed), orEmpty(c.Samples)
		// JSON has no infinity, and one such figure must not cost the whole file.
		c.Change, c.Detectable = ifFinite(c.Change), ifFinite(c.Detectable)
		if c.Interval != nil && (ifFinite(&c.Interval.Low) == nil || ifFinite(&c.Interval.High) == nil) {
			c.Interval = nil
		}
		return c
	})
	run.HeatMaps = mapped(run.HeatMaps, func(m result.HeatMap) result.HeatMap {
		m.Hosts, m.Cells = orEmpty(m.Hosts), orEmpty(m.Cells)
		return m
	})
	return run
}

func ifFinite(x *float64) *float64 {
	if x == nil || math.IsNaN(*x) || math.IsInf(*x, 0) {
		return nil
	}
	return x
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// indentDepth reaches the list of a case's samples or of a heat map's cells.
const indentDepth = 4

// indent lays out compact JSON as json.Indent does, but leaves what lies deeper
// than indentDepth on one line. A sample then takes one line and not sixteen.
func indent(compact []byte) []byte {
	var out bytes.Buffer
	out.Grow(len(compact) * 3 / 2)
	breakLine := func(depth int) { out.WriteString("\n" + strings.Repeat("  ", depth)) }
	depth, quoted, escaped := 0, false, false
	for i, b := range compact {
		if quoted || b == '"' {
			out.WriteByte(b)
			quoted, escaped = !quoted || escaped || b != '"', !escaped && b == '\\'
			continue
		}
		if closes(b) {
			if depth--; depth < indentDepth && !opens(compact[i-1]) {
				breakLine(depth)
			}
		}
		out.WriteByte(b)
		if opens(b) {
			depth++
		}
		switch {
		case depth > indentDepth:
		case b == ':':
			out.WriteByte(' ')
		case b == ',' || opens(b) && !closes(compact[i+1]):
			breakLine(depth)
		}
	}
	return out.Bytes()
}

func opens(b byte) bool  { return b == '{' || b == '[' }
func closes(b byte) bool { return b == '}' || b == ']' }
