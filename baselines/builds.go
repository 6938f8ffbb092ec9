package baselines

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"strings"
)

// Build is the files of a kept build, packed. The store does not look into them,
// and neither an export nor a merge carries them, since they are code.
type Build struct {
	ID       string
	Contents map[string][]byte // by digest
}

// IsDigest reports whether a text has the form of a build's id, or of a content's.
func IsDigest(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// KeepBuild stores a build. Content that the store has already takes no more room.
func (s *Store) KeepBuild(ctx context.Context, b Build) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		for digest, data := range b.Contents {
			// Writing it again mends content that was damaged.
			_, err := tx.ExecContext(ctx, `INSERT INTO contents (digest, data) VALUES (?, ?)
					ON CONFLICT DO UPDATE SET data = excluded.data WHERE data != excluded.data;
				INSERT OR IGNORE INTO build_contents (build, digest) VALUES (?, ?)`, digest, data, b.ID, digest)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Build gives a kept build. It has no contents if the store does not hold it.
func (s *Store) Build(ctx context.Context, id string) (Build, error) {
	b := Build{ID: id, Contents: make(map[string][]byte)}
	err := s.read(ctx, func(tx *sql.Tx) error {
		query := `SELECT digest, data FROM build_contents JOIN contents USING (digest) WHERE build = ?`
		return eachRow(ctx, tx, query, []any{id}, func(rows *sql.Rows) (bool, error) {
			var digest string
			var data []byte
			err := rows.Scan(&digest, &data)
			b.Contents[digest] = data
			return true, err
		})
	})
	return b, err
}

// Builds gives the ids of the builds that the store holds.
func (s *Store) Builds(ctx context.Context) (ids []string, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return eachRow(ctx, tx, `SELECT DISTINCT build FROM build_contents`, nil, func(rows *sql.Rows) (bool, error) {
			var id string
			err := rows.Scan(&id)
			ids = append(ids, id)
			return true, err
		})
	})
	return ids, err
}

// DropBuilds removes builds, and the content that no other has. Their figures stay.
func (s *Store) DropBuilds(ctx context.Context, ids []string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.ExecContext(ctx, `DELETE FROM build_contents WHERE build = ?`, id); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM build_contents)`)
		return err
	})
}
