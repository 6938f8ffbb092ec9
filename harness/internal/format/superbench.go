package format

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// A superbenchRule gives the meaning of some keys, since the file has no units.
// Its pattern is matched with BENCHMARK/METRIC, and row is expanded from it. The
// groups named size and part go into the record's size and instance.
type superbenchRule struct {
	pattern lazy.Regexp
	row     string
	metric  string
	scale   float64
}

func rule(pattern, row, metric string, scale float64) superbenchRule {
	return superbenchRule{lazy.Compile("^" + pattern + "$"), row, metric, scale}
}

var superbenchRules = []superbenchRule{
	rule(`[nr]ccl-bw/(.+)_(?P<size>\d+)_time`, "$1", record.Latency, 1e-6),
	rule(`[nr]ccl-bw/(.+)_(?P<size>\d+)_algbw`, "$1", record.Bandwidth, 1e9),
	rule(`[nr]ccl-bw/(.+)_(?P<size>\d+)_busbw`, "$1", "bandwidth_bus", 1e9),
	// ib-loopback's name and unit changed together twice: perftest's MiB/s, then
	// that divided by 1000, then GB/s.
	rule(`ib-loopback/IB_([a-z]+)_(?P<size>\d+)_Avg_(?P<part>\d+)`, "ib_${1}_bw", record.Bandwidth, 1<<20),
	rule(`ib-loopback/ib_([a-z]+)_(?P<size>\d+)_ib(?P<part>\d+)_bw`, "ib_${1}_bw", record.Bandwidth, 1000<<20),
	rule(`ib-loopback/(ib_[a-z]+_bw)_(?P<size>\d+)`, "$1", record.Bandwidth, 1e9),
	rule(`ib-traffic/(ib_[a-z]+_bw)(?:_(?P<size>\d+)(_[a-z-]+))?_(?P<part>\d+_\d+)`, "$1$3", record.Bandwidth, 1e9),
	rule(`ib-traffic/(ib_[a-z]+_lat)(?:_(?P<size>\d+)(_[a-z-]+))?_(?P<part>\d+_\d+)`, "$1$3", record.Latency, 1e-6),
	rule(`gpcnet-network(?:-load)?-test/(.*_(?:lat|time)_(?:avg|min|max|\d+%?))`, "$1", record.Latency, 1e-6),
	rule(`gpcnet-network-test/(.*_bw_.*)`, "$1", record.Bandwidth, 1<<20),
	rule(`tcp-connectivity/(.*_time_(?:avg|min|max))`, "$1", record.Latency, 1e-3),
	rule(`(?:mem-bw|gpu-copy-bw|gpu-sm-copy-bw)/(.*(?i:_bw)|[dh]to[dh])`, "$1", record.Bandwidth, 1e9),
	rule(`cpu-memory-bw-latency/(.*_bw)`, "$1", record.Bandwidth, 1e6),
	rule(`cpu-memory-bw-latency/(.*_lat)`, "$1", record.Latency, 1e-9),
	rule(`kernel-launch/(.*_(?:time|overhead))`, "$1", record.Latency, 1e-3),
	rule(`(?:pytorch-)?(?:matmul|sharding-matmul|computation-communication-overlap|dist-inference)/(.*)`, "$1", record.Latency, 1e-3),
	rule(`gemm-flops/(.*)`, "$1", record.Rate, 1e9),
	rule(`[^/]+/((?:pytorch|megatron)-[^/]+/.*step_?time.*)`, "$1", record.Latency, 1e-3),
	rule(`[^/]+/((?:pytorch|megatron)-[^/]+/.*throughput.*)`, "$1", record.Rate, 1),
}

func superbenchStage(text string) stage {
	if strings.HasPrefix(text, "{") && strings.Contains(text, `"node"`) && strings.Contains(text, "/") && !strings.Contains(text, `"metric"`) {
		return alone
	}
	return unknown
}

var superbenchFigure = lazy.Compile(`[{,]\s*"[^"/]+/[^"]+"\s*:`)

// isSuperbenchSummary knows one by its keys, which are all at the top.
func isSuperbenchSummary(object string) bool {
	return strings.Count(object, "{") == 1 && hasKeys("node")(object) && superbenchFigure().MatchString(object)
}

// A superbenchKey is BENCHMARK[:LABEL]/METRIC[:RANK].
type superbenchKey struct{ benchmark, metric, rank string }

// superbenchGroup matches the name that an NCCL figure has when the hosts are
// tested in groups, as in allreduce_0_1:8_time. The group is kept as the rank.
var superbenchGroup = lazy.Compile(`^(.+)_(\d+_\d+):(\d+_[a-z]+)`)

func splitSuperbenchKey(key string) superbenchKey {
	benchmark, rest, _ := strings.Cut(key, "/")
	if strings.Contains(benchmark, "ccl-bw") {
		rest = superbenchGroup().ReplaceAllString(rest, "${1}_$3:$2")
	}
	metric, rank, _ := strings.Cut(rest, ":")
	return superbenchKey{benchmark, metric, rank}
}

// A superbenchNode gathers one line's figures into rows.
type superbenchNode struct {
	name    string
	order   []subject
	figures map[subject][]figure
	origin  map[subject]superbenchKey
}

func readSuperbench(d *document, runs []run) error {
	d.begin(runs[0].first)
	unknown := map[string]bool{}
	for _, r := range runs {
		l := r.first
		var values map[string]json.RawMessage
		if err := d.decode(l, l.text, "a SuperBench summary", &values); err != nil {
			return err
		}
		node := superbenchNode{figures: map[subject][]figure{}, origin: map[subject]superbenchKey{}}
		if err := json.Unmarshal(values["node"], &node.name); err != nil {
			return d.badInput(l, `not a SuperBench summary: it names no "node"`)
		}
		var failures []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			key, text := splitSuperbenchKey(name), string(values[name])
			if strings.HasSuffix(key.metric, "return_code") {
				if code, _ := number(text); code != 0 {
					failures = append(failures, name)
				}
			} else if peer, ok := strings.CutSuffix(key.metric, "_failed_count"); ok {
				if count, _ := number(text); count > 0 {
					good, _ := number(string(values[strings.Replace(name, "_failed_", "_successed_", 1)]))
					d.warn("on %s, %g of %g connections to %s failed", node.name, count, count+good, peer)
				}
			} else if key.metric != "" && !strings.Contains(key.metric, "_success") && !node.collect(key, text) {
				unknown[key.benchmark] = true
			}
		}
		first := len(d.out.Records)
		node.addTo(d)
		for _, name := range failures {
			node.fail(d, first, splitSuperbenchKey(name), name+" is "+string(values[name]))
		}
	}
	if len(unknown) > 0 {
		d.warn("left out metrics of unknown unit from %s", strings.Join(slices.Sorted(maps.Keys(unknown)), ", "))
	}
	return nil
}

func (n *superbenchNode) instance(parts ...string) string {
	return strings.Join(slices.DeleteFunc(append([]string{n.name}, parts...), func(s string) bool { return s == "" }), ":")
}

// collect reports whether a rule knows the key.
func (n *superbenchNode) collect(key superbenchKey, text string) bool {
	kind, _, _ := strings.Cut(key.benchmark, ":")
	name := kind + "/" + key.metric
	for _, r := range superbenchRules {
		match := r.pattern().FindStringSubmatchIndex(name)
		if match == nil {
			continue
		}
		expand := func(template string) string { return string(r.pattern().ExpandString(nil, template, name, match)) }
		s := subject{test: "superbench", row: key.benchmark + "/" + expand(r.row), instance: n.instance(expand("$part"), key.rank)}
		s.size, _ = wholeSize(expand("$size"))
		if n.figures[s] == nil {
			n.order, n.origin[s] = append(n.order, s), key
		}
		// A benchmark that ran several times has a list of values.
		for value := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
			f := figure{r.metric, strings.Trim(value, `" `), r.scale}
			if v, ok := number(f.text); ok {
				f = unrounded(r.metric, v, r.scale)
			}
			n.figures[s] = append(n.figures[s], f)
		}
		return true
	}
	return false
}

func (n *superbenchNode) addTo(d *document) {
	for _, s := range n.order {
		figures := n.figures[s]
		primary := firstMetric(figures, record.Latency, record.Bandwidth, record.Rate, figures[0].metric)
		if s.size.Int64() >= ncclBandwidthFrom {
			primary = firstMetric(figures, record.Bandwidth, primary)
		}
		d.add(s, primary, figures)
	}
}

// fail makes invalid what a benchmark reported, from the first-th record on, on
// the rank whose return code was not zero.
func (n *superbenchNode) fail(d *document, first int, code superbenchKey, cause string) {
	reason, marked := "the benchmark failed: "+cause, false
	scope := strings.TrimSuffix(code.metric, "return_code")
	for i := first; i < len(d.out.Records); i++ {
		r := &d.out.Records[i]
		key := n.origin[subjectOf(*r)]
		sameRank := code.rank == "" || key.rank == "" || key.rank == code.rank
		if key.benchmark == code.benchmark && strings.HasPrefix(key.metric, scope) && sameRank {
			r.Status, r.Reason, marked = record.Invalid, reason, true
		}
	}
	if !marked {
		row := strings.TrimSuffix(code.benchmark+"/"+scope, "/")
		d.flag(subject{test: "superbench", row: row, instance: n.instance(code.rank)}, record.Faults, record.Invalid, reason)
	}
	d.warn("on %s, %s", n.name, reason)
}
