-- Format 3. A series may name the build that gave it, and say how it compared with
-- its baseline. The store holds the files of those builds.

ALTER TABLE series ADD COLUMN build TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN finding TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN change REAL NOT NULL DEFAULT 0;

-- A file that several builds have is stored once, under its digest.
CREATE TABLE contents (
    digest TEXT PRIMARY KEY,
    data   BLOB NOT NULL
) STRICT;

CREATE TABLE build_contents (
    build  TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES contents,
    PRIMARY KEY (build, digest)
) STRICT;
