package setup

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// meaning is what a program's argument is for.
type meaning int

const (
	unknown meaning = iota
	address         // a host and a port in one word, perhaps as a URL
	hostName
	portNumber
	messageSize
	messageCount
	seconds
	milliseconds
	workers  // threads, connections and their like
	asServer // a switch, or a word, that makes the program that end
	asClient
)

// role is the end of a benchmark that a program, or one of its arguments, is for.
type role int

const (
	either role = iota
	server
	client
)

// argument is one that a usage text lists.
type argument struct {
	flag     string // such as -n or --size=; "" for one that is known by its place
	word     string // the value, if the usage spells it out
	label    string // what the usage calls it
	meaning  meaning
	role     role
	optional bool
}

// form is one way to call a program.
type form []argument

func (f form) has(meanings ...meaning) bool {
	return slices.ContainsFunc(f, func(a argument) bool { return slices.Contains(meanings, a.meaning) })
}

// meanings is tried in order, on a label's words in lower case.
var meanings = []struct {
	meaning meaning
	words   lazy.Regexp
}{
	{unknown, lazy.Compile(`\b(warm ?up|skip|file|path|dir|output|interval|timeout|delay|sleep|rate|cpus?|cores?|seed|window|batch|queue|depth|backlog|min|max|minimum|maximum|sndbuf|rcvbuf|socket buffer|verbose|log|cert|key|ipv6|family)\b`)},
	{address, lazy.Compile(`\b(url|uri|endpoint)\b|^(bind|connect) to$|\b(host|ip|addr|address) port\b`)},
	{portNumber, lazy.Compile(`port\b`)},
	{hostName, lazy.Compile(`\b(host|hostname|ip|ipaddr)\b|^server( name)?$`)},
	{address, lazy.Compile(`\b(addr|address)\b`)},
	{messageSize, lazy.Compile(`size\b|\b(bytes|len|length|payload|sz|msglen)\b`)},
	{seconds, lazy.Compile(`\b(duration|seconds|secs?|time|runtime)\b`)},
	{workers, lazy.Compile(`\bn?(threads?|workers?|clients|connections|conns|sessions?|streams|producers|consumers|subs|subscribers|concurrency)\b`)},
	{messageCount, lazy.Compile(`count\b|\bn?(iter\w*|round ?trips?|rounds|loops|reps|repeat\w*|repetitions|messages|msgs|requests|packets|operations|ops|times|samples|calls)\b|^(n|num|number)$`)},
}

var (
	serverWords    = lazy.Compile(`\b(bind|listen\w*)\b`)
	clientWords    = lazy.Compile(`\b(connect|dial|remote|target|destination|peer)\b`)
	serverMode     = lazy.Compile(`^(server|serve|listen|receiver)\b|\b(as|in|start|run)( a| the)? (server|receiver)\b|\b(server|listen) mode\b`)
	clientMode     = lazy.Compile(`^(client|connect|sender)\b|\b(as|in|start|run)( a| the)? (client|sender)\b|\bclient mode\b`)
	inMilliseconds = lazy.Compile(`\b(ms|msecs?|milliseconds)\b`)
	camelCase      = lazy.Compile(`([a-z])([A-Z])`)
	notLetters     = lazy.Compile(`[^a-z]+`)
)

// wordsOf gives a name's words in lower case, with a space between each two.
func wordsOf(name string) string {
	return strings.TrimSpace(notLetters().ReplaceAllString(strings.ToLower(camelCase().ReplaceAllString(name, "$1 $2")), " "))
}

// understand sets an argument's meaning from the first of some labels that tells it.
func (a *argument) understand(labels ...string) {
	all := wordsOf(strings.Join(labels, " "))
	if serverWords().MatchString(all) != clientWords().MatchString(all) {
		a.role = map[bool]role{true: server, false: client}[serverWords().MatchString(all)]
	}
	for _, label := range labels {
		for _, m := range meanings {
			if m.words().MatchString(wordsOf(label)) {
				if a.meaning = m.meaning; a.meaning == seconds && inMilliseconds().MatchString(all) {
					a.meaning = milliseconds
				}
				return
			}
		}
	}
}

// modeOf gives the end that a switch's words make of a program, or unknown.
func modeOf(labels ...string) meaning {
	for _, label := range labels {
		if isServer, isClient := serverMode().MatchString(wordsOf(label)), clientMode().MatchString(wordsOf(label)); isServer && !isClient {
			return asServer
		} else if isClient && !isServer {
			return asClient
		}
	}
	return unknown
}

var (
	usageLabel = lazy.Compile(`(?i)^.*?\busage\b( of)?:?\s*`)
	// synopsisWord matches a group in brackets, which may hold one more, or a bare word.
	synopsisWord = lazy.Compile(`\[(?:[^\[\]]|\[[^\]]*\])*\]|[^\s<\[]*(?:<[^>]*>[^\s<\[]*)+|\S+`)
	// optionLine has the flags with their value, and then what they are for.
	optionLine = lazy.Compile(`^\s*\[?((?:--?[a-zA-Z][\w-]*(?:[ =](?:<[^>]*>|\[[^\]]*\]|[A-Z_#]+\b|arg\b|[a-z_]+(?:\t|  |:|$)))?(?:\s*[,|/]\s*| +)?)+)\]?[\s:-]*(.*)`)
	flagName   = lazy.Compile(`(?:^|[\s,|/])(--?[a-zA-Z][\w-]*=?)`)
	anyOptions = lazy.Compile(`(?i)^(options?|opts|flags|args)?$`)
	aside      = lazy.Compile(`(?i)\(.*|\[.*|\bdefault.*`)
)

// readUsage gives the forms that a usage text lists. One with no synopsis has its options.
func readUsage(text string) (forms []form) {
	var options form
	name := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		labelled := usageLabel().FindString(line)
		words := synopsisWord().FindAllString(strings.TrimPrefix(strings.TrimSpace(line[len(labelled):]), "or:"), -1)
		switch m := optionLine().FindStringSubmatch(line); {
		case m != nil:
			options = append(options, readOption(m[1], m[2]))
		case len(words) == 0:
		case name == "" || labelled != "" || words[0] == name && options == nil && len(words) > 1 && strings.ContainsAny(line, "<["):
			name, forms = words[0], append(forms, readSynopsis(words[1:]))
		}
	}
	if forms == nil {
		forms = []form{nil}
	}
	for i := range forms {
		forms[i] = forms[i].with(options)
	}
	return forms
}

// with adds options to a synopsis. Their lines say more than it does.
func (f form) with(options form) (all form) {
	for _, option := range options {
		if at := slices.IndexFunc(f, func(a argument) bool { return a.flag == option.flag }); at < 0 {
			all = append(all, option)
		} else if f[at].meaning == unknown || option.meaning == asServer || option.meaning == asClient {
			option.optional = f[at].optional
			f[at] = option
		}
	}
	return append(all, f...)
}

func readOption(flags, purpose string) argument {
	names := flagName().FindAllStringSubmatch(flags, -1)
	value := strings.Trim(flagName().ReplaceAllString(flags, ""), " \t,|/:")
	a := argument{flag: names[0][1], label: value, optional: true}
	long, purpose := names[len(names)-1][1], aside().ReplaceAllString(purpose, "")
	if len(long) == 2 {
		long = ""
	}
	mode := modeOf(long, purpose)
	switch a.understand(long, purpose, value); {
	case value == "" && mode != unknown && (a.meaning == unknown || a.meaning == hostName && mode == asServer):
		a.meaning = mode
	case mode == asClient && value != "" && (a.meaning == unknown || a.meaning == hostName || a.meaning == address):
		a.meaning, a.role = max(a.meaning, address), client
	}
	return a
}

func readSynopsis(words []string) (f form) {
	for i := 0; i < len(words); i++ {
		word, optional := strings.CutPrefix(words[i], "[")
		if optional {
			word = strings.TrimSuffix(word, "]")
		}
		switch {
		case word == "," || word == "-" || word == "#" || word == "--" || strings.HasPrefix(word, "("):
			return f // the rest is prose
		case anyOptions().MatchString(wordsOf(word)):
		case optional && !strings.Contains(word, "|") && strings.ContainsAny(word, "<[-") && strings.Contains(word, " "):
			for _, a := range readSynopsis(synopsisWord().FindAllString(word, -1)) {
				a.optional = true
				f = append(f, a)
			}
		case word[0] == '-':
			flag, value, joined := strings.Cut(word, "=")
			if joined {
				flag += "="
			} else if !optional && i+1 < len(words) && !strings.ContainsAny(words[i+1][:1], "-[") {
				value, i = words[i+1], i+1
			}
			f = append(f, readFlag(flag, value, optional))
		default:
			f = append(f, readPlace(word, optional)...)
		}
	}
	return f
}

func readFlag(flag, value string, optional bool) argument {
	a := argument{flag: flag, label: flag + " " + value, optional: optional}
	switch {
	case value == "":
		a.meaning = modeOf(flag)
	case len(flag) > 2:
		a.understand(flag, value)
	default: // one letter says little
		a.understand(value)
	}
	return a
}

// readPlace reads an argument that is known by its place. A choice of ends gives both.
func readPlace(word string, optional bool) (f form) {
	choices := strings.Split(strings.Trim(word, "<>{}"), "|")
	for _, choice := range choices {
		if mode := modeOf(choice); mode != unknown && !strings.Contains(wordsOf(choice), " ") && (len(choices) > 1 || word == wordsOf(word) && !optional) {
			f = append(f, argument{word: strings.TrimSpace(choice), meaning: mode})
		}
	}
	if f != nil {
		return f
	}
	a := argument{label: word, optional: optional}
	if len(choices) > 1 && plainName().MatchString(choices[0]) {
		a.word = choices[0]
	} else {
		a.understand(word)
	}
	return form{a}
}
