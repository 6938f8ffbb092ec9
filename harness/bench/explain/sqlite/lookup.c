/* lookup COUNT prints the time that SQLite takes to fetch one row by its key. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* These are declared here, so that this file compiles where SQLite's header is not installed. */
struct sqlite3;
struct sqlite3_stmt;
int sqlite3_open(const char *name, struct sqlite3 **db);
int sqlite3_exec(struct sqlite3 *db, const char *sql, void *callback, void *argument, char **message);
int sqlite3_prepare_v2(struct sqlite3 *db, const char *sql, int length, struct sqlite3_stmt **query, const char **rest);
int sqlite3_bind_int(struct sqlite3_stmt *query, int place, int value);
int sqlite3_step(struct sqlite3_stmt *query);
const void *sqlite3_column_blob(struct sqlite3_stmt *query, int column);
int sqlite3_reset(struct sqlite3_stmt *query);

static const char fill[] = "create table t(id integer primary key, value blob);"
			   "with recursive n(i) as (select 0 union all select i + 1 from n where i < 63)"
			   "insert into t select i, randomblob(6000) from n";

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	int count = argc == 2 ? atoi(argv[1]) : 0;
	struct sqlite3 *db;
	struct sqlite3_stmt *query;

	if (count <= 0)
		errx(2, "usage: lookup COUNT");
	if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, fill, NULL, NULL, NULL) ||
	    sqlite3_prepare_v2(db, "select value from t where id = ?", -1, &query, NULL))
		errx(1, "cannot make the table");

	double began = now();

	for (int i = 0; i < count; i++) {
		sqlite3_bind_int(query, 1, i * 7 % 64);
		sqlite3_step(query);
		if (!sqlite3_column_blob(query, 0))
			errx(1, "a row is missing");
		sqlite3_reset(query);
	}
	printf("{\"test\": \"lookup\", \"metric\": \"latency\", \"unit\": \"s\", \"value\": %g}\n", (now() - began) / count);
	return 0;
}
