package suite

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// axis is one name of a matrix, with its values.
type axis struct {
	name   string
	values []string
}

// eachCombination calls read once for each combination of the values in a
// test's matrix:, or once if it has none. The first name changes slowest.
func (n node) eachCombination(read func(node) error) error {
	entries, err := n.entries(0)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(entries, func(e entry) bool { return strings.EqualFold(strings.TrimSpace(e.key.Value), "matrix") })
	if at < 0 {
		return read(n)
	}
	axes, combinations, err := entries[at].value.axes()
	for i := 0; i < combinations && err == nil; i++ {
		n.matrix = make(map[string]string, len(axes))
		rest := i
		for _, a := range slices.Backward(axes) {
			n.matrix[a.name], rest = a.values[rest%len(a.values)], rest/len(a.values)
		}
		if err = n.countBytes(valueOverhead * len(axes)); err == nil {
			err = read(n)
		}
	}
	return err
}

var axisName = lazy.Compile(`^[a-z_]\w*$`)

func (n node) axes() (axes []axis, combinations int, err error) {
	entries, err := n.entries(0)
	if err == nil && len(entries) == 0 {
		err = n.errorf("matrix: is empty; write it as {name: [values]}, or remove it")
	}
	combinations = 1
	seen := make(map[string]bool)
	for _, e := range entries {
		name := strings.ToLower(strings.TrimSpace(e.key.Value))
		switch {
		case !axisName().MatchString(name):
			return nil, 0, e.key.errorf("%q cannot be a placeholder; use letters, digits and _", e.key.Value)
		case seen[name] || slices.Contains(placeholders, name):
			return nil, 0, e.key.errorf("{%s} is already a placeholder; choose another name", name)
		}
		values, err := listOf(node.raw)(e.value)
		if err != nil {
			return nil, 0, err
		}
		if combinations *= len(values); combinations > maxCases {
			return nil, 0, n.errorf("the matrix has more than the limit of %d combinations; leave some values out", maxCases)
		}
		axes, seen[name] = append(axes, axis{name, values}), true
	}
	return axes, combinations, err
}

// matrixBraces also matches ${name} and {{name}}, so that they are left alone.
var matrixBraces = lazy.Compile(`\$\{\w+\}|\{\{\w+\}\}|\{\w+\}`)

// fillMatrix gives a scalar with the values of the combination filled in.
func (n node) fillMatrix() (text string, err error) {
	if n.matrix == nil {
		return n.Value, nil
	}
	text = matrixBraces().ReplaceAllStringFunc(n.Value, func(match string) string {
		value, ok := n.matrix[strings.ToLower(match[1:len(match)-1])]
		if !ok || err != nil {
			return match
		}
		err = n.countBytes(len(value))
		return value
	})
	return text, err
}
