package suite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const maxName = 1024

func readTest(n node) (*Test, error) {
	n.key = "a test"
	t := &Test{Where: n.where(), Timeout: defaultTimeout}
	err := n.fields(fields{
		"name":      into(&t.Name, node.name),
		"engine":    t.readEngine,
		"command":   into(&t.Command, node.arguments),
		"server":    into(&t.Server, node.arguments),
		"format":    into(&t.Format, node.format),
		"env":       t.readEnv,
		"sizes":     t.readSizes,
		"device":    into(&t.Devices, listOf(node.text)),
		"hosts":     into(&t.Hosts, listOf(node.text)),
		"launcher":  into(&t.Launcher, node.arguments),
		"timeout":   into(&t.Timeout, node.duration),
		"metric":    into(&t.Metrics, listOf(node.metric)),
		"threshold": into(&t.Threshold, node.threshold),
		"limits":    t.readLimits,
	})
	if err != nil {
		return nil, err
	}
	if len(t.Devices) == 1 && strings.EqualFold(t.Devices[0], AllDevices) {
		t.Devices[0] = AllDevices
	}
	if fault := t.fault(); fault != "" {
		return nil, n.errorf("%s", fault)
	}
	return t, nil
}

// fault finds keys that do not go together.
func (t *Test) fault() string {
	allToAll := t.Engine != nil && t.Engine.Test == AllToAll
	switch {
	case t.Name == "":
		return "a test needs a name:"
	case t.Engine != nil && t.Command != nil:
		return "a test has engine: or command:, not both"
	case t.Server != nil && t.Command == nil:
		return "server: needs a command: as its client"
	case t.Engine != nil && t.Format != "":
		return "format: is for a command:; remove it from this engine: test"
	case t.Engine != nil && t.Engine.Device != "" && t.Devices != nil:
		return "device: stands both inside engine: and beside it; keep one"
	case t.Launcher != nil && t.Hosts == nil:
		return "launcher: needs hosts:"
	case t.Hosts != nil && len(t.Hosts) != 2 && (!allToAll || len(t.Hosts) < 2):
		return "hosts: takes two names, the server's and the client's; 'wiregauge fabric run' checks more"
	case allToAll && t.Engine.Ranks > 0 && t.Engine.Ranks < len(t.Hosts):
		return "ranks: is fewer than hosts:, and each host runs a rank"
	case t.Uses(Size) && t.Sizes == nil:
		return "{size} needs sizes:"
	case t.Uses(Device) && t.Devices == nil:
		return "{device} needs device:"
	}
	return ""
}

// IDs gives the ids of the test's cases, as far as the suite shows them: an
// output may add rows and sizes.
func (t *Test) IDs() []string {
	if len(t.Sizes) == 0 {
		return []string{t.Name}
	}
	ids := make([]string, len(t.Sizes))
	for i, size := range t.Sizes {
		ids[i] = record.CaseID(t.Name, "", size)
	}
	return ids
}

// name takes any text: the reports escape it.
func (n node) name() (string, error) {
	if _, err := n.raw(); err != nil && n.Value == "" {
		return "", err
	}
	if len(n.Value) > maxName {
		return "", n.errorf("the name is longer than the limit of %d bytes; shorten it", maxName)
	}
	return strings.TrimSpace(n.Value), nil
}

func (n node) format() (string, error) {
	name, err := n.word()
	if err == nil && !slices.Contains(format.Names(), name) {
		err = n.errorf("unknown format %q%s", name, suggest(name, format.Names()))
	}
	return name, err
}

func (n node) metric() (string, error) {
	name, err := n.word()
	if unit := record.UnitOf(name); err == nil && (unit == "" || unit == record.Count) {
		err = n.errorf("unknown metric %q%s", name, suggest(name, []string{record.Latency, record.Bandwidth, record.Rate}))
	}
	return name, err
}

func (t *Test) readSizes(n node) (err error) {
	if t.Sizes != nil {
		return n.errorf("sizes: stands both inside engine: and beside it; keep one")
	}
	seen := make(map[record.Size]bool)
	t.Sizes, err = listOf(func(n node) (record.Size, error) {
		size, err := parsed(n, record.ParseSize)
		if err == nil && seen[size] {
			err = n.errorf("sizes: has %v twice; keep one", size)
		}
		seen[size] = true
		return size, err
	})(n)
	return err
}

var variableName = regexp.MustCompile(`^[^=\s\x00]+$`)

func (t *Test) readEnv(n node) error {
	entries, err := n.entries(0)
	for _, e := range entries {
		if !variableName.MatchString(e.key.Value) {
			return e.key.errorf("%q is not a variable's name; write env: {NAME: value}", e.key.Value)
		}
		value, err := e.value.template()
		if err != nil {
			return err
		}
		t.Env = append(t.Env, e.key.Value+"="+value)
	}
	slices.Sort(t.Env)
	return err
}

func (t *Test) readLimits(n node) error {
	entries, err := n.entries(0)
	t.Limits = make(map[string]result.Limits)
	for _, e := range entries {
		metric, err := e.key.metric()
		if err != nil {
			return err
		}
		if t.Limits[metric], err = e.value.limits(record.UnitOf(metric)); err != nil {
			return err
		}
	}
	return err
}

func (n node) limits(unit string) (l result.Limits, err error) {
	bound := func(n node) (float64, error) {
		return parsed(n, func(text string) (float64, error) {
			v, err := record.ParseValue(text, unit)
			if err == nil && (v < 0 || v == 0 && n.key == "max:") {
				err = fmt.Errorf("%s must be above 0", text)
			}
			return v, err
		})
	}
	switch err := n.fields(fields{"min": into(&l.Min, bound), "max": into(&l.Max, bound)}); {
	case err != nil:
		return l, err
	case l == result.Limits{}:
		return l, n.errorf("%s sets no limit; give it min: or max:, above 0", n.key)
	case l.Max > 0 && l.Min > l.Max:
		return l, n.errorf("%s has its min: above its max:; swap them", n.key)
	}
	return l, nil
}
