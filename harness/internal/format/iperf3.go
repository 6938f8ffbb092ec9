package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// iperfReport is what -J prints, or with Event and Data one line of --json-stream.
type iperfReport struct {
	Start iperfStart
	End   iperfEnd
	Error string
	Event string
	Data  json.RawMessage
}

type iperfStart struct {
	Version, Cookie string
	Accepted        *struct{} `json:"accepted_connection"` // only the server has it
	Test            struct {
		Protocol string
		Reverse  int
	} `json:"test_start"`
}

type iperfEnd struct {
	Sum             *iperfSum
	Sent            *iperfSum `json:"sum_sent"`
	Received        *iperfSum `json:"sum_received"`
	SentReverse     *iperfSum `json:"sum_sent_bidir_reverse"`
	ReceivedReverse *iperfSum `json:"sum_received_bidir_reverse"`
}

type iperfSum struct {
	Bits   float64 `json:"bits_per_second"`
	Jitter float64 `json:"jitter_ms"`
	Lost   float64 `json:"lost_percent"`
}

func isIperfText(text string) bool {
	return strings.HasPrefix(text, "Connecting to host ") && strings.Contains(text, ", port ")
}

func markIperf(text string) bool {
	return isIperfText(text) || containsAny(text, []string{`"iperf 3`, `"bits_per_second"`, `"intervals":`, `{"event":"`})
}

func readIperf(d *document) error {
	var text strings.Builder
	for _, l := range d.lines {
		// Warnings on standard error may fall between the lines of the JSON.
		if strings.ContainsAny(l.text[:1], `{}]"`) {
			text.WriteString(l.text)
		}
	}
	if i := slices.IndexFunc(d.lines, func(l line) bool { return isIperfText(l.text) }); i >= 0 && text.Len() == 0 {
		return d.badInput(d.lines[i], "this is iperf3's text report; run it with -J")
	}
	reports, err := decodeIperf(nonFinite.ReplaceAllString(text.String(), nonFiniteMarker))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &RunError{Name: d.name, Line: d.lines[len(d.lines)-1].number, Cause: "the run was cut off in its JSON report"}
	} else if err != nil {
		return d.badInput(d.lines[0], "not iperf3's JSON: %v", err)
	}
	// Both ends report the same transfer, under one cookie; the client's is whole.
	done := map[string]bool{}
	for _, server := range []bool{false, true} {
		for _, r := range reports {
			if (r.Start.Accepted != nil) != server || server && done[r.Start.Cookie] {
				continue
			}
			done[r.Start.Cookie] = true
			if err := d.addIperf(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// decodeIperf reads whole reports, and folds a stream's events into one.
func decodeIperf(text string) ([]iperfReport, error) {
	var reports []iperfReport
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var r iperfReport
		err := decoder.Decode(&r)
		if r.Event == "" || r.Event == "start" || len(reports) == 0 {
			reports = append(reports, r)
		}
		switch last := &reports[len(reports)-1]; r.Event {
		case "start":
			err = json.Unmarshal(r.Data, &last.Start)
		case "end":
			err = json.Unmarshal(r.Data, &last.End)
		case "error":
			err = json.Unmarshal(r.Data, &last.Error)
		}
		if err != nil {
			return nil, err
		}
	}
	return reports, nil
}

func (d *document) addIperf(r iperfReport) error {
	if r.Error != "" {
		return &RunError{Name: d.name, Cause: "the run failed: " + quote(r.Error)}
	}
	sum := cmp.Or(r.End.Received, r.End.Sum)
	if sum == nil {
		return &RunError{Name: d.name, Cause: "the run ended before its totals"}
	}
	// What counts is what arrived, which a server that sent is never told.
	arrived := func(received, sent *iperfSum) float64 {
		if received.Bits == 0 && sent != nil && r.Start.Accepted != nil {
			return sent.Bits
		}
		return received.Bits
	}
	bandwidth := func(metric string, bits float64) figure {
		return figure{metric, strconv.FormatFloat(bits, 'g', -1, 64), 1.0 / 8}
	}
	bits := arrived(sum, r.End.Sent)
	if r.End.Received == nil {
		bits *= 1 - sum.Lost/100 // older versions give only what UDP sent
	}
	name := "iperf3_" + strings.ToLower(cmp.Or(r.Start.Test.Protocol, "tcp"))
	figures := []figure{bandwidth(record.Bandwidth, bits)}
	switch {
	case r.End.ReceivedReverse != nil:
		name += "_bidir"
		back := arrived(r.End.ReceivedReverse, r.End.SentReverse)
		total := bits + back
		if bits <= 0 || back <= 0 {
			total = min(bits, back)
		}
		figures = []figure{bandwidth(record.Bandwidth, total), bandwidth("bandwidth_forward", bits), bandwidth("bandwidth_reverse", back)}
	case r.Start.Test.Reverse != 0:
		name += "_reverse"
	}
	if r.End.Sent != nil {
		figures = append(figures, bandwidth("bandwidth_sent", r.End.Sent.Bits))
	}
	figures = append(figures, figure{"latency_jitter", strconv.FormatFloat(sum.Jitter, 'g', -1, 64), 1e-3})
	d.out.Version = strings.TrimPrefix(r.Start.Version, "iperf ")
	d.add(subject{test: name}, record.Bandwidth, figures)
	return nil
}
