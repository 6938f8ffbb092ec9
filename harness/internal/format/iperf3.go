package format

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// iperfReport is what -J prints, or with Event and Data one line of --json-stream.
type iperfReport struct {
	Start iperfStart
	End   iperfEnd
	Error string
	Event string
	Data  json.RawMessage

	line line
}

type iperfStart struct {
	Version, Cookie string
	Server          struct{ Host string }  `json:"connecting_to"`
	Accepted        *struct{ Host string } `json:"accepted_connection"` // only the server has it
	Test            struct {
		Protocol string
		Reverse  int
		Streams  int     `json:"num_streams"`
		Block    int     `json:"blksize"`
		Bitrate  float64 `json:"target_bitrate"`
	} `json:"test_start"`
}

type iperfEnd struct {
	Sum             iperfSums
	Sent            iperfSums `json:"sum_sent"`
	Received        iperfSums `json:"sum_received"`
	SentReverse     iperfSums `json:"sum_sent_bidir_reverse"`
	ReceivedReverse iperfSums `json:"sum_received_bidir_reverse"`
}

// iperfSums holds each value of a key. Before version 3.11, --bidir wrote the
// same keys twice: forward, and then in reverse.
type iperfSums []iperfSum

func (s *iperfSums) UnmarshalJSON(text []byte) error {
	var sum iperfSum
	err := json.Unmarshal(text, &sum)
	*s = append(*s, sum)
	return err
}

type iperfSum struct {
	Bits   float64 `json:"bits_per_second"`
	Jitter float64 `json:"jitter_ms"`
	Lost   float64 `json:"lost_percent"`
}

func isIperfText(text string) bool {
	return strings.HasPrefix(text, "Connecting to host ") && strings.Contains(text, ", port ")
}

var iperfEvent = lazy.Compile(`^\{"event":"(?:start|interval|end|error)","data":`)

func isIperfJSON(object string) bool {
	return strings.Contains(object, `"iperf 3`) || hasKeys("end", "bits_per_second")(object) || iperfEvent().MatchString(object)
}

func iperfStage(text string) stage {
	switch {
	case isIperfText(text):
		return alone
	case !strings.HasPrefix(text, `"`) && !strings.HasPrefix(text, "{"):
	case containsAny(text, []string{`"iperf 3`, `"bits_per_second"`, `"intervals":`, `{"event":"`}), strings.HasPrefix(text, `"start":`) && strings.HasSuffix(text, "{"):
		return anywhere
	}
	return unknown
}

func readIperf(d *document, runs []run) error {
	var reports []iperfReport
	for _, r := range runs {
		err := d.eachObject(r, func(l line, text string) error {
			var report iperfReport
			if err := d.decode(l, text, "iperf3's JSON", &report); err != nil {
				return err
			}
			if report.line = l; report.Event == "" || report.Event == "start" || len(reports) == 0 {
				reports = append(reports, report)
			}
			if err := reports[len(reports)-1].fold(report); err != nil {
				return d.badInput(l, "not iperf3's JSON: %v", err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if first := runs[0].first; len(reports) == 0 && isIperfText(first.text) {
		if d.out.Format == "iperf3" {
			return d.badInput(first, "this is iperf3's text report; run it with -J")
		}
		d.warn("line %d: iperf3's text report was left out; run it with -J", first.number)
	}
	// Both ends report the same transfer, under one cookie; the client's is whole.
	clients := map[string]bool{}
	for _, r := range reports {
		clients[r.Start.Cookie] = clients[r.Start.Cookie] || r.Start.Accepted == nil
	}
	for _, r := range reports {
		idle := r.Start.Test.Protocol == "" && strings.Contains(r.Error, "the server has terminated") && r.Start.Server.Host == ""
		if r.Start.Accepted != nil && clients[r.Start.Cookie] || idle && len(reports) > 1 {
			continue
		}
		d.begin(r.line)
		if err := d.addIperf(r); err != nil {
			return err
		}
	}
	return nil
}

// fold adds one event of --json-stream to its report.
func (r *iperfReport) fold(event iperfReport) error {
	switch event.Event {
	case "start":
		return json.Unmarshal(event.Data, &r.Start)
	case "end":
		return json.Unmarshal(event.Data, &r.End)
	case "error":
		return json.Unmarshal(event.Data, &r.Error)
	}
	return nil
}

// arrived gives the bits a second that arrived in each direction.
func (r iperfReport) arrived() (bits []float64) {
	sent := slices.Concat(r.End.Sent, r.End.SentReverse)
	for i, sum := range slices.Concat(r.End.Received, r.End.ReceivedReverse) {
		// A server that sent is never told what arrived.
		if sum.Bits == 0 && i < len(sent) && r.Start.Accepted != nil {
			sum = sent[i]
		}
		bits = append(bits, sum.Bits)
	}
	if bits == nil {
		for _, sum := range r.End.Sum { // older versions give only what UDP sent
			bits = append(bits, sum.Bits*(1-sum.Lost/100))
		}
	}
	return bits
}

func (s iperfStart) variant() (v variant) {
	count := func(n int) string { return strings.TrimPrefix(strconv.Itoa(n), "0") }
	v = v.with("streams", count(s.Test.Streams)).with("bitrate", count(int(s.Test.Bitrate))).with("block", count(s.Test.Block))
	if s.Accepted != nil {
		return v.with("client", s.Accepted.Host)
	}
	return v.with("server", s.Server.Host)
}

func (d *document) addIperf(r iperfReport) error {
	bits := r.arrived()
	switch {
	case r.Error != "":
		return d.runError(r.line, "the run failed: "+quote(r.Error))
	case bits == nil:
		return d.runError(r.line, "the run ended before its totals")
	}
	bandwidth := func(metric string, bits float64) figure { return unrounded(metric, bits, 1.0/8) }
	name := "iperf3_" + strings.ToLower(cmp.Or(r.Start.Test.Protocol, "tcp"))
	figures := []figure{bandwidth(record.Bandwidth, bits[0])}
	switch {
	case len(bits) > 1:
		name += "_bidir"
		total := bits[0] + bits[1]
		if slower := min(bits[0], bits[1]); slower <= 0 {
			total = slower
		}
		figures = []figure{bandwidth(record.Bandwidth, total), bandwidth("bandwidth_forward", bits[0]), bandwidth("bandwidth_reverse", bits[1])}
	case r.Start.Test.Reverse != 0:
		name += "_reverse"
	}
	if len(r.End.Sent) > 0 {
		figures = append(figures, bandwidth("bandwidth_sent", r.End.Sent[0].Bits))
	}
	figures = append(figures, unrounded("latency_jitter", slices.Concat(r.End.Received, r.End.Sum)[0].Jitter, 1e-3))
	d.out.Version = strings.TrimPrefix(r.Start.Version, "iperf ")
	d.add(subject{test: name, variant: r.Start.variant()}, record.Bandwidth, figures)
	return nil
}
