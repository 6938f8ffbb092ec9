package source

import (
	"fmt"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// withLogin cuts a web address into its scheme, its user and password or its
// token, its host and the rest.
var withLogin = lazy.Compile(`(?i)^(.*?(?:http|ftp)s?://)([^/]*)@([^/]*)(.*)$`)

// hideLogin gives the address with a made-up user in place of its login, and
// has git put the login back whenever it connects. A submodule's relative URL
// inherits that user as it would have inherited the login.
func (c *Copy) hideLogin(address string) string {
	parts := withLogin().FindStringSubmatch(address)
	if parts == nil {
		return address
	}
	scheme, login, host, rest := parts[1], parts[2], parts[3], parts[4]
	standIn := fmt.Sprintf("%swiregauge-login-%d@%s", scheme, len(c.logins), host)
	c.logins = append(c.logins, git.Setting{Key: "url." + scheme + login + "@" + host + "/.insteadOf", Value: standIn + "/"})
	return standIn + rest
}

// Environ gives the variables that git needs to reach the copy's remotes. They
// hold passwords, which the copy's own files do not.
func (c *Copy) Environ() []string { return git.Environ(c.logins) }
