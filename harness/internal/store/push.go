package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/git"
)

// These times count from a signal, after which Jenkins allows about five seconds.
const (
	pushGrace  = time.Second     // for a push that is under way to finish
	fetchGrace = 4 * time.Second // for finding out whether it arrived
)

// proposal is a commit on top of the fetched branch.
type proposal struct {
	commit string   // "" if nothing changed
	added  []string // the names of its new files
}

// send pushes a proposal. It gives a refusal if another try may succeed, and an
// error if none should be made; with neither, the branch has the proposal.
func (b *branch) send(ctx context.Context, p proposal, pause func()) (refusal, err error) {
	if ctx.Err() != nil {
		return nil, b.notWritten(context.Cause(ctx))
	}
	pushing, done := withGrace(ctx, pushGrace)
	defer done()
	fetching, done := withGrace(ctx, fetchGrace)
	defer done()
	failure := b.push(pushing, p.commit)
	if failure == nil {
		b.tip = p.commit
		return nil, nil
	}
	hung := errors.Is(failure, git.ErrSilent) || errors.Is(failure, errTooLong)
	if !hung {
		pause()
	}
	// The push may have arrived and only its answer been lost.
	arrived, err := b.has(fetching, p)
	switch cause := context.Cause(ctx); {
	case arrived:
		return nil, nil
	case cause == nil && err == nil && !hung:
		return failure, nil
	case strings.Contains(failure.Error(), "rejected]"): // the server's own answer
		return nil, b.notWritten(failure)
	case cause != nil:
		failure = cause
	}
	// A server goes on with a push that it has received, whatever becomes of the client.
	return nil, fmt.Errorf("%s: the push did not finish (%w), and it is not known whether the change arrived or still will; to find out, run: %s",
		b.db, failure, Command(b.db, "log", "--runs"))
}

func (b *branch) notWritten(cause error) error {
	return fmt.Errorf("%s: nothing was written: %w", b.db, cause)
}

// has fetches the branch, and reports whether it holds the proposal.
func (b *branch) has(ctx context.Context, p proposal) (bool, error) {
	if err := b.fetch(ctx); err != nil || b.tip == p.commit {
		return err == nil, err
	}
	t, err := b.readTree(ctx, func(string, io.Reader) error { return nil })
	lacks := func(name string) bool { return !t.has(name) }
	return err == nil && len(p.added) > 0 && !slices.ContainsFunc(p.added, lacks), err
}

// withGrace gives a context that ends some time after ctx does.
func withGrace(ctx context.Context, by time.Duration) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}
