package suite

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The limits on extract:. Every pattern is tried on all of an output.
const (
	maxExtracts = 100
	maxPattern  = 4096
	// patternCost is what a compiled pattern counts for in the expanded suite.
	patternCost = 2048
)

func (t *Test) readExtract(n node) (err error) {
	if len(n.Content) > maxExtracts {
		return n.errorf("extract: has more than the limit of %d patterns; print records instead", maxExtracts)
	}
	_, err = listOf(func(n node) (format.Extract, error) {
		e, err := n.extract()
		if _, twice := t.extracted(e.Metric.Name); err == nil && twice {
			err = n.errorf("extract: has the metric %q twice; rename one", e.Metric.Name)
		}
		t.Extract = append(t.Extract, e)
		return e, err
	})(n)
	return err
}

func (n node) extract() (e format.Extract, err error) {
	var name, unit string
	var better record.Better
	err = n.fields(fields{
		"metric":  into(&name, node.text),
		"pattern": into(&e.Pattern, node.pattern),
		"unit":    into(&unit, node.text),
		"better":  into(&better, node.better),
	})
	base, scale := record.BaseUnit(unit)
	standard, named := record.Known(strings.ToLower(name))
	// A name such as rate_limited may count something else.
	named = named && standard.Standard() && (base == standard.Unit || better == "" || !strings.Contains(name, "_"))
	switch {
	case err != nil:
	case name == "" || e.Pattern == nil:
		err = n.errorf("an entry of extract: needs metric: and pattern:")
	case !named && better == "":
		err = n.errorf("say which way %s improves: add better: lower or better: higher", name)
	case !named:
		e.Metric, e.Scale = record.NewMetric(name, base, better), scale
	case unit == "":
		err = n.errorf("%s needs unit:, the unit that the output prints it in, such as us, MiB/s or 1/s", name)
	case base != standard.Unit:
		err = n.errorf("%s cannot be in %s; give a unit that converts to %s, or another name", name, unit, standard.Unit)
	case cmp.Or(better, standard.Better) != standard.Better:
		err = n.errorf("%s is better when %s; remove better:, or give the metric another name", name, standard.Better)
	default:
		e.Metric, e.Scale = standard, scale
	}
	return e, err
}

func (n node) pattern() (*regexp.Regexp, error) {
	text, err := n.raw()
	if err = cmp.Or(err, n.countBytes(patternCost)); err != nil {
		return nil, err
	}
	if len(text) > maxPattern {
		return nil, n.errorf("the pattern is longer than the limit of %d bytes; shorten it", maxPattern)
	}
	// It is compiled as written first, so that an error quotes the user's text.
	re, err := regexp.Compile(text)
	switch {
	case err != nil:
		return nil, n.errorf("pattern: %v; it takes the syntax of Go's regexp package", err)
	case re.NumSubexp() == 0:
		return nil, n.errorf("pattern: needs a group around the figure, as in 'took ([0-9.]+) ms'")
	}
	return regexp.Compile("(?m)" + text)
}

func (n node) better() (record.Better, error) {
	word, err := n.word()
	if better := record.Better(word); err != nil || better == record.Lower || better == record.Higher {
		return better, err
	}
	return "", n.errorf("better: is lower or higher, not %q", word)
}

// extracted finds a metric that the test's extract: defines.
func (t *Test) extracted(name string) (record.Metric, bool) {
	i := slices.IndexFunc(t.Extract, func(e format.Extract) bool { return strings.EqualFold(e.Metric.Name, name) })
	if i < 0 {
		return record.Metric{}, false
	}
	return t.Extract[i].Metric, true
}

// metric reads a metric's name. An output may bring any, whose unit is then
// unknown here, so only a name that cannot be right is refused.
func (t *Test) metric(n node) (record.Metric, error) {
	name, err := n.text()
	if m, ok := t.extracted(name); ok || err != nil {
		return m, err
	}
	lower := strings.ToLower(name)
	known := []string{record.Latency, record.Bandwidth, record.Rate}
	if t.Engine != nil {
		known = append(known, catalog.Counts()...)
	}
	misspelt := slices.ContainsFunc(known, func(k string) bool { return levenshtein.ComputeDistance(lower[:min(len(lower), 64)], k) <= len(k)/3 })
	switch m, _ := record.Known(lower); {
	case t.Extract != nil:
		known = nil
		for _, e := range t.Extract {
			known = append(known, e.Metric.Name)
		}
	case m.Standard():
		return m, nil
	case t.Engine != nil && isCount(lower):
		return record.NewMetric(lower, record.Count, record.Lower), nil
	case !misspelt && lower != record.Faults:
		return record.Metric{Name: name}, nil
	}
	return record.Metric{}, n.errorf("unknown metric %q%s", name, suggest(lower, known))
}

// gatedMetric reads an entry of metric:, which is a name, or a name with its direction.
func (t *Test) gatedMetric(n node) (string, error) {
	if n.Kind != yaml.MappingNode {
		m, err := t.metric(n)
		return m.Name, err
	}
	var m record.Metric
	var better record.Better
	err := n.fields(fields{"name": into(&m, t.metric), "better": into(&better, node.better)})
	switch {
	case err != nil:
	case m.Name == "" || better == "":
		err = n.errorf("write a metric with its direction as {name: %s, better: higher}", cmp.Or(m.Name, "score"))
	case cmp.Or(m.Better, better) != better:
		err = n.errorf("%s is better when %s; give only its name", m.Name, m.Better)
	case cmp.Or(t.Better[strings.ToLower(m.Name)], better) != better:
		err = n.errorf("%s has two directions; keep one", m.Name)
	default:
		t.Better[strings.ToLower(m.Name)] = better
	}
	return m.Name, err
}

// LimitsOf gives the range of a metric, whatever case the output writes its name in.
func (t *Test) LimitsOf(metric string) result.Limits {
	for name, limits := range t.Limits {
		if strings.EqualFold(name, metric) {
			return limits
		}
	}
	return result.Limits{}
}

// Direct gives an output's metric the direction that the suite states. Where neither
// states one, a lone limit says which side is the bad one.
func (t *Test) Direct(m record.Metric) record.Metric {
	m.Better = cmp.Or(t.Better[strings.ToLower(m.Name)], m.Better)
	if l := t.LimitsOf(m.Name); m.Better == record.Unknown && (l.Min > 0) != (l.Max > 0 || l.Zero) {
		m.Better = record.Lower
		if l.Min > 0 {
			m.Better = record.Higher
		}
	}
	return m
}

func (t *Test) readLimits(n node) error {
	entries, err := n.entries(0)
	t.Limits = make(map[string]result.Limits)
	for _, e := range entries {
		m, err := t.metric(e.key)
		if err != nil {
			return err
		}
		if t.Limits[m.Name], err = e.value.limits(m); err != nil {
			return err
		}
	}
	return err
}

func (n node) limits(m record.Metric) (l result.Limits, err error) {
	l.Unit = m.Unit
	figure := func(text string) (v float64, err error) {
		if l.Unit == "" {
			v, l.Unit, err = record.CutValue(text)
		} else {
			v, err = record.ParseValue(text, l.Unit)
		}
		if err == nil && v < 0 {
			err = fmt.Errorf("%s must not be below 0", text)
		}
		return v, err
	}
	err = n.fields(fields{
		"min": into(&l.Min, func(n node) (float64, error) { return parsed(n, figure) }),
		"max": func(n node) (err error) {
			l.Max, err = parsed(n, figure)
			if l.Zero = l.Max == 0; err == nil && !m.Accepts(l.Max) {
				err = n.errorf("max: of a %s must be above 0", m.Name)
			}
			return err
		},
	})
	switch {
	case err != nil:
	case l.Min == 0 && l.Max == 0 && !l.Zero:
		err = n.errorf("%s sets no limit; give it max:, or min: above 0", n.key)
	case (l.Max > 0 || l.Zero) && l.Min > l.Max:
		err = n.errorf("%s has its min: above its max:; swap them", n.key)
	}
	return l, err
}
