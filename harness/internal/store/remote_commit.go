package store

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// identity is who makes the store's commits.
type identity struct{ name, address string }

// committer gives the identity that git would use in the checkout, since a server may
// refuse an address that it does not know. `git var` will not do: it makes up what
// is not set from the host's name, or fails for an address that has no name.
func committer(ctx context.Context) identity {
	set := make(map[string]string)
	settings, _ := git.Command{Query: true}.Run(ctx, "config", "--null", "--get-regexp", `^(user|committer)\.(name|email)$`)
	for setting := range strings.SplitSeq(settings, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		set[key] = value
	}
	return identity{
		name:    cmp.Or(os.Getenv("GIT_COMMITTER_NAME"), set["committer.name"], set["user.name"], "wiregauge"),
		address: cmp.Or(os.Getenv("GIT_COMMITTER_EMAIL"), set["committer.email"], set["user.email"], os.Getenv("EMAIL"), "wiregauge@localhost"),
	}
}

// beginCommit gives the start of a commit to a local ref, for git fast-import. The
// author is a name, or "" for the committer's.
func (r *remote) beginCommit(ctx context.Context, ref, author, subject string) string {
	if r.committer == (identity{}) {
		r.committer = committer(ctx)
	}
	sign := func(name string) string {
		plain := strings.NewReplacer("<", "", ">", "").Replace
		return fmt.Sprintf("%s <%s> %d +0000", plain(words.Printable(name)), plain(words.Printable(r.committer.address)), time.Now().Unix())
	}
	// The store holds no source, so a push to it should start no build.
	message := words.Printable(subject) + " [skip ci]\n"
	return fmt.Sprintf("commit %s\nauthor %s\ncommitter %s\ndata %d\n%s", ref, sign(cmp.Or(author, r.committer.name)), sign(r.committer.name), len(message), message)
}
