package format

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// A ucxTest is what ucx_perftest's results leave out. Only its server's banner
// and its command line tell; a size worked out from rounded figures could be wrong.
type ucxTest struct {
	api, name string
	size      record.Size
	variant   variant
}

const (
	uctAPI = "transport layer"
	ucpAPI = "protocol layer"
)

type ucxTestKind struct{ name, api, described, primary string }

// ucxTests has the start of each test's description in the banner.
var ucxTests = []ucxTestKind{
	{"am_lat", uctAPI, "active message latency", record.Latency},
	{"put_lat", uctAPI, "put latency", record.Latency},
	{"add_lat", uctAPI, "atomic add latency", record.Latency},
	{"get", uctAPI, "get latency", record.Latency},
	{"fadd", uctAPI, "atomic fetch-and-add", record.Latency},
	{"swap", uctAPI, "atomic swap", record.Latency},
	{"cswap", uctAPI, "atomic compare-and-swap", record.Latency},
	{"am_bw", uctAPI, "active message bandwidth", record.Bandwidth},
	{"put_bw", uctAPI, "put bandwidth", record.Bandwidth},
	{"get_bw", uctAPI, "get bandwidth", record.Bandwidth},
	{"add_mr", uctAPI, "atomic add message rate", record.Rate},
	{"tag_lat", ucpAPI, "tag match latency", record.Latency},
	{"tag_bw", ucpAPI, "tag match bandwidth", record.Bandwidth},
	{"tag_sync_lat", ucpAPI, "tag sync match latency", record.Latency},
	{"tag_sync_bw", ucpAPI, "tag sync match bandwidth", record.Bandwidth},
	{"ucp_put_lat", ucpAPI, "put latency", record.Latency},
	{"ucp_put_bw", ucpAPI, "put bandwidth", record.Bandwidth},
	{"ucp_get", ucpAPI, "get latency", record.Latency},
	{"ucp_add", ucpAPI, "atomic add", record.Rate},
	{"ucp_fadd", ucpAPI, "atomic fetch-and-add", record.Latency},
	{"ucp_swap", ucpAPI, "atomic swap", record.Latency},
	{"ucp_cswap", ucpAPI, "atomic compare-and-swap", record.Latency},
	{"stream_lat", ucpAPI, "stream latency", record.Latency},
	{"stream_bw", ucpAPI, "stream bandwidth", record.Bandwidth},
	{"ucp_am_lat", ucpAPI, "am latency", record.Latency},
	{"ucp_am_bw", ucpAPI, "am bandwidth", record.Bandwidth},
}

func ucxTestDescribed(api, description string) string {
	for _, t := range ucxTests {
		if t.api == api && strings.HasPrefix(description, t.described) {
			return t.name
		}
	}
	return slug(description)
}

// ucxPrimary says what a result is about. The three figures come from one
// timing, so a wrong guess from a batch line's name still gates that timing.
func ucxPrimary(test, batchLine, timeName string) string {
	words := strings.Split(slug(batchLine), "_")
	known := slices.IndexFunc(ucxTests, func(t ucxTestKind) bool { return t.name == test })
	switch {
	case slices.Contains(words, "lat") || slices.Contains(words, "latency"):
		return record.Latency
	case slices.Contains(words, "bw") || slices.Contains(words, "bandwidth"):
		return record.Bandwidth
	case slices.Contains(words, "mr"):
		return record.Rate
	case known >= 0:
		return ucxTests[known].primary
	case timeName == "overhead" || timeName == "" && batchLine != "":
		return record.Bandwidth
	}
	return record.Latency
}

// ucxOption matches -t or -s, after any flags that take no value.
var ucxOption = lazy.Compile(`^-[6BCINUXfloqvyz]*([ts])(.*)$`)

const ucxDefaultSize = 8

// ucxTestOf reads a command that starts ucx_perftest once, directly or through
// a launcher or a shell.
func ucxTestOf(argv []string) ucxTest {
	words := splitCommand(argv...)
	isProgram := func(word string) bool { return strings.HasPrefix(path.Base(word), "ucx_perftest") }
	at := slices.IndexFunc(words, isProgram)
	if at < 0 || slices.ContainsFunc(words[at+1:], isProgram) {
		return ucxTest{}
	}
	test := ucxTest{size: record.Bytes(ucxDefaultSize)}
	own := words[at+1:]
	if send, receive, _ := strings.Cut(own.value("-m"), ","); send != "" {
		test.variant = test.variant.with("memory", ucxMemory(send, cmp.Or(receive, send)))
	}
	test.variant = test.variant.with("transport", own.value("-x")).with("layout", own.value("-D"))
	for i := at + 1; i < len(words) && !strings.ContainsAny(words[i][:1], "|;&"); i++ {
		m := ucxOption().FindStringSubmatch(words[i])
		if m == nil {
			continue
		}
		if m[2] == "" && i+1 < len(words) {
			i++
			m[2] = words[i]
		}
		if m[1] == "s" {
			test.size = ucxMessageSize(m[2])
		} else if slug(m[2]) == m[2] {
			test.name = m[2]
		}
	}
	// Without a test, or with a shell's variables, some flags are out of sight.
	if test.name == "" || strings.Contains(strings.Join(words[at+1:], " "), "$") {
		test.size = record.Size{}
	}
	return test
}

// ucxMessageSize adds up the pieces of one message: "16,48" or "1024:16".
func ucxMessageSize(list string) record.Size {
	var total float64
	for piece := range strings.SplitSeq(list, ",") {
		length, count, repeated := strings.Cut(piece, ":")
		if !repeated {
			count = "1"
		}
		l, okLength := wholeSize(length)
		n, okCount := wholeSize(count)
		total += float64(l.Int64()) * float64(n.Int64())
		if !okLength || !okCount || total >= 1<<53 {
			return record.Size{}
		}
	}
	return record.Bytes(int64(total))
}

func ucxMemory(send, receive string) string {
	if send == receive {
		return send
	}
	return send + "-to-" + receive
}
