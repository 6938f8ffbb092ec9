package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

func anyWord(words string) lazy.Regexp { return lazy.Compile(`\b(?:` + words + `)\b`) }

const (
	timeUnits = `ps|ns|us|ms|[num]?secs?|(?:nano|micro|milli)?seconds?|cycles?`
	sizeUnits = `[kmgt]?i?b|[kmgt]?bytes?|[kmgt]?bits?`
	workUnits = `[kmg]?(?:op|operation|msg|message|req|request|packet|pkt|item|call|rpc|txn|transaction|transfer|xfer|frame|event|record|row|line|` +
		`elem|element|conn|connection|iter|iteration|read|write|send|get|put|lookup|update|task|job|sample|token|image|key|file|block|flop)s?|quer(?:y|ies)`
	rateUnits = `[kmg]?(?:qps|rps|tps|iops|fps|pps)|[kmgt]?bps|[kmgtp]?flops|[kmg]ops|throughput|goodput|bandwidth|bw|speedup|ipc|(?:` + workUnits + `|bit|byte|data) ?rate`
	// These only say which part of the work is meant.
	qualifiers = `[kmg]|ki|mi|gi|total|avg|mean|peak|aggregate|payload|bus|net|tx|rx|in|out|recv|sent|received|processed`
)

// The words of a unit or a counter's name that tell which way it improves.
var (
	// Faults are unwanted, even by the second.
	faultWords = anyWord(`err(?:or)?s?|fail(?:s|ed|ures?)?|drop(?:s|ped)?|lost|loss|miss(?:es)?|faults?|timeouts?|stalls?|` +
		`retry|retries|retrans(?:mits?|missions?)?|collisions?|conflicts?|mispredictions?|gcs?|pauses?`)
	// Costs are unwanted too, but more of them a second may only mean more work done.
	costWords = anyWord(`m?alloc(?:s|ations?|ated)?|syscalls?|instructions?|insns?|switches|wakeups?|locks|atomics|copies|compares|comparisons|` +
		`rss|heap|footprint|overhead`)
	timeNames = anyWord(`lat|latency|time|delay|duration|elapsed|jitter|rtt|wait`)
	timeWords = anyWord(timeUnits)
	sizeWords = anyWord(sizeUnits)
	rateWords = anyWord(rateUnits)
	// Beside one of these, a word for something unwanted may be turned round.
	gainWords = anyWord(`free|no|without|saved|avoided|idle|sent|received|processed|transferred|hits|` + rateUnits)
	// A time may be what an amount is divided by, as in ops_ms and tokens_sec.
	amountWords = anyWord(workUnits + `|` + sizeUnits + `|[a-z]{2,}s`)
	secondWords = anyWord(`sec|second`)

	onlyWork = lazy.Compile(`^(?: (?:` + strings.Join([]string{rateUnits, workUnits, sizeUnits, qualifiers}, "|") + `))+$`)
	perTime  = lazy.Compile(`^(?:cpu |core )?(?:s|min|minute|h|hour|` + timeUnits + `)\b`)
	perWork  = lazy.Compile(`^(?:op|iter|iteration|conn|connection|item|elem|element|key)$`) // more bytes a message may be better batching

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
	words = strings.TrimSpace(nonLetter().ReplaceAllString(strings.NewReplacer("/", " per ", "µ", "u", "μ", "u").Replace(words), " "))
	top, bottom, divided := strings.Cut(" "+words, " per ")
	has := func(words lazy.Regexp) bool { return words().MatchString(top) }
	switch overTime := perTime().MatchString(bottom); {
	case has(onlyWork) && (overTime || has(rateWords) && !divided):
		return record.Higher
	case has(gainWords):
	case has(faultWords):
		return record.Lower
	case overTime:
	case has(costWords), has(timeNames),
		has(timeWords) && (divided || !has(secondWords) && !amountWords().MatchString(timeWords().ReplaceAllString(top, ""))):
		return record.Lower
	// A bare count of bytes may be those that were moved. Go ends a size in "-bytes".
	case (has(sizeWords) || top == " s") && perWork().MatchString(bottom), strings.HasSuffix(name, "-bytes"):
		return record.Lower
	}
	return record.Unknown
}
