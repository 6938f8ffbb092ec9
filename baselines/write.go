package baselines

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
)

// Append adds an entry and those that follow from it, all or none. It fills in each
// one's ID and Version, and its Time if that is zero. It reports false, and adds
// nothing, if the store has the first already.
func (s *Store) Append(ctx context.Context, first *Entry, following ...*Entry) (added bool, err error) {
	entries := append([]*Entry{first}, following...)
	stored := make([]Entry, len(entries))
	for i, e := range entries {
		if err := e.Validate(); err != nil {
			return false, err
		}
		stored[i] = *e
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		for i := range stored {
			if added, err = s.appendNew(ctx, tx, &stored[i]); !added {
				break
			}
		}
		return err
	})
	if err != nil {
		return false, err
	}
	for i, e := range entries {
		*e = stored[i]
	}
	return added, nil
}

func (s *Store) appendNew(ctx context.Context, tx *sql.Tx, e *Entry) (added bool, err error) {
	if e.Time.IsZero() {
		if e.Time, err = nextTime(ctx, tx); err != nil {
			return false, err
		}
	}
	e.ID = e.digest()
	if s.archive != nil && s.archive.Has(e) {
		return false, nil
	}
	if added, err = isNew(ctx, tx, e); added {
		err = insert(ctx, tx, e)
	}
	return added && err == nil, err
}

// nextTime is now, unless another machine's clock ran ahead of ours: a new
// version must still come after all those that the store has.
func nextTime(ctx context.Context, tx *sql.Tx) (time.Time, error) {
	newest, err := selectEntries(ctx, tx, `WHERE version > 0 ORDER BY time DESC LIMIT 1`)
	now := time.Now().UTC()
	if len(newest) > 0 && !now.After(newest[0].Time) {
		return newest[0].Time.Add(time.Nanosecond), nil
	}
	return now, err
}

// Merged counts what a merge found.
type Merged struct {
	Versions int // new versions
	Runs     int // new recorded runs
	Known    int // entries that were there already
}

// Merge adds the entries of other stores that this one lacks, all or none.
func (s *Store) Merge(ctx context.Context, from ...*Store) (m Merged, err error) {
	if err := s.complete(ctx); err != nil {
		return m, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		m, err = merge(ctx, tx, from, func(e *Entry) error { return insert(ctx, tx, e) })
		return err
	})
	return m, err
}

// PlanMerge gives what Merge would, and changes nothing.
func (s *Store) PlanMerge(ctx context.Context, from ...*Store) (m Merged, err error) {
	if err := s.complete(ctx); err != nil {
		return m, err
	}
	err = s.read(ctx, func(tx *sql.Tx) error {
		m, err = merge(ctx, tx, from, func(*Entry) error { return nil })
		return err
	})
	return m, err
}

func merge(ctx context.Context, tx *sql.Tx, from []*Store, add func(*Entry) error) (m Merged, err error) {
	seen := make(map[string]bool)
	for _, source := range from {
		if err := source.complete(ctx); err != nil {
			return Merged{}, err
		}
		err := source.each(ctx, func(e *Entry) error {
			fresh, err := isNew(ctx, tx, e)
			switch {
			case err != nil:
				return fmt.Errorf("importing %s: %w", source.path, err)
			case !fresh || seen[e.ID]:
				m.Known++
				return nil
			case e.Kind == Record:
				m.Runs++
			default:
				m.Versions++
			}
			seen[e.ID] = true
			return add(e)
		}, "")
		if err != nil {
			return Merged{}, err
		}
	}
	return m, nil
}

// each passes visit whole entries, oldest first. It takes the lock anew for
// each, so that a slow consumer does not hold up writers.
func (s *Store) each(ctx context.Context, visit func(*Entry) error, where string, args ...any) error {
	entries, err := s.entries(ctx, where, args...)
	if err != nil {
		return err
	}
	for _, header := range entries {
		e, err := s.load(ctx, header.ID)
		if err == nil && e != nil { // nil if it was pruned meanwhile
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isNew reports whether the store lacks the entry. Having a different one
// under its id is an error.
func isNew(ctx context.Context, tx *sql.Tx, e *Entry) (bool, error) {
	have, err := selectWhole(ctx, tx, e.ID)
	if err != nil {
		return false, err
	}
	if have != nil && !bytes.Equal(appendEntry(nil, have), appendEntry(nil, e)) {
		return false, fmt.Errorf("entry %s differs from the one already there with that id; an edited entry needs a new id", e.ID)
	}
	return have == nil, nil
}

func insert(ctx context.Context, tx *sql.Tx, e *Entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := tx.QueryRow(`INSERT INTO entries (id, version, kind, time, measured, branch, commit_id,
			author, reason, host, pattern, new_name, expires, undoes)
		VALUES (?, iif(?, (SELECT coalesce(max(version), 0) + 1 FROM entries), NULL), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		RETURNING coalesce(version, 0)`,
		e.ID, e.Kind != Record, e.Kind, stamp(e.Time), stamp(e.Measured), e.Branch, e.Commit,
		e.Author, e.Reason, e.Host, e.Pattern, e.NewName, stamp(e.Expires), strings.Join(e.Undoes, " "),
	).Scan(&e.Version)
	for i := 0; i < len(e.Series) && err == nil; i++ {
		err = insertSeries(tx, e, e.Series[i])
	}
	return err
}

func insertSeries(tx *sql.Tx, e *Entry, s Series) error {
	var row int64
	err := tx.QueryRow(`INSERT INTO series (entry, time, baseline, `+keyColumns+`, unit, better, experiment, median, launches, build, finding, change, instances)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		e.ID, stamp(e.Time), e.Kind != Record, s.ID, s.Metric, s.Class, s.Placement, s.Params, s.Method, s.ProbeVersion,
		s.Unit, s.Better, s.Experiment, s.Median(), len(s.Samples), s.Build, s.Finding, s.Change, packInstances(s.Samples),
	).Scan(&row)
	for part := 0; part < partCount(len(s.Samples)) && err == nil; part++ {
		data := pack(s.Samples, part)
		_, err = tx.Exec(`INSERT INTO samples (series, part, crc32, data) VALUES (?, ?, ?, ?)`,
			row, part, crc32.ChecksumIEEE(data), data)
	}
	return err
}

// DeleteRuns removes recorded runs, all or none. Versions cannot be removed.
func (s *Store) DeleteRuns(ctx context.Context, runs []*Entry) error {
	if err := s.complete(ctx); err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, run := range runs {
			if run.Kind != Record {
				return errors.New("only recorded runs can be deleted")
			}
			if _, err := tx.ExecContext(ctx, `DELETE FROM entries WHERE id = ?`, run.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// Compact gives the space of deleted runs back to the file system.
func (s *Store) Compact(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `VACUUM`)
	return explain(s.path, err)
}

func stamp(t time.Time) string { return t.UTC().Format(timeLayout) }
