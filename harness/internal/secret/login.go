package secret

import (
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// loginPattern matches an address from its scheme to the end of its login. That is a
// user with a password, or on the web a token alone. ends holds the characters
// that end an address.
func loginPattern(ends string) lazy.Regexp {
	const pattern = `(?i)\b(?:http|ftp)s?://([^/END?#]+|[^/END:@]*:\d*[^\d/END][^END]*)@|://[^/END:@]*:([^/END]+)@`
	return lazy.Compile(strings.ReplaceAll(pattern, "END", ends))
}

// anyLogin also takes a login that has quotes in it, which git accepts.
var anyLogin = loginPattern(`\s`)

// CutLogin cuts an address into its scheme with "://", its login, and what
// follows the "@". The login is "" if it has none.
func CutLogin(address string) (scheme, login, rest string) {
	match := anyLogin().FindStringIndex(address)
	if match == nil {
		return "", "", address
	}
	start := match[0] + strings.Index(address[match[0]:], "://") + len("://")
	return address[:start], address[start : match[1]-1], address[match[1]:]
}

// WithoutLogins gives text with the login taken out of each address.
func WithoutLogins(text string) string {
	return anyLogin().ReplaceAllStringFunc(text, func(match string) string {
		scheme, _, _ := CutLogin(match)
		return scheme
	})
}
