-- Format 3. A series may name the build that gave it, and say how it compared with
-- its baseline. The store holds the files of those builds.

ALTER TABLE series ADD COLUMN build TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN finding TEXT NOT NULL DEFAULT '';
ALTER TABLE series ADD COLUMN change REAL NOT NULL DEFAULT 0;

-- Whose the launches are, in their order. Each line has a number of launches, and the
-- quoted name of their adapter, host or pair. It is empty where none has a name.
ALTER TABLE series ADD COLUMN instances TEXT NOT NULL DEFAULT '';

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
