-- Shows a store of format 1 to a reader as the newest format. The view belongs
-- to the connection and hides the table of its name, so the file is neither
-- changed nor copied, and its indexes still serve.
--
-- It selects what migrations/002_any_metric.sql copies. That also reads format 2
-- rightly, which matters because a writer may migrate the file at any moment.
CREATE TEMP VIEW series AS
SELECT id, entry, time, baseline, case_id, metric, class, placement, params, method, probe_version,
    unit, better, experiment, iif(median = 5e-324, 0.0, median) AS median, launches
FROM main.series NATURAL LEFT JOIN (SELECT '' AS better, '' AS experiment);
