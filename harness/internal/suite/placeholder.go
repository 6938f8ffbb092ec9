package suite

import (
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// The placeholders, which are written in braces.
const (
	Prefix     = "prefix"
	Port       = "port"
	Size       = "size"
	Device     = "device"
	GPU        = "gpu"
	ServerHost = "server_host"
	ServerCPU  = "server_cpu"
	ClientCPU  = "client_cpu"
)

var placeholders = []string{Prefix, Port, Size, Device, GPU, ServerHost, ServerCPU, ClientCPU}

// braces also matches a shell's ${name}, which is left alone, and {{name}},
// which stands for the text {name}.
var braces = lazy.Compile(`\$\{\w+\}|\{\{[A-Za-z_]+\}\}|\{[A-Za-z_]+\}`)

func substitute(text string, value func(name string) string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return braces().ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case match[0] == '$':
			return match
		case match[1] == '{':
			return match[1 : len(match)-1]
		}
		return value(strings.ToLower(match[1 : len(match)-1]))
	})
}

// Expand fills in the placeholders of each text. A value is never read for
// placeholders itself.
func Expand(texts []string, values map[string]string) []string {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = substitute(text, func(name string) string { return values[name] })
	}
	return expanded
}

// Mentions reports whether any of texts has the placeholder.
func Mentions(texts []string, placeholder string) (found bool) {
	for _, text := range texts {
		substitute(text, func(name string) string {
			found = found || name == placeholder
			return ""
		})
	}
	return found
}

// Uses reports whether the test has the placeholder anywhere.
func (t *Test) Uses(placeholder string) bool { return Mentions(t.templates(), placeholder) }

// templates lists the test's texts that may hold placeholders.
func (t *Test) templates() []string {
	texts := slices.Concat(t.Command, t.Server, t.Env)
	if t.Engine != nil {
		texts = append(texts, t.Engine.Args...)
	}
	return texts
}

// template reads text that may hold placeholders.
func (n node) template() (string, error) {
	text, err := n.raw()
	substitute(text, func(name string) string {
		if err == nil && !slices.Contains(placeholders, name) {
			err = n.errorf("unknown placeholder {%s}%s (for the text itself, write {{%s}})", name, suggest(name, slices.Concat(placeholders, slices.Sorted(maps.Keys(n.matrix)))), name)
		}
		return ""
	})
	return text, err
}
