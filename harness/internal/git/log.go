package git

import (
	"context"
	"strings"
)

// Commit is one commit of a branch's own line.
type Commit struct {
	ID      string
	Parent  string // the first
	Author  string // the name alone, since it may go on a public page
	Subject string
	Body    string
}

// FirstParents gives some commits, and those that their first parents lead to,
// back to the commit oldest. A merged branch is thus one commit. The ids must be
// whole, and the clone in dir must have them.
func FirstParents(ctx context.Context, dir string, ids []string, oldest string) (map[string]Commit, error) {
	const fields = 5
	command := Command{Dir: dir, Stdin: strings.NewReader(strings.Join(ids, "\n") + "\n" + oldest + "^!\n")}
	out, err := command.Run(ctx, "log", "-z", "--first-parent", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%P%n%aN%n%s%n%b", "--stdin")
	commits := make(map[string]Commit)
	for entry := range strings.SplitSeq(out, "\x00") {
		if f := strings.SplitN(entry, "\n", fields); len(f) == fields {
			parent, _, _ := strings.Cut(f[1], " ")
			commits[f[0]] = Commit{ID: f[0], Parent: parent, Author: f[2], Subject: f[3], Body: f[4]}
		}
	}
	return commits, err
}
