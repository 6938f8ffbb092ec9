package secret

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// secretWords are what secrets are called.
const secretWords = `token|secrets?|passw(or)?d|passphrase|creds|credentials?|auth_config|jwt(_v\d)?|(api|access|private|secret)[_-]?key(_id)?`

var (
	// certainName matches a variable that is named as a secret and as nothing else.
	certainName = lazy.Compile(`(?i)(^|_)(` + secretWords + `|psw)$`)
	// secretName matches a name whose value is a secret, and keyName one whose value
	// is a secret if it looks random.
	secretName = lazy.Compile(`(?i)(` + secretWords + `)([^a-z]|$)|[_.-](pwd|psw)$|[_.-]pass([_.-]|$)|^(ssh)?pass$|^(?-i:[Pp]wd)$`)
	keyName    = lazy.Compile(`(?i)(^|[_.-])(([a-z]{4,})?key|pat|auth|cookie|sig|signature|webhook(_url)?)$`)
	// aboutSecret matches a name whose value only says where a secret is, or what it is like.
	aboutSecret = lazy.Compile(`(?i)[_.-](file|path|dir|ur[il]|name|helper|size|bytes|limit|len|length|count|rate|ttl)$`)
	// harmless matches a switch, a small number, and a reference to a variable.
	harmless = lazy.Compile(`^(?i:|true|false|y|n|yes|no|on|off|none|null|\d{1,3}|\*+|\$[({]?[a-z_]+[)}]?|\$\(.*)$`)
	// likeToken matches what is too long and too odd for the user's name in an address.
	likeToken = lazy.Compile(`^[\w.-]{20,}$`)
	digits    = lazy.Compile(`(?:%|\\[ux]?)[[:xdigit:]]+|\d+`)
	plainWord = lazy.Compile(`^[A-Za-z][a-z]{0,10}$`)
)

func isSecret(name, value string) bool {
	if harmless().MatchString(value) {
		return false
	}
	random := len(value) >= 8 && !plainWord().MatchString(value)
	return secretName().MatchString(name) && !aboutSecret().MatchString(name) || keyName().MatchString(name) && random
}

// IsCertain reports whether a variable holds a secret beyond doubt. Mask hides
// more than that, as in LLVM_PASS_LIST=..., because a wrong guess costs it little.
// A name in lower case may be a setting of configure, such as with_jwt.
func IsCertain(name, value string) bool {
	return name == strings.ToUpper(name) && certainName().MatchString(name) && !harmless().MatchString(value)
}

// A value is in quotes, which may be escaped, or runs to the end of its word. It
// never takes the quote that ends a JSON string.
const value = `(?:\\"([^"\\\s,:}\]](?:\\[^"nt]|[^"\\\n])*)\\"|"([^"\s,:}\]][^"\n]*)"|'([^'\s][^'\n]*)'|((?:\\[^"nt]|[^\s"'&;\\])+))`

// A sign is text that gives a secret away. The secret is its last group that matched.
type sign struct {
	pattern lazy.Regexp
	// holds, if set, says whether a match is one, given its first group.
	holds func(name, value string) bool
}

var signs = []sign{
	{pattern: lazy.Compile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)(?:-----END|$)`)},
	{pattern: loginPattern(`\s"'`)},
	{pattern: lazy.Compile(`(?i)authorization["']?(?:: ?|=)["']?(?:\w+\\? )?([\w.~+/=-]{6,})|\bbearer\\? ([\w.~+/=-]{12,})`)},
	{pattern: lazy.Compile(`\b((?:gh[pousr]_|github_pat_|gl(?:pat|cbt|rt|dt)-|xox[abpr]-)[\w-]{16,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*)`)},
	{pattern: lazy.Compile(`\s(?:-u|--user)[ =]["']?[\w.@-]+:([^\s"']{4,})`)},
	// After a slash, NAME=VALUE is part of a case's id.
	{lazy.Compile(`(?:^|[^\w./-])([\w.-]*(?i:` + nameWords + `)[\w.-]*)=` + value), isSecret},
	{lazy.Compile(`(?:^|[\s"'])(--?[\w-]*(?i:` + nameWords + `)[\w-]*) ` + value), func(name, value string) bool {
		return isSecret(name, value) && len(value) > 3 && value[0] != '-'
	}},
	// This may also be a sentence, or a line of a benchmark's figures.
	{lazy.Compile(`(?:^|[^\w./-])([\w.-]*(?i:` + nameWords + `)[\w.-]*)(?:\\?["'])?: ?(?:\\")??` + value), func(name, value string) bool {
		return isSecret(name, value) && name != "PASS" && len(value) >= shortest && !plainWord().MatchString(value) && !figure().MatchString(value)
	}},
}

var figure = lazy.Compile(`^\d+\.\d+`)

// nameWords are those of which every secret's name has one.
const nameWords = "token|secret|pass|cred|jwt|key|pwd|psw|pat|auth|cookie|sig|webhook"

// clues are in all text that some sign matches. Most text has none, and is spared the search.
var clues = append(strings.Split(nameWords, "|"), "@", "bearer", "-u", "gh", "gl", "xox", "kia", "sia", "eyj")

// replaceRevealed puts what replace gives in place of each secret that text gives away.
func replaceRevealed(text string, replace func(value string) string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
		return text
	}
	for _, s := range signs {
		var out strings.Builder
		done := 0
		for _, groups := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			last := len(groups) - 2
			for groups[last] < 0 {
				last -= 2
			}
			from, to := groups[last], groups[last+1]
			if found := text[from:to]; s.holds == nil || s.holds(text[groups[2]:groups[3]], found) {
				out.WriteString(text[done:from] + replace(found))
				done = to
			}
		}
		text = out.String() + text[done:]
	}
	return text
}
