-- Format 1. A released migration is never edited: add the next file instead.
-- Times are UTC text of a fixed width, so that they sort as they read.

CREATE TABLE entries (
    id        TEXT PRIMARY KEY,  -- the same in every store that holds the entry
    version   INTEGER UNIQUE,    -- NULL for a recorded run
    kind      TEXT NOT NULL,
    time      TEXT NOT NULL,
    measured  TEXT NOT NULL,
    branch    TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    author    TEXT NOT NULL,
    reason    TEXT NOT NULL,
    host      TEXT NOT NULL,
    pattern   TEXT NOT NULL,
    new_name  TEXT NOT NULL,
    expires   TEXT NOT NULL,
    undoes    TEXT NOT NULL      -- entry ids, with spaces between
) STRICT;

CREATE TABLE series (
    id            INTEGER PRIMARY KEY,
    entry         TEXT NOT NULL REFERENCES entries ON DELETE CASCADE,
    time          TEXT NOT NULL,     -- the entry's, here for the indexes
    baseline      INTEGER NOT NULL,  -- 0 for a recorded run
    case_id       TEXT NOT NULL,
    metric        TEXT NOT NULL,
    class         TEXT NOT NULL,
    placement     TEXT NOT NULL,
    params        TEXT NOT NULL,
    method        INTEGER NOT NULL,
    probe_version INTEGER NOT NULL,
    unit          TEXT NOT NULL,
    median        REAL NOT NULL CHECK (median > 0),
    launches      INTEGER NOT NULL CHECK (launches > 0)
) STRICT;

CREATE INDEX series_by_entry ON series (entry);
CREATE INDEX series_by_key
    ON series (case_id, metric, class, placement, params, method, probe_version, time, entry);
CREATE INDEX baselines_by_key
    ON series (case_id, metric, class, placement, params, method, probe_version, time, entry)
    WHERE baseline;

-- The launches of a series are dealt into parts like cards, so that part 0 is
-- an even thinning of them all. A launch is eleven little-endian doubles: value,
-- seconds into the run, three probes before, three after, context switches,
-- steal and other processes' load.
CREATE TABLE samples (
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    part   INTEGER NOT NULL,
    crc32  INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (series, part)
) STRICT;

CREATE TRIGGER versions_are_kept BEFORE DELETE ON entries WHEN OLD.version IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'a version is never deleted'); END;

CREATE TRIGGER entries_are_final BEFORE UPDATE ON entries
BEGIN SELECT RAISE(ABORT, 'an entry is never changed'); END;
