package baselines

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Summary describes a stored series without its samples.
type Summary struct {
	Key
	Entry      *Entry // without its Series
	Unit       string
	Better     record.Better // may be empty where the unit implies it
	Experiment string
	Median     float64
	Launches   int
	Outcome
	instances string // as packInstances gives them
	row       int64
	recent    *recentSeries // in place of row, for a series from an excerpt
}

// Kind gives the metric that the series is of.
func (s Summary) Kind() record.Metric { return record.NewMetric(s.Metric, s.Unit, s.Better) }

// Query chooses series. Its zero value chooses all.
type Query struct {
	Key       *Key   // only this key
	Entry     string // only those of the entry with this id
	Baselines bool   // none from recorded runs
}

const (
	entryColumns = `e.id, coalesce(e.version, 0), e.kind, e.time, e.measured, e.branch, e.commit_id,
		e.author, e.reason, e.host, e.pattern, e.new_name, e.expires, e.undoes`
	keyColumns = `case_id, metric, class, placement, params, method, probe_version`
	timeLayout = "2006-01-02T15:04:05.000000000Z"
)

// Versions gives every entry but the recorded runs, oldest first, without
// their series.
func (s *Store) Versions(ctx context.Context) ([]*Entry, error) {
	return s.entries(ctx, `WHERE version > 0`)
}

// Runs gives the recorded runs, oldest first, without their series.
func (s *Store) Runs(ctx context.Context) ([]*Entry, error) {
	if err := s.complete(ctx); err != nil {
		return nil, err
	}
	return s.entries(ctx, `WHERE version IS NULL`)
}

func (s *Store) entries(ctx context.Context, where string, args ...any) (entries []*Entry, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		entries, err = selectEntries(ctx, tx, where, args...)
		return err
	})
	return entries, err
}

// BaselineKeys gives every key that has ever had a baseline, in order.
func (s *Store) BaselineKeys(ctx context.Context) ([]Key, error) {
	return s.keys(ctx, `INDEXED BY baselines_by_key WHERE baseline`)
}

// Keys gives every key that has a baseline or a recorded run, in order.
func (s *Store) Keys(ctx context.Context) ([]Key, error) {
	if err := s.complete(ctx); err != nil {
		return nil, err
	}
	return s.keys(ctx, `INDEXED BY series_by_key`)
}

func (s *Store) keys(ctx context.Context, which string) (keys []Key, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		// The table itself is named, since olderView has no indexes to name.
		query := `SELECT DISTINCT ` + keyColumns + ` FROM main.series ` + which
		return eachRow(ctx, tx, query, nil, func(rows *sql.Rows) (bool, error) {
			var k Key
			err := rows.Scan(keyFields(&k)...)
			keys = append(keys, k)
			return true, err
		})
	})
	slices.SortFunc(keys, Key.Compare)
	return keys, err
}

// Scan passes visit the series that q chooses, newest first, until it returns
// false. With a Key, the cost depends only on how many are visited. visit must
// not use the store.
func (s *Store) Scan(ctx context.Context, q Query, visit func(Summary) bool) error {
	if s.archive != nil && q.Key != nil && q == (Query{Key: q.Key}) {
		return s.scanRecent(ctx, *q.Key, visit)
	}
	if err := s.completeFor(ctx, q); err != nil {
		return err
	}
	return s.scanLoaded(ctx, q, visit)
}

func (s *Store) scanLoaded(ctx context.Context, q Query, visit func(Summary) bool) error {
	return s.read(ctx, func(tx *sql.Tx) error {
		return scan(ctx, tx, q, s.headers, false, func(series Summary, _ []record.Sample) bool { return visit(series) })
	})
}

// ScanThinned is Scan with what Thinned would give for each series, and is much
// quicker than asking for them one by one.
func (s *Store) ScanThinned(ctx context.Context, q Query, visit func(Summary, []record.Sample) bool) error {
	if err := s.completeFor(ctx, q); err != nil {
		return err
	}
	return s.read(ctx, func(tx *sql.Tx) error { return scan(ctx, tx, q, s.headers, true, visit) })
}

// Samples gives all the launches of a series, in their order.
func (s *Store) Samples(ctx context.Context, of Summary) ([]record.Sample, error) {
	return s.samples(ctx, of, partCount(of.Launches))
}

// Thinned gives at most 200 launches of a series, spread evenly over it,
// without reading the rest.
func (s *Store) Thinned(ctx context.Context, of Summary) ([]record.Sample, error) {
	return s.samples(ctx, of, 1)
}

func (s *Store) samples(ctx context.Context, of Summary, parts int) (samples []record.Sample, err error) {
	if of.recent != nil {
		return s.excerptedSamples(ctx, of.recent, parts)
	}
	err = s.read(ctx, func(tx *sql.Tx) error {
		samples, err = selectSamples(ctx, tx, of, parts)
		return err
	})
	return samples, err
}

// load gives the whole entry, or nil if the store has none with that id.
func (s *Store) load(ctx context.Context, id string) (e *Entry, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		e, err = selectWhole(ctx, tx, id)
		return err
	})
	return e, err
}

func selectWhole(ctx context.Context, tx *sql.Tx, id string) (*Entry, error) {
	found, err := selectEntries(ctx, tx, `WHERE id = ?`, id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var summaries []Summary
	err = scan(ctx, tx, Query{Entry: id}, map[string]*Entry{id: found[0]}, false, func(s Summary, _ []record.Sample) bool {
		summaries = append(summaries, s)
		return true
	})
	if err != nil {
		return nil, err
	}
	e := found[0]
	for _, s := range summaries {
		samples, err := selectSamples(ctx, tx, s, partCount(s.Launches))
		if err != nil {
			return nil, err
		}
		e.Series = append(e.Series, Series{Key: s.Key, Unit: s.Unit, Better: s.Better, Experiment: s.Experiment, Outcome: s.Outcome, Samples: samples})
	}
	return e, nil
}

func selectEntries(ctx context.Context, tx *sql.Tx, where string, args ...any) (entries []*Entry, err error) {
	err = eachRow(ctx, tx, `SELECT `+entryColumns+` FROM entries e `+where, args, func(rows *sql.Rows) (bool, error) {
		e, err := scanEntry(rows)
		entries = append(entries, e)
		return true, err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, (*Entry).Compare)
	return entries, nil
}

// scan takes each series' entry from headers, and adds those that it has to read.
func scan(ctx context.Context, tx *sql.Tx, q Query, headers map[string]*Entry, thinned bool, visit func(Summary, []record.Sample) bool) error {
	var (
		s     Summary
		entry sql.RawBytes
		sum   int64
		data  sql.RawBytes
	)
	// A column costs more than a row, so only those that may vary are read.
	columns := `entry, unit, better, experiment, median, launches, build, finding, change, instances, series.id`
	into := []any{&entry, &s.Unit, (*string)(&s.Better), &s.Experiment, &s.Median, &s.Launches, &s.Build, (*string)(&s.Finding), &s.Change, &s.instances, &s.row}
	if q.Key != nil {
		s.Key = *q.Key
	} else {
		columns, into = columns+`, `+keyColumns, append(into, keyFields(&s.Key)...)
	}
	from := `series`
	if thinned {
		from += ` LEFT JOIN samples ON samples.series = series.id AND part = 0`
		columns, into = columns+`, coalesce(crc32, 0), data`, append(into, &sum, &data)
	}
	where, args := q.where()
	query := `SELECT ` + columns + ` FROM ` + from + ` WHERE ` + where + ` ORDER BY time DESC, entry DESC`
	return eachRow(ctx, tx, query, args, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(into...); err != nil {
			return false, corrupt(err.Error())
		}
		if s.Entry = headers[string(entry)]; s.Entry == nil {
			found, err := selectEntries(ctx, tx, `WHERE id = ?`, string(entry))
			if err != nil || len(found) == 0 {
				return true, err
			}
			s.Entry, headers[found[0].ID] = found[0], found[0]
		}
		if s.Median != 0 && !record.Usable(s.Median) {
			return false, corrupt(fmt.Sprintf("%s has a value of %v", s.ID, s.Median))
		}
		if thinned && !intact(data, sum) {
			return false, damagedSamples(s)
		}
		if !thinned {
			return visit(s, nil), nil
		}
		samples := unpack(data)
		if err := s.nameInstances(samples); err != nil {
			return false, err
		}
		return visit(s, samples), nil
	})
}

func (q Query) where() (where string, args []any) {
	where = "true"
	if k := q.Key; k != nil {
		where += ` AND (` + keyColumns + `) = (?, ?, ?, ?, ?, ?, ?)`
		args = append(args, k.ID, k.Metric, k.Class, k.Placement, k.Params, k.Method, k.ProbeVersion)
	}
	if q.Entry != "" {
		where += ` AND entry = ?`
		args = append(args, q.Entry)
	}
	if q.Baselines {
		where += ` AND baseline`
	}
	return where, args
}

func intact(data []byte, sum int64) bool {
	return len(data) > 0 && sum == int64(crc32.ChecksumIEEE(data))
}

func damagedSamples(of Summary) error {
	return corrupt("the samples of " + of.ID + " are missing or fail their checksum")
}

func selectSamples(ctx context.Context, tx *sql.Tx, of Summary, count int) ([]record.Sample, error) {
	var parts [][]record.Sample
	query := `SELECT crc32, data FROM samples WHERE series = ? AND part < ? ORDER BY part`
	err := eachRow(ctx, tx, query, []any{of.row, count}, func(rows *sql.Rows) (bool, error) {
		var sum int64
		var data sql.RawBytes
		if err := rows.Scan(&sum, &data); err != nil {
			return false, err
		}
		if intact(data, sum) {
			parts = append(parts, unpack(data))
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	if len(parts) != count {
		return nil, damagedSamples(of)
	}
	samples := interleave(parts)
	return samples, of.nameInstances(samples)
}

func keyFields(k *Key) []any {
	return []any{&k.ID, &k.Metric, &k.Class, &k.Placement, &k.Params, &k.Method, &k.ProbeVersion}
}

// scanEntry reads entryColumns.
func scanEntry(rows *sql.Rows) (*Entry, error) {
	var e Entry
	var times [3]string
	var undoes string
	err := rows.Scan(
		&e.ID, &e.Version, &e.Kind, &times[0], &times[1], &e.Branch, &e.Commit,
		&e.Author, &e.Reason, &e.Host, &e.Pattern, &e.NewName, &times[2], &undoes,
	)
	if err != nil {
		return nil, corrupt(err.Error())
	}
	for i, t := range []*time.Time{&e.Time, &e.Measured, &e.Expires} {
		if *t, err = time.Parse(time.RFC3339Nano, times[i]); err != nil {
			return nil, corrupt(err.Error())
		}
	}
	if undoes != "" {
		e.Undoes = strings.Fields(undoes)
	}
	return &e, nil
}

func eachRow(ctx context.Context, tx *sql.Tx, query string, args []any, visit func(*sql.Rows) (more bool, err error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The driver starts a goroutine for each row of a query that can be
	// cancelled, which costs more than reading the row.
	rows, err := tx.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if more, err := visit(rows); !more || err != nil {
			return err
		}
	}
	return rows.Err()
}
