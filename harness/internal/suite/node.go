package suite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// node is a value in the suite file that knows where it stands, and under
// which key, so that every error can say so.
type node struct {
	*yaml.Node
	*file
	key    string
	matrix map[string]string // the values of the combination being read
}

// file is the suite file that is being read.
type file struct {
	path string
	// expanded counts the text read so far. An alias, a merge or a matrix has
	// the same text read many times, so a small file can stand for a huge one.
	expanded int
}

// valueOverhead is what a value counts for besides its text, in bytes.
const valueOverhead = 16

// countBytes counts bytes towards the limit on the expanded suite.
func (n node) countBytes(bytes int) error {
	if n.expanded += bytes; n.expanded > maxExpanded {
		return n.errorf("with its aliases, matrices and sizes written out, the suite is over the limit of %d MiB; "+
			"split it, or move long commands into scripts", maxExpanded>>20)
	}
	return nil
}

func (n node) child(c *yaml.Node, key string) node {
	if c.Kind == yaml.AliasNode {
		c = c.Alias
	}
	return node{c, n.file, key, n.matrix}
}

func (n node) where() string { return fmt.Sprintf("%s:%d", n.path, n.Line) }

func (n node) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", n.where(), fmt.Sprintf(format, args...))
}

// entry is one key of a mapping, with its value.
type entry struct{ key, value node }

// maxMerges bounds a chain of <<, which may be a loop.
const maxMerges = 4

// entries lists a mapping, with what << merges into it.
func (n node) entries(merges int) ([]entry, error) {
	if n.Tag == "!!null" {
		return nil, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, n.errorf("%s must be a mapping, written as key: value", n.key)
	}
	if err := n.countBytes(valueOverhead * len(n.Content)); err != nil {
		return nil, err
	}
	var own, merged []entry
	seen := make(map[string]node)
	for pair := range slices.Chunk(n.Content, 2) {
		key := n.child(pair[0], n.key)
		value := n.child(pair[1], key.Value+":")
		if first, ok := seen[key.Value]; ok {
			return nil, key.errorf("%q is already set on line %d; keep one", key.Value, first.Line)
		}
		seen[key.Value] = key
		if key.Tag != "!!merge" {
			own = append(own, entry{key, value})
			continue
		}
		var err error
		if merged, err = value.merged(merges + 1); err != nil {
			return nil, err
		}
	}
	for _, e := range merged {
		if _, ok := seen[e.key.Value]; !ok {
			own, seen[e.key.Value] = append(own, e), e.key
		}
	}
	return own, nil
}

// merged lists what one << brings in: a mapping, or a short list of them.
func (n node) merged(merges int) ([]entry, error) {
	if merges > maxMerges || n.Kind == yaml.SequenceNode && len(n.Content) > maxMerges {
		return nil, n.errorf("<< merges more than %d mappings, or goes more than %d deep; write the keys out", maxMerges, maxMerges)
	}
	lists, err := listOf(func(m node) ([]entry, error) { return m.entries(merges) })(n)
	return slices.Concat(lists...), err
}

// fields gives a reader for each key that a mapping may have.
type fields map[string]func(node) error

func (n node) fields(known fields) error {
	entries, err := n.entries(0)
	if err != nil {
		return err
	}
	seen := make(map[string]int)
	for _, e := range entries {
		key := strings.ToLower(strings.TrimSpace(e.key.Value))
		read, ok := known[key]
		if !ok {
			return e.key.errorf("unknown key %q%s", e.key.Value, suggest(key, slices.Sorted(maps.Keys(known))))
		}
		if line, ok := seen[key]; ok {
			return e.key.errorf("%q is already set on line %d; keep one", key, line)
		}
		seen[key] = e.key.Line
		if err := read(e.value); err != nil {
			return err
		}
	}
	return nil
}

// suggest names the nearest known word or, if none is near, them all.
func suggest(word string, known []string) string {
	distance := func(k string) int { return levenshtein.ComputeDistance(word[:min(len(word), 64)], k) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/2) {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; use one of " + strings.Join(known, ", ")
}

// into makes a field's reader from a value's.
func into[T any](dst *T, read func(node) (T, error)) func(node) error {
	return func(n node) (err error) {
		*dst, err = read(n)
		return err
	}
}

// listOf reads a list, or one value as a list of one.
func listOf[T any](read func(node) (T, error)) func(node) ([]T, error) {
	return func(n node) ([]T, error) {
		items := []*yaml.Node{n.Node}
		if n.Kind == yaml.SequenceNode {
			items = n.Content
		}
		if len(items) == 0 || n.Tag == "!!null" {
			return nil, n.errorf("%s is empty; give it a value, or remove it", n.key)
		}
		values := make([]T, len(items))
		for i, item := range items {
			var err error
			if values[i], err = read(n.child(item, n.key)); err != nil {
				return nil, err
			}
		}
		return values, nil
	}
}

// raw gives a scalar as it is written, whatever type YAML would give it, with
// the matrix's values filled in.
func (n node) raw() (string, error) {
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[1].Tag == "!!null" {
		return "", n.errorf("YAML reads {%s} as a mapping; put quotes around it", n.Content[0].Value)
	}
	if n.Kind != yaml.ScalarNode {
		return "", n.errorf("%s must be a single value here, not a list or a mapping", n.key)
	}
	if strings.ContainsRune(n.Value, 0) {
		return "", n.errorf("%s holds a NUL byte; remove it", n.key)
	}
	if err := n.countBytes(len(n.Value) + valueOverhead); err != nil {
		return "", err
	}
	return n.fillMatrix()
}

func (n node) text() (string, error) {
	text, err := n.raw()
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = n.errorf("%s is empty; give it a value, or remove it", n.key)
	}
	return text, err
}

// word is text from a fixed vocabulary, in which case does not matter.
func (n node) word() (string, error) {
	text, err := n.text()
	return strings.ToLower(text), err
}

// oneOf reads a word that must be among the known ones.
func oneOf(what string, known []string) func(node) (string, error) {
	return func(n node) (string, error) {
		word, err := n.word()
		if err == nil && !slices.Contains(known, word) {
			err = n.errorf("unknown %s %q%s", what, word, suggest(word, known))
		}
		return word, err
	}
}

// parsed reads a scalar with a parser whose errors say what to write.
func parsed[T any](n node, parse func(string) (T, error)) (value T, err error) {
	text, err := n.text()
	if err != nil {
		return value, err
	}
	if value, err = parse(text); err != nil {
		return value, n.errorf("%s %v", n.key, err)
	}
	return value, nil
}

func (n node) count() (int, error) {
	return parsed(n, func(text string) (int, error) {
		v, err := strconv.Atoi(text)
		if err != nil || v < 1 {
			return 0, fmt.Errorf("%q is not a whole number above 0", text)
		}
		return v, nil
	})
}

func (n node) flag() (bool, error) {
	return parsed(n, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", text)
	})
}

func (n node) duration() (time.Duration, error) {
	return parsed(n, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
		if err != nil || d <= 0 {
			return 0, fmt.Errorf("%q is not a time; write it with a unit, as in 60s or 5ms", text)
		}
		return d, nil
	})
}

// arguments reads an argument list, which no shell will see.
func (n node) arguments() ([]string, error) {
	if n.Kind == yaml.ScalarNode && strings.ContainsAny(strings.TrimSpace(n.Value), " \t\n") {
		return nil, n.errorf(`%s is an argument list, run without a shell; write it as ["program", "argument", ...]`, n.key)
	}
	return listOf(node.template)(n)
}
