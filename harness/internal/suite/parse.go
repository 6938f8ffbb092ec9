package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// Parse reads the text of the suite at path. Errors call it by the given name.
func Parse(path, name string, text []byte) (*Suite, error) {
	root, err := document(name, text)
	if err != nil {
		return nil, err
	}
	s := Empty()
	s.Path = path
	err = root.fields(fields{
		"version":   node.version,
		"threshold": into(&s.Threshold, node.threshold),
		"relax":     s.readRelax,
		"waivers":   into(&s.Waivers, node.waivers),
		"tests":     s.readTests,
	})
	if err != nil {
		return nil, err
	}
	if len(s.Tests) == 0 {
		return nil, root.errorf("no tests; list them under tests:")
	}
	for _, t := range s.Tests {
		t.Threshold = cmp.Or(t.Threshold, s.Threshold)
	}
	return s, nil
}

// document gives the file's one YAML document.
func document(path string, text []byte) (node, error) {
	var docs []node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF) && len(docs) == 0:
			return node{}, fmt.Errorf("%s:1: empty; a suite has version: 1, and tests: with a list", path)
		case errors.Is(err, io.EOF):
			return docs[0], nil
		case err != nil:
			return node{}, syntaxError(path, text, err)
		case len(doc.Content) == 0 || doc.Content[0].Tag == "!!null":
			continue
		}
		if docs = append(docs, node{Node: doc.Content[0], file: &file{path: path}, key: "the suite"}); len(docs) > 1 {
			return node{}, docs[1].errorf("a second YAML document; put all the tests under one tests: key")
		}
	}
}

var (
	yamlError       = lazy.Compile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	tabIndent       = lazy.Compile(`^ *\t`)
	barePlaceholder = lazy.Compile(`(?:^\s*-\s+|[\[,]\s*|:\s+)\{[a-z_]+\}[^\s,\]}]|[\[,]\s*[^\s"',\[\]]+\{[a-z_]+\}`)
)

// syntaxError rewords the YAML library's message, and looks for the usual
// causes, which it often blames on an earlier line.
func syntaxError(file string, text []byte, err error) error {
	line, cause := 1, err.Error()
	if m := yamlError().FindStringSubmatch(cause); m != nil {
		line, _ = strconv.Atoi(cmp.Or(m[1], "1"))
		cause = m[2]
	}
	lines := strings.Split(string(text), "\n")
	for i := max(line-1, 0); i < min(line+8, len(lines)); i++ {
		switch {
		case tabIndent().MatchString(lines[i]):
			return fmt.Errorf("%s:%d: indented with a tab, which YAML forbids; use spaces", file, i+1)
		case barePlaceholder().MatchString(lines[i]):
			return fmt.Errorf("%s:%d: YAML reads a bare { as a mapping; put quotes around the argument", file, i+1)
		}
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s; check the indentation, quotes and brackets from here on", file, line, cause)
}

func (n node) version() error {
	text, err := n.text()
	if v, _ := strconv.ParseFloat(text, 64); err == nil && v != 1 {
		return n.errorf("version %s is not one that this wiregauge reads; write version: 1, or upgrade", text)
	}
	return err
}

func (n node) threshold() (float64, error) { return parsed(n, ParseThreshold) }

// ParseThreshold reads a slowdown written as 5% or 0.05.
func ParseThreshold(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	v, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || !record.Usable(v) || v > 1000:
		return 0, fmt.Errorf("%q is not a slowdown; write a percentage above 0 and up to 1000, such as 5%%", text)
	case percent:
		return v / 100, nil
	case v >= 1:
		return 0, fmt.Errorf("%s could be a percentage or a factor; write %s%% if that is what you mean", text, text)
	}
	return v, nil
}

func (n node) waivers() (Waivers, error) {
	return parsed(n, func(text string) (Waivers, error) {
		switch strings.ToLower(text) {
		case "any":
			return AnyWaiver, nil
		case "named":
			return NamedWaivers, nil
		case "off", "false", "no":
			return NoWaivers, nil
		}
		return "", fmt.Errorf("%q is not any, named or off", text)
	})
}

func (s *Suite) readRelax(n node) error {
	rules := make(fields)
	for rule := range s.Relax {
		rules[rule] = func(n node) (err error) {
			s.Relax[rule], err = parsed(n, parseSetting)
			return err
		}
	}
	return n.fields(rules)
}

func parseSetting(text string) (ruleSetting, error) {
	switch strings.ToLower(text) {
	case "off", "false", "no":
		return ruleSetting{}, nil
	case "advisory":
		return ruleSetting{Advisory: true}, nil
	}
	factor, err := strconv.ParseFloat(strings.Trim(text, "xX"), 64)
	if err != nil || !record.Usable(factor) || factor < 1 || factor > 1000 {
		return ruleSetting{}, fmt.Errorf("%q is not off, advisory or a factor from 1 to 1000", text)
	}
	return ruleSetting{Factor: factor}, nil
}

// readTests also refuses two tests that would give a case the same id. Tests
// may share a name if their sizes differ, to give each size its own limits.
func (s *Suite) readTests(n node) error {
	owners := make(map[string]*Test)
	_, err := listOf(func(n node) (struct{}, error) {
		n.key = "a test"
		return struct{}{}, n.eachCombination(func(n node) error {
			t, err := readTest(n)
			if err == nil {
				s.Tests = append(s.Tests, t)
				err = claimIDs(n, t, owners)
			}
			return err
		})
	})(n)
	return err
}

func claimIDs(n node, t *Test, owners map[string]*Test) error {
	ids := t.IDs()
	if first := owners[t.Name]; first != nil && (len(first.Sizes) == 0 || len(t.Sizes) == 0) {
		ids = []string{t.Name}
	}
	for _, id := range ids {
		switch first := owners[id]; {
		case first != nil && first.Where == t.Where && n.matrix != nil:
			return n.errorf("duplicate name: the matrix gives %q twice; put {%s} in name:",
				id, strings.Join(slices.Sorted(maps.Keys(n.matrix)), "} and {"))
		case first != nil:
			return n.errorf("duplicate name: %q is also in the test at %s; rename one", id, first.Where)
		}
	}
	for _, id := range append(ids, t.Name) {
		owners[id] = t
	}
	if len(owners) > maxCases {
		return n.errorf("more than the limit of %d tests and sizes; split the suite", maxCases)
	}
	return nil
}
