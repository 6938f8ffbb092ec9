package setup

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// called gives a line for each benchmark of some programs, which are pairs of a name and a usage.
func called(named ...string) string {
	var programs []program
	for i := 0; i < len(named); i += 2 {
		programs = append(programs, program{name: named[i], path: named[i], usage: named[i+1]})
	}
	var lines []string
	benchmarks, lonely := benchmarksOf(programs)
	for _, b := range benchmarks {
		client, server, err := b.commands(values{"URL", 99, "1"})
		line := b.name + ": " + strings.Join(client, " ")
		if server != nil {
			line += " -> " + strings.Join(server, " ")
		}
		if err != nil {
			line += " !"
		}
		lines = append(lines, line)
	}
	for _, b := range lonely {
		lines = append(lines, b.name+" alone")
	}
	return strings.Join(lines, "\n")
}

func TestUsagesGiveCommands(t *testing.T) {
	for want, programs := range map[string][]string{
		"thr: remote_thr URL {size} 99 -> local_thr URL {size} 99": {
			"local_thr", "usage: local_thr <bind-to> <message-size> <message-count> [<enable_curve>]",
			"remote_thr", "usage: remote_thr <connect-to> <message-size> <message-count> [<enable_curve>]",
		},
		"lat: remote_lat 127.0.0.1 127.0.0.1 {port} -> local_lat 127.0.0.1 {port}": {
			"local_lat", "usage: x <bind-to> <port>", "remote_lat", "usage: x <bind-to> <host> <port>",
		},
		"rate: sub_rate URL 99 -> pub_rate URL 99": {"pub_rate", "usage: x <bind-to> <count>", "sub_rate", "usage: x <connect-to> <count>"},
		"echo: EchoClient 127.0.0.1 {port} 1 {size} 1 -> EchoServer 127.0.0.1 {port} 1": {
			"EchoServer", "Usage: server <address> <port> <threads>", "EchoClient", "Usage: client <host_ip> <port> <threads> <blocksize> <time>",
		},
		"b: b {size}":                   {"b", "usage: b [SIZE], from 1 to 1.5 bytes"},
		"b: b {size} 99":                {"b", "usage: b msg_size iterations [warmup [count]]"},
		"b: b -n 99 -s {size}":          {"b", "usage: b [-v] [-n count] [-s size] [-o file]"},
		"b: b --size={size} --iters=99": {"b", "Usage: b --size=N --iters=N"},
		"b: b 99 INTERVAL !":            {"b", "Usage: b <count> <interval>"},
		"b: b tcp 99":                   {"b", "Usage: b <tcp|udp> <count>"},
		"b: b client 127.0.0.1 {port} {size} -> b server {port}": {"b", "usage: b server <port>\n       b client <host> <port> <bytes>\n"},
		"b: b client URL -> b server URL":                        {"b", "usage: b <server|client> <host:port>"},
		"b: b -p {port} -s {size} 127.0.0.1 -> b -p {port} -s {size}": {
			"b", "Usage: b [options] [host]\n  -p, --port <n>   listen on or connect to this port\n  -s, --size <n>   of a message (default 64)\n  -q  quiet\n",
		},
		"b: b -c 127.0.0.1 -p {port} -n 99 -> b -s -p {port} -n 99": {
			"b", "usage: b [options]\n -s        run as a server\n -c HOST   run as a client of HOST\n -p PORT   the port\n -n NUM    number of messages\n -t SECS   duration\n -w NUM    warm-up messages\n",
		},
		"perf_server alone":      {"perf_server", "usage: perf_server <port>"},
		"recv_bench: recv_bench": {"recv_bench", ""},
	} {
		if diff := cmp.Diff(want, called(programs...)); diff != "" {
			t.Errorf("%q:\n%s", programs, diff)
		}
	}
}

// Each figure must be found again by its own pattern, in a suite that can be read.
func TestOutputsGiveFigures(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{
		{"thr", "size: 64 [B]\nmean throughput: 1200 [msg/s]\nmean throughput: 0.614 [Mb/s]\n", "rate 1200 1/s"},
		{"lat", "total time: 0.050 [s]\naverage latency: 25.5 [us]\n40 msg/s\n", "latency 25.5 us"},
		{"b", "sent 10 messages in 0.25 s (3.5 MiB/s)", "bandwidth 3.5 MiB/s"},
		{"b", "it's done: 1,234,567 ops/sec", "rate 1,234,567 1/s"},
		{"b", "rtt min 1.0 usec, avg 2.0 usec, max 9.0 usec", "latency 2.0 us"},
		{"b", "Latency (ms):\t 4.5\n", "latency 4.5 ms"},
		{"b", "2.5 Mops/s, 9.1 Gbps", "rate 2.5 M/s"},
		{"b", "\x1b[1mencode\x1b[0m: 7.5 GB/s\r\ndecode: 3 Gbits/sec\r\n", "bandwidth_encode 7.5 GB/s, bandwidth_decode 3 Gb/s"},
		{"b", "size 8: 1.5 ns/op\nsize 64: 2.5 ns/op\n", "latency_size_8 1.5 ns, latency_size_64 2.5 ns"},
		{"b", "run 1: 10 MB/s\nrun 2: 11 MB/s\n", "bandwidth 10 11 MB/s"},
		{"b", "bytes   count   MB/s\n64      1000    12.5\n", "bandwidth 12.5 MB/s"},
		{"b", "size,avg_us\n8,1.5\n64,2.5\n", "latency_8 1.5 us, latency_64 2.5 us"},
		{"b", "finished in 12 ms", "latency 12 ms"},
		{"b", "10 messages of 64 bytes, timeout 5 s", ""},

		{"b", "Requests per second: 1234", "rate 1234 1/s"},
		{"b", "msgs per sec: 12", "rate 12 1/s"},
		{"b", "ops_per_sec=12", "rate 12 1/s"},
		{"b", "12 ops_per_sec", "rate 12 1/s"},
		{"b", "Per second: 12", "rate 12 1/s"},
		{"b", "Messages (per second): 12", "rate 12 1/s"},
		{"b", "msgs / sec: 12", "rate 12 1/s"},
		{"b", "MB per Sec: 12", "bandwidth 12 MB/s"},
		{"b", "size  ops_per_sec\n8  12\n", "rate 12 1/s"},
		{"b", "ns per op: 12", "latency 12 ns"},
		{"b", "12 us/msg", "latency 12 us"},
		{"lat", "ops/s: 1234 us/op: 0.8", "latency 0.8 us"},
		{"b", "ops per ms: 12", ""},
		{"b", "500 requests per 10 s", ""},
		{"b", "avg errors: 5/s", ""},
		{"b", "target rate: 1000 msg/s (8 MB/s)\nlatency: 12 us", "latency 12 us"},
		{"b", "1000 msg/s offered, 900 msg/s achieved", "rate 900 1/s"},
		{"b", "link: 10 Gb/s\n12 us", "latency 12 us"},
	} {
		entry := test{name: c.name, command: []string{"x"}, figures: benchmark{name: c.name}.bestFigures(c.output, "")}
		if _, err := suite.Parse(suitePath, suitePath, []byte(suiteOf([]test{entry}))); err != nil {
			t.Errorf("%q: %v", c.output, err)
		}
		var got []string
		for _, f := range entry.figures {
			plain := strings.NewReplacer("\x1b[1m", "", "\x1b[0m", "").Replace(c.output)
			got = append(got, strings.Join(append(append([]string{f.metric}, namesIn(plain, func() *regexp.Regexp { return regexp.MustCompile("(?m)" + f.pattern) })...), f.name), " "))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q: got %q from %+v, want %s", c.output, got, entry.figures, c.want)
		}
	}
}

func TestAPatternTakesAllOfALaterFigure(t *testing.T) {
	for _, form := range []string{"ops/s: N, done", "rate: N msg/s", "N us", "size  MB/s\n64  N\n"} {
		f := benchmark{}.bestFigures(strings.Replace(form, "N", "900", 1), "")[0]
		for _, later := range []string{"900", "1,200", "1,200,000.5", "1.2e+06"} {
			if m := regexp.MustCompile("(?m)" + f.pattern).FindStringSubmatch(strings.Replace(form, "N", later, 1)); m == nil || m[1] != later {
				t.Errorf("%s reads %s as %q", f.pattern, later, m)
			}
		}
	}
}

func TestOnlyWhatShowsASlowdownIsGated(t *testing.T) {
	const forATime, counted = "usage: b <seconds>", "usage: b [-n count] [-t seconds]"
	for _, c := range []struct{ usage, client, server, want string }{
		{forATime, "12345 lookups in 1.00 s", "", "LEFT OUT: it runs for a set time"},
		{forATime, "seconds: 1.00", "", "LEFT OUT: it runs for a set time"},
		{forATime, "latency test ran for 1000 ms", "", "LEFT OUT: it runs for a set time"},
		{forATime, "", "", "LEFT OUT: it runs for a set time"},
		{forATime, "ran for 1.00 s, 12 ms per call", "", "unit: ms"},
		{counted, "12345 lookups in 1.00 s", "", "unit: s"},
		{counted, "", "", "format: time"},
		{"", "stalls per second: 12", "", "LEFT OUT: it is not clear"},
		{"", "ops/s 1234 us/op 0.8", "", "LEFT OUT: it is not clear"},
		{"", "sent 1000 messages in 0.002 s", "throughput: 5 MB/s", "unit: MB/s"},
		{"", "sent: 9 MB/s", "ran for 2 s", "pattern: 'sent"},
		{"", "max rate: 9 MB/s\nin 2 s", "rate: 5 MB/s", "unit: s"},
	} {
		b := withItself(end{program{name: "b", usage: c.usage}, readUsage(c.usage)[0]})
		entry := b.gating(test{name: "b", command: []string{"x"}}, b.bestFigures(c.client, c.server))
		if !strings.Contains(entry.entry(), c.want) || (entry.leftOut != "") != strings.HasPrefix(c.want, "LEFT OUT") {
			t.Errorf("%+v: got\n%s", c, entry.entry())
		}
		if c.usage != "" && !b.withDefaults().runsForATime() {
			t.Errorf("%s: its default duration was overlooked", c.usage)
		}
	}
}

func TestSourcesTellWhatTheyPrint(t *testing.T) {
	for source, want := range map[string]string{
		`printf("usage: %s <size> "  /* "no" */ "<count>\n", argv[0]);`:                   "usage: 1.5 <size> <count>",
		`if (c == '"') printf("rate: %" PRIu64 " msg/s, %5.1f%%\n", n); // "no`:           "rate: 1.5 msg/s, 1.5%",
		`std::cout << "took " << std::fixed << a / b << " us" << std::endl << "x " << y;`: "took 1.5 us\nx 1.5",
		`cout << rate << " MB/s\n";`:    "1.5 MB/s",
		`println!("mean {:.2} ns", t);`: "mean 1.5 ns",
	} {
		if got := strings.TrimSpace(printedBy(source)); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestTheCountIsFittedToTheWork(t *testing.T) {
	const us, ms = time.Microsecond, time.Millisecond
	for name, c := range map[string]struct {
		idle, each, timed time.Duration
		least, most, want int
	}{
		"quick":                 {ms, us, 0, 0, mostCount, 50_000},
		"with a fixed sleep":    {300 * ms, 25 * us, 0, 0, mostCount, 2000},
		"slow":                  {0, time.Second, 0, 0, mostCount, leastCount},
		"with a greatest count": {0, us, 0, 0, 3000, 2000},
		"with a least count":    {0, us, 0, 100, mostCount, 50_000},
		"with its own clock":    {ms, 2 * us, us, 0, mostCount, 50_000},
		"with a misleading one": {ms, ms, us, 0, mostCount, 200},
		"with one of its total": {ms, us, time.Second, 0, mostCount, 50_000},
	} {
		launches := 0
		got := fitCount(func(count int) span {
			s := span{c.least <= count && count <= c.most, c.idle + c.each*time.Duration(count), c.timed * time.Duration(count)}
			if launches++; launches == 5 { // the machine stalls
				s.whole += time.Second
			}
			return s
		})
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
