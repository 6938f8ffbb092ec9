package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

func anyWord(words string) lazy.Regexp { return lazy.Compile(`\b(?:` + words + `)\b`) }

const (
	timeUnits = `ps|ns|us|µs|μs|ms|[num]?secs?|(?:nano|micro|milli)?seconds?|cycles?`
	sizeUnits = `[kmgt]?i?b|[kmgt]?bytes?|[kmgt]?bits?`
)

// The words of a unit or a counter's name that tell which way it improves.
var (
	// Faults are unwanted, even by the second.
	faultWords = anyWord(`err(?:or)?s?|fail(?:s|ed|ures?)?|drop(?:s|ped)?|lost|loss|miss(?:es)?|faults?|timeouts?|stalls?|` +
		`retry|retries|retrans(?:mits?|missions?)?|collisions?|conflicts?|mispredictions?|gcs?|pauses?`)
	// Costs are unwanted too, but more of them a second may only mean more work done.
	costWords = anyWord(`m?alloc(?:s|ations?|ated)?|syscalls?|instructions?|insns?|switches|wakeups?|locks|atomics|copies|compares|comparisons|` +
		`rss|heap|footprint|overhead`)
	timeWords = anyWord(timeUnits + `|lat|latency|time|delay|duration|elapsed|jitter|rtt`)
	sizeWords = anyWord(sizeUnits)
	rateWords = anyWord(`[kmg]?(?:qps|rps|tps|iops|fps|pps)|[kmgt]?bps|[kmgtp]?flops|[kmg]ops|throughput|goodput|bandwidth|bw|speedup|ipc|` +
		`(?:msg|message|packet|request|op|item|byte|bit|data|transfer) ?rate`)
	// Beside a word for work, a time may be what the work is divided by, as in ops_ms.
	workWords = anyWord(`ops|msgs|messages|items|reqs|requests|packets|hits|sent|received|processed|transferred|saved|free|idle|` + sizeUnits)
	perTime   = lazy.Compile(`^(?:cpu |core )?(?:s|min|minute|h|hour|` + timeUnits + `)\b`)

	camelCase = lazy.Compile(`(\p{Ll})(\p{Lu})`)
	nonLetter = lazy.Compile(`\PL+`)
)

// direction is directionOf, which is slow, asked once for each name.
func (d *document) direction(name string) record.Better {
	if d.directions[name] == "" {
		d.directions[name] = directionOf(name)
	}
	return d.directions[name]
}

// directionOf tells from a unit or a counter's name, such as qps, p99-ns or BytesPerSec,
// which way it improves. Where the words do not settle that, it does not guess.
func directionOf(name string) record.Better {
	words := strings.ToLower(camelCase().ReplaceAllString(name, "$1 $2"))
	words = strings.TrimSpace(nonLetter().ReplaceAllString(strings.ReplaceAll(words, "/", " per "), " "))
	top, bottom, divided := strings.Cut(" "+words, " per ")
	has := func(words lazy.Regexp) bool { return words().MatchString(top) }
	rate := has(rateWords) || perTime().MatchString(bottom)
	switch {
	case has(faultWords) && !has(rateWords):
		return record.Lower
	case rate && !has(faultWords) && !has(costWords) && !has(timeWords):
		return record.Higher
	case rate:
	case has(costWords), has(timeWords) && !has(workWords):
		return record.Lower
	// A bare count of bytes may be those that were moved. Go ends a size in "-bytes".
	case has(sizeWords) && (divided || strings.HasSuffix(name, "-bytes")) && len(workWords().FindAllString(top, 2)) == 1:
		return record.Lower
	case divided && top == " s":
		return record.Lower
	}
	return record.Unknown
}
