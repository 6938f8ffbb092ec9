package baselines

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// Locks and kills are between processes, so the test binary starts itself in
// one of these roles.
var roles = map[string]func(path string) error{
	"write-some":     func(path string) error { return writeMany(path, writesEach) },
	"write-forever":  func(path string) error { return writeMany(path, -1) },
	"read":           readUntilTold,
	"hang":           hangInMidWrite,
	"hang-migrating": hangInMidMigration,
	"fill":           fillDisk,
	"as-nobody":      useAsNobody,
}

const (
	roleVariable = "BASELINES_TEST_ROLE"
	writesEach   = 5
	casesEach    = 3
	launchesEach = partSize + 10
)

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		if err := role(os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func child(t *testing.T, role, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", path)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), t.Output()
	return cmd
}

// started gives a child's lines once it has printed the first.
func started(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	t.Helper()
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	lines := bufio.NewScanner(out)
	if !lines.Scan() {
		t.Fatal("the child ended: ", cmd.Wait())
	}
	return lines
}

// add opens, writes and closes, as one command does.
func add(path string, entries ...*Entry) error {
	s, err := OpenForWriting(context.Background(), path)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, e := range entries {
		if _, err := s.Append(context.Background(), e); err != nil {
			return err
		}
	}
	return nil
}

func standardEntry() *Entry {
	e := refresh("durability")
	for i := range casesEach {
		e.Series = append(e.Series, series(fmt.Sprint("case", i), launchesEach, 1e-6))
	}
	return e
}

// writeMany prints the id of each entry once the store has promised to keep it.
func writeMany(path string, count int) error {
	for ; count != 0; count-- {
		e := standardEntry()
		if err := add(path, e); err != nil {
			return err
		}
		fmt.Println(e.ID)
	}
	return nil
}

// audit gives the ids in a store, if its versions count from 1 and each is whole.
func audit(path string) (ids []string, err error) {
	ctx := context.Background()
	s, err := Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	err = s.each(ctx, func(e *Entry) error {
		ids = append(ids, e.ID)
		if e.Version != int64(len(ids)) || len(e.Series) != casesEach || len(e.Series[casesEach-1].Samples) != launchesEach {
			return fmt.Errorf("entry %d is version %d, with %d cases", len(ids), e.Version, len(e.Series))
		}
		return nil
	}, "")
	return ids, err
}

func mustHold(t *testing.T, path string, promised []string) {
	t.Helper()
	ids, err := audit(path)
	check(t, err)
	for _, id := range promised {
		if !slices.Contains(ids, id) {
			t.Fatalf("entry %s was written, and is lost", id)
		}
	}
}

func readUntilTold(path string) error {
	told := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(told)
	}()
	for seen := 0; ; {
		ids, err := audit(path)
		if err != nil || len(ids) < seen {
			return errors.Join(err, fmt.Errorf("saw %d entries after %d", len(ids), seen))
		}
		seen = len(ids)
		fmt.Println(seen)
		select {
		case <-told:
			return nil
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// The store does not exist yet, so the writers also race to create it.
func TestSixteenWritersBesideReaders(t *testing.T) {
	const writers, readers = 16, 4
	path := filepath.Join(t.TempDir(), "new", "baselines.db")
	var reading, writing errgroup.Group
	var stops []io.Closer
	for range readers {
		cmd := child(t, "read", path)
		stop, err := cmd.StdinPipe()
		check(t, err)
		lines := started(t, cmd)
		stops = append(stops, stop)
		reading.Go(func() error {
			for lines.Scan() {
				continue
			}
			return cmd.Wait()
		})
	}
	outputs := make([]string, writers)
	for i := range writers {
		writing.Go(func() error {
			out, err := child(t, "write-some", path).Output()
			outputs[i] = string(out)
			return err
		})
	}
	err := writing.Wait()
	for _, stop := range stops {
		stop.Close()
	}
	check(t, errors.Join(err, reading.Wait()))
	promised := strings.Fields(strings.Join(outputs, ""))
	if len(promised) != writers*writesEach {
		t.Fatalf("%d writes, want %d", len(promised), writers*writesEach)
	}
	mustHold(t, path, promised)
}

func TestTwoHundredKillsInMidWrite(t *testing.T) {
	const stores, killsEach = 20, 10
	rng := rand.New(rand.NewPCG(1, 2))
	for range stores {
		path := filepath.Join(t.TempDir(), "baselines.db")
		var promised []string
		// Only a kill that leaves a journal counts: it came in mid-write.
		for midWrite, tries := 0, 0; midWrite < killsEach; tries++ {
			if tries > 50*killsEach {
				t.Fatalf("only %d of %d kills came in mid-write", midWrite, tries)
			}
			cmd := child(t, "write-forever", path)
			lines := started(t, cmd)
			for deadline := time.Now().Add(time.Second); !hasJournal(path) && time.Now().Before(deadline); {
				continue
			}
			for until := time.Now().Add(time.Duration(rng.IntN(1500)) * time.Microsecond); time.Now().Before(until) && hasJournal(path); {
				continue
			}
			check(t, cmd.Process.Kill())
			for more := true; more; more = lines.Scan() {
				promised = append(promised, lines.Text())
			}
			if _ = cmd.Wait(); cmd.ProcessState.Exited() {
				t.Fatal("the writer failed by itself")
			}
			if hasJournal(path) {
				midWrite++
			}
			mustHold(t, path, promised)
		}
	}
}

func hasJournal(path string) bool {
	_, err := os.Stat(path + "-journal")
	return err == nil
}

// hangInMidWrite changes more than SQLite's cache holds, so that the file is
// half written and only the journal can mend it.
func hangInMidWrite(path string) error {
	ctx := context.Background()
	s, err := OpenForWriting(ctx, path)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.Exec(`PRAGMA cache_size = 1; UPDATE samples SET data = zeroblob(100000)`); err != nil {
			return err
		}
		fmt.Println("half way")
		time.Sleep(time.Hour)
		return nil
	})
}

func leaveHotJournal(t *testing.T, role, path string) {
	t.Helper()
	before := snapshot(t, path)["baselines.db"]
	cmd := child(t, role, path)
	started(t, cmd)
	check(t, cmd.Process.Kill())
	if _ = cmd.Wait(); !hasJournal(path) || snapshot(t, path)["baselines.db"] == before {
		t.Fatal("the file is not half written")
	}
}

func TestReadersLeaveAHotJournalToTheNextWriter(t *testing.T) {
	path := newStore(t, standardEntry())
	want := exported(t, path)
	early := opened(t, path)
	leaveHotJournal(t, "hang", path)
	before := snapshot(t, path)
	var fromEarly strings.Builder
	check(t, early.Export(t.Context(), &fromEarly, true))
	if fromEarly.String() != want || exported(t, path) != want {
		t.Error("a reader saw the unfinished write")
	}
	if !cmp.Equal(before, snapshot(t, path)) {
		t.Error("a reader changed the store")
	}
	check(t, add(path))
	if hasJournal(path) || exported(t, path) != want {
		t.Error("the next writer did not mend the store")
	}
}

// fillDisk runs in a mount namespace of its own. At each size, the disk fills
// at another point of a write.
func fillDisk(path string) error {
	dir := filepath.Dir(path)
	for size := 4; size <= 300; size += 12 {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dk", size)); err != nil {
			return err
		}
		written := 0
		err := add(path, standardEntry())
		for ; err == nil; err = add(path, standardEntry()) {
			written++
		}
		if !strings.Contains(err.Error(), "free some space") {
			return fmt.Errorf("%d KiB: unclear error: %w", size, err)
		}
		if ids, err := audit(path); err != nil || len(ids) != written {
			return errors.Join(err, fmt.Errorf("%d KiB: %d of %d entries are left", size, len(ids), written))
		}
		if err := errors.Join(syscall.Mount("", dir, "", syscall.MS_REMOUNT, "size=1m"), add(path, standardEntry())); err != nil {
			return fmt.Errorf("%d KiB, with space again: %w", size, err)
		}
	}
	return nil
}

func TestFullDisk(t *testing.T) {
	testenv.NeedRoot(t)
	cmd := child(t, "fill", filepath.Join(t.TempDir(), "baselines.db"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	err := cmd.Run()
	if errors.Is(err, syscall.EPERM) {
		testenv.Missing(t, "needs mount namespaces")
	}
	check(t, err)
}

func useAsNobody(path string) error {
	const nobody = 65534
	if os.Geteuid() == 0 { // permissions do not bind root
		if err := errors.Join(syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
			return err
		}
	}
	if ids, err := audit(path); err != nil || len(ids) != 1 {
		return errors.Join(err, fmt.Errorf("read %d entries", len(ids)))
	}
	for _, target := range []string{path, filepath.Join(filepath.Dir(path), "new", "baselines.db")} {
		if err := add(target, standardEntry()); !errors.Is(err, ErrReadOnly) {
			return errors.Join(err, errors.New("writing was not refused as read-only"))
		}
	}
	return nil
}

func TestReadOnlyDirectory(t *testing.T) {
	hot := newStore(t, standardEntry())
	leaveHotJournal(t, "hang", hot)
	for _, path := range []string{newStore(t, standardEntry()), oldStore(t, withoutOptionalColumns, standardEntry()), hot} {
		dir, before := filepath.Dir(path), snapshot(t, path)
		check(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(path, 0o666), os.Chmod(dir, 0o555)))
		check(t, errors.Join(child(t, "as-nobody", path).Run(), os.Chmod(dir, 0o755)))
		if !cmp.Equal(before, snapshot(t, path)) {
			t.Error("the store changed")
		}
	}
}
