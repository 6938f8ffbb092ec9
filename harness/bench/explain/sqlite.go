package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// sqlite is a large library that others wrote, with a flat profile. Its source
// comes with the Go module that the store is built on. A fault is a statement
// that is put at the start of one of its functions.
var (
	sqlite  = library{name: "SQLite", build: buildSQLite, suite: lookupTest, faults: sqliteFaults, unchanged: 3}
	heldOut = library{name: "SQLite held out", build: buildSQLite, suite: lookupTest, faults: heldOutFaults}
)

func lookupTest(fault) string { return `{name: lookup, command: ["{prefix}/bin/lookup", "40000"]}` }

var sqliteFaults = []fault{
	{
		name: "a lock", function: "sqlite3_mutex_enter", cause: `pthread_rwlock_(wr|un)lock`,
		code: `pthread_rwlock_wrlock(&planted_lock); pthread_rwlock_unlock(&planted_lock);`,
	},
	{
		name: "a system call", function: "sqlite3_step", cause: `getrusage: 0 -> 1 an operation`,
		code: `getrusage(RUSAGE_THREAD, &planted_usage);`,
	},
	{
		name: "an extra copy", function: "sqlite3_column_blob", cause: `mem(cpy|move).*sqlite3_column_blob`,
		code: `memcpy(planted_table, planted_table + 8192, planted_size);`,
	},
	{
		name: "an allocation", function: "allocateCursor", cause: `calloc.*allocateCursor`,
		code: `planted_block = calloc(1, planted_size); free(planted_block);`,
	},
	{
		name: "a cache-hostile stride", function: "sqlite3BtreeTableMoveto", cause: `(?m)^sqlite3BtreeTableMoveto`,
		code: `for (int n = 0; n < 4; n++) planted_count = (planted_count + 65584 + planted_table[planted_count]) % PLANTED_WORDS;`,
	},
	{
		name: "a rare sleep", function: "sqlite3VdbeHalt", cause: `nanosleep: 0 ->`,
		code: `if (++planted_count % 200 == 0) nanosleep(&(struct timespec){0, 1000}, NULL);`,
	},
	{name: "a changed setting", env: "MALLOC_PERTURB_=165", cause: `MALLOC_PERTURB_ is now 165`},
	{
		name: "a linear search", function: "btreeCursor", cause: `btreeCursor|sqlite3BtreeCursor`,
		code: `for (planted_count = 0; planted_count < 400 && planted_table[planted_count] != iTable;) planted_count++;`,
	},
	{
		name: "reading the clock", function: "sqlite3_mutex_leave", cause: `clock_gettime`,
		code: `clock_gettime(CLOCK_MONOTONIC, &planted_time);`,
	},
	{
		name: "a checksum", function: "accessPayload", cause: `(?m)^accessPayload|in accessPayload`,
		code: `for (int n = 0; n < 128; n++) planted_count = planted_count * 31 + pCur->pPage->aData[n];`,
	},
}

// heldOutFaults had no part in developing the explainer. Whoever changes it to
// suit one of them must move that one to the list above.
var heldOutFaults = []fault{
	{
		name: "a semaphore", function: "sqlite3_mutex_enter", cause: `sem_(wait|post)`,
		code: `sem_post(&planted_semaphore); sem_wait(&planted_semaphore);`,
	},
	{
		name: "a check for a file", function: "sqlite3BtreeCloseCursor", cause: `access\w*: 0 -> 1 an operation`,
		code: `planted_count += access("/", F_OK);`,
	},
	{
		name: "a cleared buffer", function: "sqlite3VdbeReset", cause: `memset.*sqlite3(VdbeReset|_reset)`,
		code: `memset(planted_table, 0, planted_size);`,
	},
	{
		name: "reading the environment", function: "sqlite3_mutex_leave", cause: `getenv`,
		code: `planted_block = getenv("SQLITE_TRACE");`,
	},
	{
		name: "divisions", function: "moveToChild", cause: `(?m)^moveToChild|in moveToChild`,
		code: `for (int n = 0; n < 32; n++) planted_count = (planted_count + 0xfffffffffffUL) / planted_size;`,
	},
	{name: "a yield", function: "sqlite3_step", cause: `sched_yield: 0 -> 1 an operation`, code: `sched_yield();`},
	{
		name: "a page given back", function: "sqlite3VdbeHalt", cause: `madvise|[Pp]age faults`,
		code: `if (++planted_count % 16 == 0) { madvise(planted_table, 4096, MADV_DONTNEED); planted_table[0] = 1; }`,
	},
	{
		name: "a sort", function: "sqlite3_column_blob", cause: `[qm]sort`,
		code: `qsort(planted_table, 16, sizeof *planted_table, planted_order);`,
	},
	{
		name: "a formatted message", function: "sqlite3_reset", cause: `vappendf|snprintf`,
		code: `sqlite3_snprintf(99, (char *)planted_table, "reset %p after %u calls", pStmt, ++planted_count);`,
	},
	{
		name: "memory fences", function: "moveToRoot", cause: `(?m)^moveToRoot|in moveToRoot`,
		code: `for (int n = 0; n < 48; n++) __atomic_thread_fence(__ATOMIC_SEQ_CST);`,
	},
}

var plantedFaults = slices.Concat(sqliteFaults, heldOutFaults)

// buildSQLite links a build. Only one with a fault holds any planted code.
func buildSQLite(dir, prefix string, f fault) error {
	dir = filepath.Join(dir, "sqlite")
	if _, err := os.Stat(filepath.Join(dir, "compiled")); err != nil {
		if err := compileSQLite(dir); err != nil {
			return err
		}
	}
	objects := []string{"plain.o"}
	if f.code != "" {
		objects = []string{"planted.o", "choice.c"}
		choice := fmt.Appendf(nil, "const int planted_fault = %d;\n", slices.Index(plantedFaults, f))
		if err := os.WriteFile(filepath.Join(dir, "choice.c"), choice, 0o644); err != nil {
			return err
		}
	}
	if err := cc(dir, append(objects, "-shared", "-fPIC", "-pthread", "-o", prefix+"/lib/libsqlite3.so")...); err != nil {
		return err
	}
	return cc(dir, "-o", prefix+"/bin/lookup", "lookup.c", "-L"+prefix+"/lib", "-lsqlite3")
}

func compileSQLite(dir string) error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/mattn/go-sqlite3").Output()
	if err != nil {
		return fmt.Errorf("finding SQLite's source, which needs go and wiregauge's checkout: %w", err)
	}
	plain, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "sqlite3-binding.c"))
	if err != nil {
		return err
	}
	planted := plain
	for i, f := range plantedFaults {
		if f.code == "" {
			continue
		}
		start := regexp.MustCompile(`(?m)^(static|SQLITE_\w+) [\w *]*\b` + f.function + `\([^;{]*\)\{`)
		if !start.Match(planted) {
			return fmt.Errorf("this version of SQLite has no function %s", f.function)
		}
		planted = start.ReplaceAll(planted, fmt.Appendf(nil, "$0 if (planted_fault == %d) { %s }", i, f.code))
	}
	fmt.Println("compiling SQLite, with and without the faults")
	var compiling errgroup.Group
	for name, text := range map[string][]byte{"plain.c": plain, "planted.c": append([]byte("#include \"faults.h\"\n"), planted...)} {
		compiling.Go(func() error {
			if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
				return err
			}
			return cc(dir, "-fPIC", "-c", name)
		})
	}
	if err := compiling.Wait(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "compiled"), nil, 0o644)
}
