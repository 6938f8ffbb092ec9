package source

import (
	"fmt"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// hideLogin gives the address with a made-up user in place of its login, and
// has git put the login back whenever it connects. A submodule's relative URL
// inherits that user as it would have inherited the login.
func (c *Copy) hideLogin(address string) string {
	scheme, login, rest := secret.CutLogin(address)
	if login == "" {
		return address
	}
	host, _, _ := strings.Cut(rest, "/")
	standIn := fmt.Sprintf("%swiregauge-login-%d@%s", scheme, len(c.logins), host)
	c.logins = append(c.logins, git.Setting{Key: "url." + scheme + login + "@" + host + "/.insteadOf", Value: standIn + "/"})
	return standIn + strings.TrimPrefix(rest, host)
}

// Environ gives the variables that git needs to reach the copy's remotes. They
// hold passwords, which the copy's own files do not.
func (c *Copy) Environ() []string { return git.Environ(c.logins) }
