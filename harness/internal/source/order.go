package source

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/git"
)

// Order gives the ids of some commits and of all their history, children before
// their parents and otherwise the newest first. It leaves out those that the clone lacks.
func (r *Repo) Order(ctx context.Context, ids []string) ([]string, error) {
	// Git would take any other text for an option or a range.
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return len(id) < 40 || strings.Trim(id, "0123456789abcdef") != "" })
	if len(ids) == 0 {
		return nil, nil
	}
	command := git.Command{Dir: r.Root, Stdin: strings.NewReader(strings.Join(ids, "\n") + "\n")}
	out, err := command.Run(ctx, "rev-list", "--date-order", "--ignore-missing", "--stdin")
	return split(out, '\n'), err
}

// Committed gives the time at which a commit was made, or last amended or rebased.
func (r *Repo) Committed(ctx context.Context, id string) (time.Time, error) {
	out, err := r.git(ctx, "log", "--max-count=1", "--no-show-signature", "--format=%ct", "--end-of-options", id, "--")
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(out, 10, 64)
	return time.Unix(seconds, 0), err
}

// Precedes reports whether a commit is known to lie before another.
func (r *Repo) Precedes(ctx context.Context, commit, later string) bool {
	return commit != later && r.isAncestor(ctx, commit, later)
}
