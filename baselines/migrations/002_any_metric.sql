-- Format 2. A series has a direction and an experiment, and its median may be 0.
-- SQLite cannot change a CHECK, so the table is made again. Its rows keep their
-- ids, and the samples stay where they are.

CREATE TABLE new_series (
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
    better        TEXT NOT NULL,     -- empty where the unit implies it
    experiment    TEXT NOT NULL,
    median        REAL NOT NULL CHECK (median >= 0),
    launches      INTEGER NOT NULL CHECK (launches > 0)
) STRICT;

-- Only some stores of format 1 have the columns better and experiment. The
-- natural join keeps them where they exist, and supplies them where they do not.
-- Format 1 wrote a median of 0 as the smallest positive double.
INSERT INTO new_series
SELECT id, entry, time, baseline, case_id, metric, class, placement, params, method, probe_version,
    unit, better, experiment, iif(median = 5e-324, 0.0, median), launches
FROM series NATURAL LEFT JOIN (SELECT '' AS better, '' AS experiment);

DROP TABLE series;
ALTER TABLE new_series RENAME TO series;

CREATE INDEX series_by_entry ON series (entry);
CREATE INDEX series_by_key
    ON series (case_id, metric, class, placement, params, method, probe_version, time, entry);
CREATE INDEX baselines_by_key
    ON series (case_id, metric, class, placement, params, method, probe_version, time, entry)
    WHERE baseline;
