-- Shows a store of an older format to a reader as the newest. The view belongs
-- to the connection and hides the table of its name, so the file is neither
-- changed nor copied, and its indexes still serve.
--
-- The natural joins supply the columns that the file lacks. So the view also reads
-- the newest format rightly, which matters because a writer may migrate the file at
-- any moment.
CREATE TEMP VIEW series AS
SELECT id, entry, time, baseline, case_id, metric, class, placement, params, method, probe_version,
    unit, better, experiment, iif(median = 5e-324, 0.0, median) AS median, launches, build, finding, change,
    instances
FROM main.series NATURAL LEFT JOIN (SELECT '' AS better, '' AS experiment)
    NATURAL LEFT JOIN (SELECT '' AS build, '' AS finding, 0.0 AS change, '' AS instances);

CREATE TEMP TABLE contents (digest, data);
CREATE TEMP TABLE build_contents (build, digest);
