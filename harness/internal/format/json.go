package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// A jsonObject is the text of one that has its end.
type jsonObject struct {
	text  string
	owner map[*reader]bool
}

func (o *jsonObject) isOf(r *reader) bool {
	if _, asked := o.owner[r]; !asked {
		o.owner[r] = r.owns == nil || r.owns(o.text)
	}
	return o.owner[r]
}

// wholeObjects gives the JSON object that a line is part of, by the line's index. One
// that was cut off cannot say whose it is, and is left out.
func wholeObjects(lines []line) map[int]*jsonObject {
	type unclosed struct {
		lines []int
		depth int
	}
	objects, open := map[int]*jsonObject{}, map[string]unclosed{}
	for i, l := range lines {
		u := open[l.stream]
		if u.depth == 0 && !strings.HasPrefix(strings.TrimLeft(l.text, "[ "), "{") || !isJSON(l.text) {
			continue
		}
		if u.lines, u.depth = append(u.lines, i), u.depth+nesting(l.text); u.depth > 0 {
			open[l.stream] = u
			continue
		}
		delete(open, l.stream)
		texts, whole := make([]string, len(u.lines)), &jsonObject{owner: map[*reader]bool{}}
		for n, at := range u.lines {
			texts[n], objects[at] = lines[at].text, whole
		}
		whole.text = strings.Join(texts, "\n")
	}
	return objects
}

// hasKeys makes a test of whether a JSON text has all the keys, at any depth.
func hasKeys(keys ...string) func(string) bool {
	return func(text string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool {
			return !strings.Contains(text, `"`+key+`":`) && !strings.Contains(text, `"`+key+`" :`)
		})
	}
}

// jsonTail matches the end of a line of JSON that could be lost with no error of syntax.
var jsonTail = lazy.Compile(`[\d"}\]],$|":\s*(?:"[^"]*"|[-\d.e+]+|null|true|false),?$`)

// eachObject hands on the JSON objects that hold a line of the run's program, each
// with its first line. Warnings on standard error may fall between their lines,
// and are left out. The last object may be incomplete.
func (d *document) eachObject(r run, use func(line, string) error) error {
	var (
		text          strings.Builder
		first, broken line
		depth         int
		known         bool
	)
	end := func() error {
		if known && broken.text != "" {
			return d.runError(broken, "other text has run into this line of JSON; save standard error apart: "+quote(broken.text))
		} else if known {
			return use(first, text.String())
		}
		return nil
	}
	for _, l := range r.lines {
		if depth == 0 && l.text[0] != '{' || !isJSON(l.text) {
			if depth > 0 && jsonTail().MatchString(l.text) {
				broken = l
			}
			continue
		}
		if depth == 0 {
			text.Reset()
			first, broken, known = l, line{}, false
		}
		text.WriteString(l.text + "\n")
		known = known || d.marks[l].reader == r.reader && d.marks[l].stage != alone || l == r.first
		if depth = max(0, depth+nesting(l.text)); depth == 0 {
			if err := end(); err != nil {
				return err
			}
		}
	}
	if depth > 0 {
		return end()
	}
	return nil
}

func isJSON(text string) bool { return jsonLine().MatchString(text) }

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
	return cmp.Or(d.eachObject(r, func(l line, text string) error {
		var value T
		if err := d.decode(l, text, what, &value); err != nil {
			return err
		}
		return add(l, value)
	}), d.needResult(r))
}
