package format

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// perftestPair matches a key and its value. The file of --out_json is not always
// JSON: old versions quote no keys, and new ones still leave stray commas.
var perftestPair = lazy.Compile(`"?([\w.]+)"?\s*: *"?([^\s",{}]+)`)

var perftestKeys = []struct {
	key, metric string
	scale       float64 // 0 for a bandwidth, whose unit the file does not give
}{
	{"BW_peak", "bandwidth_peak", 0}, {"BW_average", record.Bandwidth, 0}, {"bw_avg", record.Bandwidth, 0},
	{"MsgRate", record.Rate, 1e6}, {"msgRate_avg", record.Rate, 1e6}, {"tps_average", record.Rate, 1},
	{"t_min", "latency_min", 1e-6}, {"t_max", "latency_max", 1e-6}, {"t_typical", record.Latency, 1e-6},
	{"t_avg", "latency_avg", 1e-6}, {"avg_lat", "latency_avg", 1e-6}, {"t_stdev", "latency_stdev", 1e-6},
	{"percentile_99", "latency_p99", 1e-6}, {"percentile_99.9", "latency_p99.9", 1e-6},
}

const gigabit = 1e9 / 8

func (d *document) readPerftestJSON(r run) error {
	values, depth := map[string]string{}, 1
	if strings.HasPrefix(r.first.text, "{") {
		depth = 0
	}
	for _, l := range r.lines[slices.Index(r.lines, r.first):] {
		for _, m := range perftestPair().FindAllStringSubmatch(l.text, -1) {
			values[m[1]] = m[2]
		}
		if depth += nesting(l.text); depth <= 0 {
			break
		}
	}
	if depth > 0 {
		return d.runError(r.first, "the run was cut off in perftest's JSON")
	}
	flags := d.command(r)
	s := subject{test: cmp.Or(perftestName(values["test"]), "perftest"), instance: values["Device"], size: flags.perftestSize()}
	if size, ok := wholeSize(values["MsgSize"]); ok {
		s.size = size
	}
	s.variant = s.variant.with("qps", values["Number_of_qps"]).with("connection", values["Connection_type"]).with("list", values["Post_List"])
	if values["cuda_device"] != "" {
		s.variant = s.variant.with("memory", "CUDA")
	}
	s.variant = s.variant.with("mtu", values["Mtu"])
	var figures []figure
	for _, k := range perftestKeys {
		text, ok := values[k.key]
		if !ok {
			continue
		}
		if k.scale == 0 {
			if k.scale = cmp.Or(perftestUnit(values), flags.perftestUnit()); k.scale == 0 {
				return d.badInput(r.first, "perftest's JSON does not say whether this is MiB/s or Gb/s; give the command that wrote it, with --command")
			}
		}
		if k.metric == "latency_avg" && values["t_typical"] == "" {
			k.metric = record.Latency
		}
		figures = append(figures, figure{k.metric, text, k.scale})
	}
	d.add(s, firstMetric(figures, record.Latency, record.Bandwidth, record.Rate), figures)
	return d.needResult(r)
}

// perftestUnit works out a bandwidth's unit from the message rate, or gives 0.
// The two units are 119 times apart, so the rate's rounding cannot mislead.
func perftestUnit(values map[string]string) float64 {
	size, _ := number(values["MsgSize"])
	rate, _ := number(values["MsgRate"])
	printed, _ := number(values["BW_average"])
	for _, unit := range []float64{gigabit, float64(binaryMB)} {
		if math.Abs(math.Log(size*rate*1e6/printed/unit)) < math.Log(4) {
			return unit
		}
	}
	return 0
}

func (c command) isPerftest() bool {
	name, _ := c.program()
	return strings.HasPrefix(name, "ib_")
}

// perftestUnit gives the unit of the command's bandwidths, or 0.
func (c command) perftestUnit() float64 {
	switch {
	case !c.isPerftest():
		return 0
	case slices.Contains(c, "--report_gbits"):
		return gigabit
	}
	return float64(binaryMB)
}

func (c command) perftestSweeps() bool {
	return slices.Contains(c.own(), "-a") || slices.Contains(c.own(), "--all")
}

// perftestSize gives the size of the command's first row.
func (c command) perftestSize() record.Size {
	name, _ := c.program()
	text := c.own().value("-s", "--size")
	switch {
	case !c.isPerftest():
		return record.Size{}
	case strings.Contains(name, "atomic"):
		return record.Bytes(8)
	case c.perftestSweeps() || text == "" && strings.HasSuffix(name, "_lat"):
		return record.Bytes(perftestFirstSize)
	case text == "":
		return record.Bytes(64 << 10)
	}
	size, _ := record.ParseSize(strings.NewReplacer("K", "KiB", "M", "MiB").Replace(text))
	return size
}

// readPerftestFigures reads what --output= prints: one number for each row, with
// six decimals. Only the command says what they are.
func (d *document) readPerftestFigures() error {
	c := splitCommand(d.opt.Command...)
	size := c.perftestSize()
	d.begin(line{})
	for _, l := range d.lines {
		if echo := echoed(l.text); echo != nil {
			c, size = echo, echo.perftestSize()
			d.begin(l)
		}
		if !isNumber(l.text) || !c.isPerftest() {
			continue
		}
		f, known := map[string]figure{
			"bandwidth":    {record.Bandwidth, l.text, c.perftestUnit()},
			"message_rate": {record.Rate, l.text, 1e6},
			"latency":      {record.Latency, l.text, 1e-6},
		}[c.own().value("--output")]
		switch {
		case !known || !l.open && decimals(l.text) == 0 && !strings.ContainsAny(l.text, "nN"):
			continue
		case l.open && decimals(l.text) < 6:
			return d.cutOff(l)
		}
		s := subject{instance: c.own().value("-d", "--ib-dev"), size: size}
		if s.test, _ = c.program(); slices.Contains(c.own(), "-b") || slices.Contains(c, "--bidirectional") {
			s.test += "_bidirectional"
		}
		s.variant = s.variant.with("qps", c.own().value("-q", "--qp")).with("connection", c.own().value("-c", "--connection"))
		d.add(s, f.metric, []figure{f})
		if c.perftestSweeps() && size.Int64() < perftestLastSize {
			size = record.Bytes(2 * size.Int64())
		}
		if err := d.countRow(); err != nil {
			return err
		}
	}
	return nil
}
