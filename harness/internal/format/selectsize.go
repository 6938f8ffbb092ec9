package format

import (
	"cmp"
	"fmt"
	"math/bits"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// The functions here narrow a sweep to one size. Each takes the benchmark's own
// arguments, and gives new ones, or nil if it cannot.

// The bounds of a timed loop's repetitions, within those of every tool.
const (
	fewestRepetitions = 10
	mostRepetitions   = 10_000_000
)

func repetitions(n int) string { return strconv.Itoa(min(max(n, fewestRepetitions), mostRepetitions)) }

// sweep narrows the arguments that follow a program. A launcher's command may have several
// parts, with ":" between them, and then each must run that program.
func sweep(name string, narrow func(args command, r record.Record, messages int) command) func(command, []record.Record, int) command {
	pattern := lazy.Compile(name)
	return func(c command, cases []record.Record, messages int) (narrowed command) {
		if len(cases) > 1 || c.scripted() {
			return nil
		}
		for len(c) > 0 {
			end := slices.Index(c, ":")
			if end < 0 {
				end = len(c)
			}
			// A launcher's own option, such as a job's name, may look like the program.
			at := end - 1
			for at >= 0 && !pattern().MatchString(path.Base(c[at])) {
				at--
			}
			if at < 0 {
				return nil
			}
			args := narrow(c[at+1:end], cases[0], messages)
			if args == nil {
				return nil
			}
			next := min(end+1, len(c))
			narrowed, c = slices.Concat(narrowed, c[:at+1], args, c[end:next]), c[next:]
		}
		return narrowed
	}
}

// narrowIMB names one benchmark. A size that is no power of two comes from the user's
// own list, which stays.
func narrowIMB(args command, r record.Record, messages int) command {
	name, processes, _ := strings.Cut(strings.TrimPrefix(r.Row, "Multi-"), "/")
	own := command{name}
	// Each option has a value, and any other word names benchmarks.
	for i := 0; i+1 < len(args); i++ {
		if strings.HasPrefix(args[i], "-") {
			own = append(own, args[i], args[i+1])
			i++
		}
	}
	own = own.without("-include", "-exclude", "-input")
	if n, _, _ := strings.Cut(strings.TrimPrefix(processes, "np"), "/"); isNumber(n) {
		own = append(own.without("-npmin"), "-npmin", n)
	}
	size := r.Size.Int64()
	if own.has("-msglen", "-msgsize") || size&(size-1) != 0 {
		return own
	}
	// The second figure of -iter bounds the megabytes that a size sends, and is an int of bytes.
	megabytes := "2047"
	switch power := bits.Len64(uint64(size)) - 1; {
	case !r.Size.Known():
	case size == 0:
		// A sweep has at least one byte as well. With no volume, it sends that only once.
		own, megabytes = append(own.without("-msglog"), "-msglog", "0:0"), "0"
	default:
		own = append(own.without("-msglog", "-zero_size"), "-msglog", fmt.Sprintf("%d:%d", power, power), "-zero_size", "off")
	}
	if messages == 0 {
		return own
	}
	if strings.HasPrefix(name, "PingPong") {
		messages /= 2
	}
	n := repetitions(messages)
	return append(own.without("-iter"), "-iter", n+","+megabytes+","+n)
}

// narrowOSU puts its options first, since OSU reads none after the first other word.
func narrowOSU(args command, r record.Record, messages int) command {
	if containsAny(r.Test, []string{"openshmem", "upc", "osu_init"}) { // these take other arguments
		return nil
	}
	own := command{}
	if r.Size.Known() {
		own, args = command{"-m", r.Size.Digits() + ":" + r.Size.Digits()}, args.without("-m", "--message-size")
	}
	if messages == 0 {
		return append(own, args...)
	}
	switch {
	case strings.Contains(r.Test, "bw"):
		window, _ := strconv.Atoi(args.value("-W", "--window-size"))
		messages /= cmp.Or(window, 64)
	case strings.HasPrefix(r.Test, "osu_latency"):
		messages /= 2
	}
	return slices.Concat(own, command{"-i", repetitions(messages)}, args.without("-i", "--iterations"))
}

// narrowNCCL cannot ask for a size of 0, which stands for any that is too small to share out.
func narrowNCCL(args command, r record.Record, messages int) command {
	if r.Size.Int64() <= 0 {
		return nil
	}
	own := append(args.without("-b", "--minbytes", "-e", "--maxbytes"), "-b", r.Size.Digits(), "-e", r.Size.Digits())
	if kind := variant(r.Variant).value("type"); kind != "" && own.value("-d", "--datatype") == "all" {
		own = append(own.without("-d", "--datatype"), "-d", kind)
	}
	if op := variant(r.Variant).value("op"); op != "" && op != "none" && own.value("-o", "--op") == "all" {
		own = append(own.without("-o", "--op"), "-o", op)
	}
	if messages == 0 {
		return own
	}
	// It times each size twice: out of place, and in place.
	return append(own.without("-n", "--iters"), "-n", repetitions(messages/2))
}

// narrowPerftest removes the flags that it sets, since perftest refuses one that is given twice.
func narrowPerftest(args command, r record.Record, messages int) command {
	if !r.Size.Known() {
		return nil
	}
	args = slices.DeleteFunc(args.without("-s", "--size"), func(word string) bool { return word == "-a" || word == "--all" })
	own := command{"-s", r.Size.Digits()}
	if messages == 0 || args.has("-D", "--duration") {
		return append(own, args...)
	}
	if strings.Contains(r.Test, "_lat") {
		messages /= 2
	}
	return slices.Concat(own, command{"-n", repetitions(messages)}, args.without("-n", "--iters"))
}
