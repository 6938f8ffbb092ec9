package main

import (
	_ "embed"
	"fmt"
	"strings"
)

// library is what edits are made to.
type library struct {
	name, source string // the source is a txtar
	// build installs it into {prefix}, and pinned does so with its functions aligned.
	build, pinned string
	// hot is the function that takes the time, in the file of the prefix.
	hot, file string
	// harmless are the kinds of edit that do nothing to the benchmark's work. The text of
	// each is repeated, with a number in place of #.
	harmless  []edit
	slowdowns []slowdown
}

// edit replaces some text in the source.
type edit struct{ name, old, text string }

// slowdown is an edit with an amount of work in place of #. The sources have room for up to
// mostTimes the usual amount.
type slowdown struct {
	usual int
	edit
}

const mostTimes = 8

func (s slowdown) of(amount int) edit {
	return edit{s.name, s.old, strings.ReplaceAll(s.text, "#", fmt.Sprint(amount))}
}

// The places that the sources mark.
const (
	inBase    = "/*BASE*/"
	inDial    = "/*COLD*/"
	afterDial = "/*FUNCTIONS*/"
	inSend    = "/*SEND*/"
)

// sizes is how many edits are made of each harmless kind.
const sizes = 6

// times gives a harmless edit with its text n times over, numbered from first.
func (e edit) times(n, first int) edit {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, strings.ReplaceAll(e.text, "#", fmt.Sprint(first+i)))
	}
	return edit{fmt.Sprintf("%s, %d times", e.name, n), e.old, text.String()}
}

var (
	//go:embed go.txtar
	goSource string
	//go:embed c.txtar
	cSource string
)

var goLibrary = library{
	name: "Go", source: goSource, hot: "example.com/frame.mask", file: "bench",
	build: "go test -c -o {prefix}/bench", pinned: "go test -c -ldflags=-funcalign=64 -o {prefix}/bench",
	harmless: []edit{
		{"a default", inDial, `if o.Limits[#] == 0 { o.Limits[#] = 100 + # }`},
		{"a check", inDial, `if o.Limits[#] < 0 { return nil, errors.New("limit # is negative") }`},
		{"a longer error message", inDial, `if len(o.Host) == 200+# { return nil, errors.New("the name " + o.Host + " is too long") }`},
		{"a log line", inDial, `if o.Limits[#] > 999 { println("large limit", #) }`},
		{"a new function", afterDial, "var ready# bool\nfunc init() { ready# = len(HeaderBytes) > Padding; setUp#() }\n//go:noinline\nfunc setUp#() { if ready# { println(#) } }"},
	},
	slowdowns: []slowdown{
		{48, edit{"data alone: a constant", "Padding = 8", "Padding = 8 + #"}},
		{48, edit{"data alone: a table", "{8, 8, 8, 8}", "{8, 8 + 2*#, 8, 8 + 2*#}"}},
		{48, edit{"a trailer", inSend, "n += #"}},
		{48, edit{"a second pass", inSend, "mask(c.key, 0, c.wire[1024:1024+#])"}},
		{16, edit{"a checksum", inSend, "for _, b := range message[:#] { c.sum += b }"}},
		{40, edit{"a scan", inSend, "for _, b := range message[:#] { if b > 127 { return 0 } }"}},
		{5, edit{"locks", inSend, "for range # { c.lock.Lock(); c.lock.Unlock() }"}},
		{16, edit{"atomics", inSend, "for range # { c.sent.Add(1) }"}},
		{2, edit{"allocations", inSend, "for range # { c.spare = make([]byte, 4) }"}},
		{4, edit{"copies", inSend, "for range # { copy(c.wire[1024:], message) }"}},
	},
}

var cLibrary = library{
	name: "C", source: cSource, hot: "frame_mask", file: "libframe.so",
	build: "make install PREFIX={prefix}", pinned: "make install PREFIX={prefix} CC='cc -falign-functions=64'",
	harmless: []edit{
		{"a default", inDial, `if (!o->limits[#]) o->limits[#] = 100 + #;`},
		{"a check", inDial, `if (o->limits[#] < 0) return "limit # is negative";`},
		{"a longer error message", inDial, `if (strlen(o->host) == 200 + #) { fprintf(stderr, "the name %s is too long\n", o->host); return "bad name #"; }`},
		{"a log line", inDial, `if (o->limits[#] > 999) printf("large limit %d\n", #);`},
		{"a new function", afterDial, `int frame_limit#(struct options *o) { return o->limits[#]; }`},
	},
	slowdowns: []slowdown{
		{48, edit{"data alone: a constant", "frame_padding = 8", "frame_padding = 8 + #"}},
		{48, edit{"data alone: a table", "{8, 8, 8, 8}", "{8, 8 + 2*#, 8, 8 + 2*#}"}},
		{48, edit{"a trailer", inSend, "n += #;"}},
		{48, edit{"a second pass", inSend, "frame_mask(c->key, 0, c->wire + 1024, #);"}},
		{40, edit{"a checksum", inSend, "for (int i = 0; i < #; i++) c->sum = c->sum * 3 + ((const char *)message)[i];"}},
		{56, edit{"a scan", inSend, "for (int i = 0; i < #; i++) if (((const signed char *)message)[i] < 0) return 0;"}},
		{4, edit{"locks", inSend, "for (int i = 0; i < #; i++) { pthread_mutex_lock(&c->lock); pthread_mutex_unlock(&c->lock); }"}},
		{16, edit{"atomics", inSend, "for (int i = 0; i < #; i++) c->sent++;"}},
		{3, edit{"allocations", inSend, "for (int i = 0; i < #; i++) { c->spare = malloc(32); free(c->spare); }"}},
		{6, edit{"copies", inSend, "for (int i = 0; i < #; i++) memcpy(c->wire + 1024, message, length / 2 - i);"}},
	},
}
