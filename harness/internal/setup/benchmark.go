package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// sweep is the sizes of a benchmark that takes one.
var sweep = []record.Size{record.Bytes(64), record.Bytes(4 << 10), record.Bytes(64 << 10), record.Bytes(1 << 20)}

// end is a program, and the way in which it is called.
type end struct {
	program
	form form
}

// benchmark is a program that runs alone, or a client with its server.
type benchmark struct {
	name   string
	client end
	server *end
	// defaultTime says that it has an option for its duration, and is left to its default.
	defaultTime bool
}

// values is what is put into a benchmark's arguments, besides the size.
type values struct {
	address string
	count   int
	seconds string
}

// The ways to write an address. All are of the loopback interface.
const (
	loopback = "127.0.0.1"
	hostPort = loopback + ":{port}"
	tcpURL   = "tcp://" + hostPort
)

// takes reports whether the benchmark is given such an argument.
func (b benchmark) takes(m meaning) bool {
	return b.client.form.has(m) || b.server != nil && b.server.form.has(m)
}

// runsForATime reports whether a launch lasts as long however fast the build is.
func (b benchmark) runsForATime() bool {
	return b.defaultTime || b.client.form.setsDuration() || b.server != nil && b.server.form.setsDuration()
}

// setsDuration reports whether the form has a duration, other than an option that gives way to a count.
func (f form) setsDuration() bool {
	at := slices.IndexFunc(f, func(a argument) bool { return a.meaning == seconds || a.meaning == milliseconds })
	return at >= 0 && (!f[at].optional || f[at].flag == "" || !f[:at].has(messageCount))
}

// withDefaults gives the benchmark without the options that only set how much it does.
func (b benchmark) withDefaults() benchmark {
	plain := func(e end) *end {
		e.form = slices.DeleteFunc(slices.Clone(e.form), func(a argument) bool {
			return a.optional && slices.Contains([]meaning{messageSize, messageCount, seconds, milliseconds}, a.meaning)
		})
		return &e
	}
	b.defaultTime = b.takes(seconds) || b.takes(milliseconds)
	if b.client = *plain(b.client); b.server != nil {
		b.server = plain(*b.server)
	}
	return b
}

// lacksServer reports whether a program that runs alone seems to connect to another.
func (b benchmark) lacksServer() bool {
	if b.server != nil || b.client.framework != nil {
		return false
	}
	r, _ := b.client.role()
	name := strings.ToLower(b.name)
	return strings.Contains(name, "client") && !strings.Contains(name, "server") || slices.ContainsFunc(b.client.form, func(a argument) bool {
		return a.meaning == hostName && !a.optional || (a.meaning == address || a.meaning == hostName || a.meaning == portNumber) && (r == client || a.role == client)
	})
}

// sizes gives those to launch it at.
func (b benchmark) sizes() []record.Size {
	if client, server, _ := b.commands(values{}); slices.ContainsFunc(slices.Concat(client, server), func(word string) bool { return strings.Contains(word, "{size}") }) {
		return sweep
	}
	return []record.Size{{}}
}

func (b benchmark) makesRoundTrips() bool {
	return slices.ContainsFunc(b.client.form, func(a argument) bool { return strings.Contains(wordsOf(a.label), "trip") }) ||
		b.server != nil && ofLatency().MatchString(wordsOf(b.name))
}

// usualCount is a number of messages that most software moves in tens of milliseconds.
func (b benchmark) usualCount(size record.Size) int {
	most := 50_000
	if ofLatency().MatchString(wordsOf(b.name)) || b.makesRoundTrips() {
		most = 1000
	}
	return rounded(float64(min(most, (64<<20)/int(max(size.Int64(), 1)))))
}

// commands gives the two commands. The error names an argument that is needed, and not understood.
func (b benchmark) commands(v values) (clientArgv, serverArgv []string, err error) {
	// A port is of use only if both ends can be told it.
	port := b.server == nil || b.client.form.has(portNumber, address) && b.server.form.has(portNumber, address)
	clientArgv, err = b.client.command(client, v, port, false)
	if b.server != nil {
		var serverErr error
		serverArgv, serverErr = b.server.command(server, v, port, b.server.name == b.client.name)
		err = cmp.Or(err, serverErr)
	}
	return clientArgv, serverArgv, err
}

// command fills in a form. both says that the program is a server that can also be the client.
func (e end) command(as role, v values, port, both bool) (argv []string, err error) {
	if e.framework != nil {
		return e.argv(e.framework.args...), nil
	}
	var args []string
	given, gap := make(map[meaning]bool), false
	for _, a := range e.form {
		value, known := e.valueOf(a, v)
		switch {
		case a.meaning == asServer && as != server, a.meaning == asClient && as != client:
			continue
		case !a.optional && !known:
			err = cmp.Or(err, fmt.Errorf("%s needs %s, and its usage does not tell what to give", e.name, strings.TrimSpace(a.label)))
			value = strings.ToUpper(strings.ReplaceAll(wordsOf(a.label), " ", "_"))
		case !a.optional:
		case a.flag == "" && gap, !known, given[a.meaning], a.meaning == workers && a.flag != "",
			a.meaning == portNumber && !port,
			a.meaning == messageCount && a.flag != "" && (given[seconds] || given[milliseconds]),
			(a.meaning == seconds || a.meaning == milliseconds) && a.flag != "" && given[messageCount],
			(a.meaning == hostName || a.meaning == address) && (a.role != either && a.role != as || both && a.role == either && a.meaning == hostName):
			gap = gap || a.flag == ""
			continue
		}
		given[a.meaning] = true
		if strings.HasSuffix(a.flag, "=") {
			args = append(args, a.flag+value)
		} else {
			args = append(args, strings.Fields(a.flag+" "+value)...)
		}
	}
	return e.argv(args...), err
}

func (e end) valueOf(a argument, v values) (value string, known bool) {
	if a.meaning == address && e.form.has(portNumber) {
		a.meaning = hostName
	}
	value, known = map[meaning]string{
		address: v.address, hostName: loopback, portNumber: "{port}", messageSize: "{size}", messageCount: strconv.Itoa(v.count),
		seconds: v.seconds, milliseconds: strconv.Itoa(int(goodLength.Milliseconds())), workers: "1", asServer: "", asClient: "",
	}[a.meaning]
	return cmp.Or(a.word, value), known || a.word != ""
}

// guess gives a benchmark's tests as far as its source tells them.
func (b benchmark) guess(address string) (tests []test) {
	prints, readable := b.client.prints, b.client.readable || b.client.framework != nil
	if b.server != nil && b.server.prints != prints {
		prints, readable = prints+b.server.prints, readable || b.server.readable
	}
	// Of several figures, some may be printed only on request.
	figures := b.bestFigures(prints, "")
	if len(figures) > 1 {
		figures = figures[:1]
		figures[0].metric, _, _ = strings.Cut(figures[0].metric, "_")
	}
	for _, size := range b.sizes() {
		t := b.test(size, values{address, b.usualCount(size), "1"})
		if !readable {
			t = b.gating(t, figures)
		}
		if tests = append(tests, t); t.leftOut != "" {
			break
		}
	}
	return tests
}

func (b benchmark) test(size record.Size, v values) test {
	t := test{name: b.name}
	if size.Known() {
		t.sizes = []record.Size{size}
	}
	if b.client.framework != nil {
		t.metrics = b.client.framework.metrics
	}
	var err error
	if t.command, t.server, err = b.commands(v); err != nil {
		t.leftOut = err.Error()
	}
	// It would call whatever listens at its own default, or time how fast it is refused.
	if b.lacksServer() {
		t.leftOut = "it seems to be a client, and no server was found for it"
	}
	return t
}

// addresses lists the ways to write one, beginning with the likeliest for this project.
func (p *project) addresses(programs []program) []string {
	text := p.read("README.md") + p.read("README")
	for _, b := range programs {
		text += b.prints + b.usage
	}
	hasURL := func(file string) bool {
		return isSource().MatchString(file) && strings.Contains(p.read(file), `"tcp://`)
	}
	if strings.Contains(text, "tcp://") || slices.ContainsFunc(p.files[:min(len(p.files), 5000)], hasURL) {
		return []string{tcpURL, hostPort, loopback}
	}
	return []string{hostPort, tcpURL, loopback, "http://" + hostPort}
}

var isSource = lazy.Compile(`\.(c|cc|cpp|cxx|rs|py)$`)
