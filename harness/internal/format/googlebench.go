package format

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	googleHeader    = lazy.Compile(`^Benchmark\s+Time\s+CPU\s+Iterations(.*)`)
	googleRow       = lazy.Compile(`^(\S.*?)\s+([\d.e+]+) ([num]?s)\s+([\d.e+]+) ([num]?s)\s+\d+(.*)`)
	googleRowStart  = lazy.Compile(`\s[\d.e+]+ [num]?s(?:\s|$)`)
	googleGivenUp   = lazy.Compile(`^(\S.*?)\s+(ERROR OCCURRED|SKIPPED): (.*)`)
	googleAggregate = lazy.Compile(`^(.*)_(mean|median|stddev|cv|min|max)$`)
	googleCache     = lazy.Compile(`^L([2-4]) Unified (\d+) ?K`)
	googleCounter   = lazy.Compile(`^(?:(\S+)=)?(-?(?:nan|inf|[\d.]+(?:e[-+]\d+)?))([kKMGTPmunp]?)(i?)(B?/s|s)?$`)
)

func googleStage(text string) stage {
	switch {
	case strings.HasPrefix(strings.TrimLeft(text, "{ "), `"context":`) && (strings.HasSuffix(text, "{") || strings.Contains(text, `"benchmarks"`)):
		return report
	case strings.HasPrefix(text, "Run on (") && strings.Contains(text, " CPU"):
		return banner
	case strings.HasPrefix(text, "Benchmark ") && googleHeader().MatchString(text),
		strings.HasPrefix(strings.TrimLeft(text, "{ "), `"benchmarks":`):
		return anywhere
	}
	return unknown
}

func isGoogleJSON(object string) bool {
	return hasKeys("benchmarks", "real_time")(object) || hasKeys("context", "num_cpus")(object)
}

// A googleResult is one repetition of a benchmark, or a statistic of several.
type googleResult struct {
	name, statistic string
	figures         []figure          // in base units where they are not standard
	units           map[string]string // of the counters that are known to be a rate or a time
	status          record.Status
	reason          string
}

func isGoogleReport(r run) bool { return strings.Contains(r.first.text, `":`) }

func readGoogle(d *document, runs []run) error {
	return eachRun(readGoogleRun)(d, d.pairGoogleBanners(runs))
}

func readGoogleRun(d *document, r run) error {
	if isGoogleReport(r) {
		return readGoogleJSON(d, r)
	}
	var results []googleResult
	var caches []googleCacheSize
	var summarised string    // statistics begin with the mean, which tells them from a benchmark named BM_max
	var counters []string    // the headings of --benchmark_counters_tabular
	timeEnd := math.MaxInt32 // the column in which the heading Time ends
	for _, l := range r.lines {
		if m := googleHeader().FindStringSubmatch(l.text); m != nil {
			counters, timeEnd = strings.Fields(strings.TrimSuffix(m[1], "UserCounters...")), strings.Index(l.text, "Time")+len("Time")
		} else if m := googleCache().FindStringSubmatch(l.text); m != nil {
			level, _ := number(m[1])
			size, _ := number(m[2])
			caches = append(caches, googleCacheSize{level, 1024 * size})
		} else if m := googleGivenUp().FindStringSubmatch(l.text); m != nil {
			status := map[string]record.Status{"SKIPPED": record.Skipped, "ERROR OCCURRED": record.Invalid}[m[2]]
			results = append(results, googleResult{name: m[1], status: status, reason: strings.Trim(m[3], "'")})
		} else if m := googleRow().FindStringSubmatch(l.text); m != nil {
			fields := strings.Fields(m[6])
			if n := len(fields) - 1; l.open && n >= 0 && !strings.HasSuffix(fields[n], "/s") {
				d.warn("line %d has no end, so its last counter was left out", l.number)
				fields = fields[:n]
			}
			result := googleResult{name: d.googleName(l, m[1], timeEnd), figures: []figure{googleTime(record.Latency, m[2], m[3]), googleTime("latency_cpu", m[4], m[5])}}
			if !result.readCounters(fields, counters) {
				d.warn("the counters of %s were left out, since their headings cannot be told apart; use --benchmark_format=json", result.name)
			}
			if m := googleAggregate().FindStringSubmatch(result.name); m != nil && (m[2] == "mean" || m[1] == summarised) {
				result.name, result.statistic, summarised = m[1], m[2], m[1]
			}
			results = append(results, result)
		} else if err := d.notGoogleRow(l, timeEnd != math.MaxInt32); err != nil {
			return err
		}
	}
	return cmp.Or(d.addGoogle(d.googleProgram(r), googleCPU(caches), results), d.needResult(r))
}

// notGoogleRow looks at a line that is no whole row.
func (d *document) notGoogleRow(l line, inTable bool) error {
	switch begun := googleRowStart().MatchString(l.text); {
	case begun && l.open:
		return d.cutOff(l)
	case begun && inTable:
		d.dropped(l)
	case strings.HasPrefix(l.text, "name,iterations,real_time"):
		return d.badInput(l, "Google Benchmark's CSV is not read; use --benchmark_format=json")
	}
	return nil
}

// googleName gives a row's name. Google Benchmark puts each time under its heading, so
// a row that is further right has other text before it.
func (d *document) googleName(l line, name string, timeEnd int) string {
	shift := strings.Index(l.text[len(name):], "s") + len(name) + 1 - timeEnd
	switch {
	case shift <= 0 || shift >= len(name) || strings.HasPrefix(name, "BM_"):
	case strings.HasPrefix(name[shift:], "BM_"):
		return name[shift:]
	default:
		d.warn("line %d does not line up with its header, so its name may begin with other text: %s", l.number, quote(name))
	}
	return name
}

func googleTime(metric, text, unit string) figure {
	_, scale := record.BaseUnit(unit)
	return figure{metric, text, scale}
}

// readCounters gives false if there are more headings than figures, as with a name of two words.
func (g *googleResult) readCounters(fields, headings []string) bool {
	if len(headings) > 0 && (len(fields) < len(headings) || !googleCounter().MatchString(fields[len(headings)-1])) {
		return false
	}
	words := "" // those of a name, or else the label
	for i, field := range fields {
		m := googleCounter().FindStringSubmatch(field)
		if m != nil && m[1] == "" && i < len(headings) {
			m[1] = headings[i]
		}
		if m != nil && m[1] == "" && m[5] == "B/s" {
			m[1] = "bytes_per_second"
		}
		if m == nil || m[1] == "" {
			if words += field + " "; strings.Contains(field, "=") || len(headings) > 0 {
				words = ""
			}
			continue
		}
		m[1], words = words+m[1], ""
		// Before version 1.8, bytes went in powers of 1024 with no "i".
		step := 1000.0
		if m[4] != "" || m[1] == "bytes_per_second" {
			step = 1024
		}
		v, _ := number(m[2])
		if m[3] != "" {
			v *= math.Pow(step, float64(strings.Index("pnum kMGTP", strings.Replace(m[3], "K", "k", 1))-4))
		}
		g.addCounter(m[1], v, strings.TrimPrefix(m[5], "B"))
	}
	return true
}

func (g *googleResult) addCounter(name string, v float64, unit string) {
	// A counter has no unit, so it must not pass for a metric that has one.
	if _, standard := record.Known(name); standard {
		name = "counter_" + name
	}
	name = cmp.Or(map[string]string{"bytes_per_second": record.Bandwidth, "items_per_second": record.Rate}[name], name)
	if g.figures = append(g.figures, unrounded(name, v, 1)); g.units == nil {
		g.units = map[string]string{}
	}
	g.units[name] = unit
}

// googleMetric gives the metric of a counter, whose figure was printed with a unit or none.
func (d *document) googleMetric(name, printed string) record.Metric {
	unit := record.Count
	if printed == "/s" || strings.HasSuffix(name, "_per_second") {
		unit = record.PerSecond
	}
	if printed == "s" {
		return record.NewMetric(name, unit, record.Lower)
	}
	return record.NewMetric(name, unit, d.direction(name+printed))
}

// addGoogle records each repetition. The median stands in for them only where
// they were not printed.
func (d *document) addGoogle(program, cpu string, results []googleResult) error {
	repeated := map[string]bool{}
	for _, g := range results {
		repeated[g.name] = repeated[g.name] || g.statistic == ""
	}
	for _, g := range results {
		s := subject{test: "googlebench", row: g.name, cpu: cpu, variant: variant("").with("program", program)}
		switch {
		case g.status != record.Measured:
			d.flag(s, record.Latency, g.status, quote(g.reason))
		case g.statistic == "" || g.statistic == "median" && !repeated[g.name]:
			for _, f := range g.figures {
				if _, standard := record.Known(f.metric); standard {
					d.add(s, record.Latency, []figure{f})
				} else {
					d.addFigure(s, d.googleMetric(f.metric, g.units[f.metric]), f, false)
				}
			}
		}
		if err := d.countRow(); err != nil {
			return err
		}
	}
	return nil
}

type googleReport struct {
	Context struct {
		Executable string
		Caches     []googleCacheSize
	}
	Benchmarks []json.RawMessage
}

// googleBookkeeping lists the numbers of a result that are not counters.
var googleBookkeeping = []string{
	"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations", "real_time", "cpu_time",
}

func readGoogleJSON(d *document, r run) error {
	const what = "Google Benchmark's JSON"
	return eachJSON(d, r, what, func(l line, report googleReport) error {
		var results []googleResult
		for _, raw := range report.Benchmarks {
			var all map[string]json.RawMessage
			var b struct {
				Name    string
				RunName string  `json:"run_name"`
				Kind    string  `json:"aggregate_name"`
				Real    float64 `json:"real_time"`
				CPU     float64 `json:"cpu_time"`
				Unit    string  `json:"time_unit"`
				Error   string  `json:"error_message"`
				Failed  bool    `json:"error_occurred"`
				Skip    string  `json:"skip_message"`
				Skipped bool
			}
			if err := cmp.Or(d.decode(l, string(raw), what, &b), d.decode(l, string(raw), what, &all)); err != nil {
				return err
			}
			_, scale := record.BaseUnit(cmp.Or(b.Unit, "ns"))
			g := googleResult{name: cmp.Or(b.RunName, b.Name), statistic: b.Kind, reason: b.Error + b.Skip}
			g.figures = []figure{unrounded(record.Latency, b.Real, scale), unrounded("latency_cpu", b.CPU, scale)}
			if b.Failed {
				g.status = record.Invalid
			} else if b.Skipped {
				g.status = record.Skipped
			}
			for _, key := range slices.Sorted(maps.Keys(all)) {
				if v, ok := number(string(all[key])); ok && !slices.Contains(googleBookkeeping, key) {
					g.addCounter(key, v, "")
				}
			}
			results = append(results, g)
		}
		return d.addGoogle(strings.TrimPrefix(path.Base(report.Context.Executable), "."), googleCPU(report.Context.Caches), results)
	})
}
