package format

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// jsonValues yields the JSON objects that hold a line of the run's program, each
// with its first line. Warnings on standard error may fall between their lines,
// and are left out. The last object may be incomplete.
func jsonValues(r run) iter.Seq2[line, string] {
	return func(yield func(line, string) bool) {
		var (
			text  strings.Builder
			first line
			depth int
			known bool
		)
		for _, l := range r.lines {
			if depth == 0 && l.text[0] != '{' || !jsonLine().MatchString(l.text) {
				continue
			}
			if depth == 0 {
				text.Reset()
				first, known = l, false
			}
			text.WriteString(l.text + "\n")
			known = known || r.reader.stage(l.text) != unknown
			if depth = max(0, depth+nesting(l.text)); depth == 0 && known && !yield(first, text.String()) {
				return
			}
		}
		if depth > 0 && known {
			yield(first, text.String())
		}
	}
}

var jsonLine = lazy.Compile(`^(?:[{}\]"]|\[ ?(?:$|[\[\]{"]|[\d.]+ ?(?:,|\],?$))|(?:-?[\d.eE+-]+|null|true|false),?$)`)

// nesting counts the braces that a line opens, less those that it closes.
func nesting(text string) (depth int) {
	for text != "" {
		end, more := scanBraces(text)
		text, depth = text[end:], depth+more
	}
	return depth
}

// scanBraces reads up to the first brace that leaves none open, or to the end.
func scanBraces(text string) (end, depth int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '{' && !quoted:
			depth++
		case c == '}' && !quoted:
			if depth--; depth <= 0 {
				return i + 1, depth
			}
		}
	}
	return len(text), depth
}

// nonFinite matches what Python and Google Benchmark write for a figure that is
// not a number. It is read as -1, which no metric accepts.
var nonFinite = lazy.Compile(`(?i)(":\s*)-?(?:nan|inf|infinity)(\s*[,}\]])`)

// decode reads the JSON value that begins at a line. what names it in an error.
func (d *document) decode(l line, text, what string, into any) error {
	err := json.NewDecoder(strings.NewReader(text)).Decode(into)
	if _, bad := errors.AsType[*json.SyntaxError](err); bad {
		err = json.NewDecoder(strings.NewReader(nonFinite().ReplaceAllString(text, "${1}-1$2"))).Decode(into)
	}
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF) || nesting(text) > 0 && strings.Count(text, "\n") > 1:
		return d.runError(l, "the run was cut off in "+what)
	case mistyped:
		return d.badInput(l, "not %s: %q cannot be a JSON %s", what, wrong.Field, wrong.Value)
	}
	return d.badInput(l, "not %s: %v", what, err)
}

// eachJSON decodes each JSON object of a run, and hands it to add.
func eachJSON[T any](d *document, r run, what string, add func(line, T) error) error {
	for l, text := range jsonValues(r) {
		var value T
		if err := d.decode(l, text, what, &value); err != nil {
			return err
		}
		if err := add(l, value); err != nil {
			return err
		}
	}
	return d.needResult(r)
}
