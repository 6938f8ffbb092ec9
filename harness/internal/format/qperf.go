package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	qperfTitle = lazy.Compile(`^((?:tcp|udp|sdp|sctp|rds|rc|uc|ud|xrc)_(?:\w+_)?(?:bw|lat|mr)):$`)
	qperfValue = lazy.Compile(`(\w+)\s+=\s+([\d,.]+) ?(\S*)(?: \(([\d,]+)\))?$`)
)

// What counts is what arrived, so recv_bw is the bandwidth of a lossy transport.
var qperfMetrics = map[string]string{
	"bw": record.Bandwidth, "recv_bw": record.Bandwidth, "send_bw": "bandwidth_sent", "latency": record.Latency, "msg_rate": record.Rate,
}

var qperfPrimaries = map[string]string{"bw": record.Bandwidth, "lat": record.Latency, "mr": record.Rate}

func qperfStage(text string) stage {
	if strings.HasSuffix(text, ":") && qperfTitle().MatchString(text) {
		return title
	}
	return unknown
}

func readQperf(d *document, r run) error {
	s := subject{test: strings.TrimSuffix(r.first.text, ":")}
	var figures []figure
	for _, l := range r.lines {
		m := qperfValue().FindStringSubmatch(l.text)
		if m == nil || l.number < r.first.number {
			continue
		}
		if m[0] != l.text {
			if containsAny(m[1], []string{"bw", "latency", "msg_"}) {
				d.dropped(l)
			}
			continue
		}
		v, _ := number(strings.ReplaceAll(m[2], ",", ""))
		metric := qperfMetrics[m[1]]
		u, known := lookupUnit(m[3], decimalMB)
		switch {
		case m[1] == "msg_size":
			if base, scale := record.BaseUnit(m[3]); m[4] != "" {
				s.size, _ = wholeSize(strings.ReplaceAll(m[4], ",", ""))
			} else if base == record.Byte && v*scale < 1<<53 {
				s.size = record.Bytes(int64(v * scale))
			}
		case metric == "":
		case !known || !strings.HasPrefix(metric, u.family) || l.open && strings.HasSuffix(m[3], "/s"):
			return d.cutOff(l)
		default:
			figures = append(figures, unrounded(metric, v, u.scale))
		}
	}
	if primary := firstMetric(figures, qperfPrimaries[s.test[strings.LastIndexByte(s.test, '_')+1:]]); primary != "" {
		d.add(s, primary, figures)
	}
	return d.needResult(r)
}
