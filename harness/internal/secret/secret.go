// Package secret keeps passwords and tokens out of what wiregauge prints and
// saves. Every log and report passes through Mask.
//
// A secret is found in two ways. Some text gives it away, as in API_TOKEN=... or
// an address with a password. And one that has been learnt, from the environment
// or from what the user typed, is known wherever it turns up again.
package secret

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
)

// mask stands in for a secret.
const mask = "***"

// shortest is the length under which a value is too likely to be other text as well.
const shortest = 6

// known holds the secrets that have been learnt, the longest first.
var known struct {
	sync.RWMutex
	values  []string
	numbers []string // kept apart, since one is no secret inside a longer number
	public  []string // parts of names that only look like secrets
}

var learnEnvironment = sync.OnceFunc(func() { LearnSettings(os.Environ()...) })

// LearnCommand takes note of the secrets that a command's arguments give away.
func LearnCommand(args []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		if strings.HasPrefix(name, "-") && isSecret(name, value) {
			learn(value)
		}
		if name != "--filter" && (i == 0 || args[i-1] != "--filter") { // which names cases
			learnRevealed(arg)
		}
	}
}

func learnRevealed(text string) {
	replaceRevealed(text, func(value string) string {
		if !strings.Contains(text, "//"+value+"@") {
			learn(value)
			return value
		}
		user, password, _ := strings.Cut(value, ":")
		learn(password)
		if likeToken().MatchString(user) && strings.ContainsAny(user, "0123456789") {
			learn(user)
		}
		return value
	})
}

// LearnSettings is LearnCommand for variables, as NAME=VALUE.
func LearnSettings(settings ...string) {
	for _, setting := range settings {
		if name, value, _ := strings.Cut(setting, "="); isSecret(name, value) {
			for line := range strings.Lines(value) {
				learn(strings.TrimSpace(line))
			}
		}
		learnRevealed(setting)
	}
}

// learn also keeps the forms that a value takes when it is quoted.
func learn(value string) {
	if len(value) < shortest {
		return
	}
	known.Lock()
	defer known.Unlock()
	if strings.Trim(value, "0123456789") == "" {
		known.numbers = append(known.numbers, value)
		return
	}
	for _, form := range []string{value, strings.Trim(strconv.Quote(value), `"`), strings.Trim(shellquote.Join(value), "'"), url.QueryEscape(value)} {
		if len(form) >= shortest && !slices.Contains(known.values, form) {
			known.values = append(known.values, form)
		}
	}
	slices.SortFunc(known.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Exempt keeps a case's id whole, where it only seems to hold a secret: a plain word
// or a size that is also a password, such as "postgres", or a parameter, such as
// key=rsa2048-pss. An id that is a command line or an address may well hold a real one.
func Exempt(name string) {
	learnEnvironment()
	known.Lock()
	defer known.Unlock()
	known.values = slices.DeleteFunc(known.values, func(value string) bool { return strings.Contains(name, value) && plainWord().MatchString(value) })
	known.numbers = slices.DeleteFunc(known.numbers, func(number string) bool { return slices.Contains(strings.Split(name, "/"), number) })
	if !strings.ContainsAny(name, " ?@") {
		replaceRevealed(name, func(value string) string {
			if !slices.Contains(known.public, value) {
				known.public = append(known.public, value)
			}
			return value
		})
	}
}

// maskNumbers masks a run of digits that is a secret. One that starts with an escape,
// such as %22, does not show where its number begins, so any part of it may be one.
func maskNumbers(run string) string {
	escaped := strings.ContainsAny(run, `%\`)
	for _, number := range known.numbers {
		if escaped || run == number {
			run = strings.ReplaceAll(run, number, mask)
		}
	}
	return run
}

// Mask gives text without its secrets.
func Mask(text string) string {
	learnEnvironment()
	known.RLock()
	defer known.RUnlock()
	for _, value := range known.values {
		text = strings.ReplaceAll(text, value, mask)
	}
	if len(known.numbers) > 0 {
		text = digits().ReplaceAllStringFunc(text, maskNumbers)
	}
	return replaceRevealed(text, func(value string) string {
		if slices.Contains(known.public, strings.TrimRight(value, "$,:")) {
			return value
		}
		return mask
	})
}
