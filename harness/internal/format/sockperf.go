package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	sockperfVersion    = lazy.Compile(`^sockperf: == version #(\S+)`)
	sockperfTime       = lazy.Compile(`Summary: (Latency|Round trip) is (\S+) usec`)
	sockperfRate       = lazy.Compile(`Summary: Message Rate is (\d+) \[msg/sec\]`)
	sockperfBandwidth  = lazy.Compile(`Summary: BandWidth is (\S+) MBps`)
	sockperfPercentile = lazy.Compile(`---> (?:percentile (\d+\.\d+)|<(MIN|MAX)> observation) = +(\d+\.\d{3})$`)
	sockperfCounts     = lazy.Compile(`\[Total Run\].* SentMessages=(\d+); ReceivedMessages=(\d+)`)
	sockperfDropped    = lazy.Compile(`# dropped messages = ([1-9]\d*);`)
	sockperfSize       = lazy.Compile(`using msg-size=(\d+)\.`)
)

var sockperfSettings = []setting{
	newSetting("protocol", `^IP = \S+\s+PORT = +\d+ # (\w+)`),
	newSetting("server", `^IP = (\S+)\s+PORT`),
}

func sockperfStage(text string) stage {
	switch {
	case strings.HasPrefix(text, "sockperf: == version"):
		return banner
	case strings.HasPrefix(text, "sockperf: Summary: "):
		return anywhere
	}
	return unknown
}

func readSockperf(d *document, r run) error {
	var s subject
	s.size, _ = wholeSize(splitCommand(d.opt.Command...).value("-m", "--msg-size"))
	var figures []figure
	for _, l := range r.lines {
		s.variant = s.variant.read(l.text, sockperfSettings)
		if !strings.HasPrefix(l.text, "sockperf") {
			if containsAny(l.text, []string{"sockperf: Summary: ", "sockperf: ---> ", "using msg-size="}) {
				d.dropped(l)
			}
			continue
		}
		if strings.Contains(l.text, "[SERVER]") {
			return nil // only the client reports
		} else if strings.Contains(l.text, "data integrity test failed") {
			d.flag(subject{test: "sockperf"}, record.Faults, record.Corrupt, quote(l.text))
		} else if m := sockperfVersion().FindStringSubmatch(l.text); m != nil {
			d.out.Version = m[1]
		} else if m := sockperfSize().FindStringSubmatch(l.text); m != nil {
			s.size, _ = wholeSize(m[1])
		} else if m := sockperfDropped().FindStringSubmatch(l.text); m != nil {
			d.warn("line %d: %s messages were dropped", l.number, m[1])
		} else if m := sockperfCounts().FindStringSubmatch(l.text); m != nil {
			// Under load, only some of the messages are answered.
			sent, _ := number(m[1])
			received, _ := number(m[2])
			s.variant = s.variant.with("mode", map[bool]string{true: "under-load", false: "ping-pong"}[sent > 1.5*received+1])
		} else if m := sockperfTime().FindStringSubmatch(l.text); m != nil {
			s.test, figures = "sockperf_"+slug(m[1]), append(figures, figure{record.Latency, m[2], 1e-6})
		} else if m := sockperfPercentile().FindStringSubmatch(l.text); m != nil {
			suffix := strings.ToLower(m[2])
			if m[1] != "" {
				suffix = "p" + strings.TrimSuffix(strings.TrimRight(m[1], "0"), ".")
			}
			figures = append(figures, figure{"latency_" + suffix, m[3], 1e-6})
		} else if m := sockperfRate().FindStringSubmatch(l.text); m != nil {
			figures = append(figures, figure{record.Rate, m[1], 1})
		} else if m := sockperfBandwidth().FindStringSubmatch(l.text); m != nil {
			s.test, figures = "sockperf_throughput", append(figures, figure{record.Bandwidth, m[1], float64(binaryMB)})
		}
	}
	if s.test != "" {
		d.add(s, firstMetric(figures, record.Latency, record.Bandwidth), figures)
	}
	return d.needResult(r)
}
