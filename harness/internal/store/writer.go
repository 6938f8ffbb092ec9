package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// Writer makes changes to a store. Every change goes through it, and so past
// its refusal of pull-request builds.
type Writer struct {
	Path   string
	Source result.Source // of this process: its Author signs the change
	Reason string
	DryRun bool // do everything but write

	Branch  string // for new series, in place of the run's own
	Force   bool   // store a refresh that is confirmed worse
	Partial bool   // store the cases that were measured though others failed

	link *link // see Hold
}

// Refusal is a run that was not stored because of what it measured.
type Refusal struct {
	Why string
	// Found is set where the run found a regression or corrupt data, and not
	// where it could not measure.
	Found bool
}

func (r *Refusal) Error() string { return r.Why }

// Check reports why a change would be refused whatever it held. Call it before
// a long measurement.
func (w Writer) Check(ctx context.Context) error {
	if err := w.mayWrite(); err != nil {
		return err
	}
	return w.link.check(ctx, w.Path, w.DryRun)
}

func (w Writer) mayWrite() error {
	if w.DryRun || w.Source.PullRequest == "" {
		return nil
	}
	return fmt.Errorf("this is a build of pull request %s, and a pull-request build never writes to the baseline store; "+
		"make the change from the target branch, or see what it would do with --dry-run", w.Source.PullRequest)
}

// NeedReason refuses a change that has no reason for the log.
func (w Writer) NeedReason() error {
	if strings.TrimSpace(w.Reason) == "" {
		return errors.New("say why with --reason TEXT: the log keeps it")
	}
	return nil
}

// read gives the state that a change starts from.
func (w Writer) read(ctx context.Context) (*Ledger, error) {
	if err := w.mayWrite(); err != nil {
		return nil, err
	}
	return w.link.read(ctx, w.Path)
}

// write is the only way to a writable store.
func (w Writer) write(ctx context.Context, change func(*baselines.Store) error) error {
	if err := w.mayWrite(); err != nil || w.DryRun {
		return err
	}
	return w.link.change(ctx, w.Path, change)
}

// append reports false if the store had that very entry already. Otherwise it also adds
// the versions that follow from the entry.
func (w Writer) append(ctx context.Context, e *baselines.Entry, following ...*baselines.Entry) (added bool, err error) {
	entries := append([]*baselines.Entry{e}, following...)
	planned := make([]baselines.Entry, len(entries))
	for i, e := range entries {
		if err := e.Validate(); err != nil {
			return false, err
		}
		planned[i] = *e
	}
	added = true
	err = w.write(ctx, func(s *baselines.Store) error {
		for i, e := range entries {
			*e = planned[i] // after a lost race, it needs a time after the winner's
		}
		added, err = s.Append(ctx, e, following...)
		return err
	})
	return added, err
}

func (w Writer) entry(kind baselines.Kind) *baselines.Entry {
	return &baselines.Entry{Kind: kind, Author: w.Source.Author, Reason: secret.Mask(strings.TrimSpace(w.Reason))}
}
