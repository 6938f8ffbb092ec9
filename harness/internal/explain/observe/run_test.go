package observe

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// TestMain makes the test's own program the wrapper.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != Command {
		os.Exit(m.Run())
	}
	// A counter that every machine has goes the way of those that few do.
	hardwareCounters["CPU time"] = event{unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_TASK_CLOCK}
	trace, _ := time.ParseDuration(os.Args[2])
	code, err := Run(Request{Period: time.Millisecond, Trace: trace}, os.Args[3:])
	if err != nil {
		panic(err)
	}
	os.Exit(code)
}

// It makes its calls in two threads, and one of them through syscall(2).
const caller = `
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
static volatile int signalled;
static void note(int number) { signalled = number; }
static void *other(void *unused) { for (int i = 0; i < 500; i++) syscall(SYS_getuid); return unused; }
int main(void) {
	pthread_t thread;
	int self = getpid();
	for (int i = 0; i < 100; i++) { getpid(); syscall(SYS_getuid); }
	signal(SIGUSR1, note);
	raise(SIGUSR1);
	pthread_create(&thread, NULL, other, NULL);
	for (int i = 0; i < 5000; i++) if (getpid() != self) return 1;
	pthread_join(thread, NULL);
	fputs("said", stderr);
	return signalled == SIGUSR1 ? 7 : 2;
}`

func TestAChildsCallsAreCountedAndItRunsAsItWould(t *testing.T) {
	program := filepath.Join(t.TempDir(), "caller")
	cc := exec.Command(testenv.Need(t, "cc", "gcc"), "-O2", "-pthread", "-xc", "-", "-o", program)
	cc.Stdin = strings.NewReader(caller)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	observe := func(trace string) *Observation {
		out := testenv.Run(t, "", nil, os.Args[0], Command, trace, "sh", "-c", `MARK=1 "$0"; exit $?`, program)
		o, err := Read([]byte(out.Stderr))
		if err != nil || out.Code != 7 || !strings.HasPrefix(out.Stderr, "said"+Trailer) {
			t.Fatalf("%v: %.300v", err, out)
		}
		if o.NoSamples+o.NoCalls != "" {
			testenv.Missing(t, o.NoSamples+o.NoCalls)
		}
		return o
	}
	o := observe("1m")
	for name, want := range map[string]int{"getpid": 5101, "getuid": 600} {
		// The shell and the C library add a few of their own.
		if got := o.Calls[name].Total; got < want || got > want+5 || o.TracedUntil != 0 {
			t.Errorf("%s: %d calls until %g, want %d until the end", name, got, o.TracedUntil, want)
		}
	}
	if !slices.Contains(o.Env, "MARK=1") || o.Counters["CPU time"] < 1e5 || o.Counters[PageFaults] == 0 {
		t.Errorf("MARK is missing from the environment, or a count from %v", o.Counters)
	}
	if o = observe("1us"); o.TracedUntil == 0 || o.Calls["getpid"] == nil || o.Calls["getpid"].Total > setUpCalls+2 {
		t.Errorf("tracing should get through the setting up, and stop in the loop: %v", o.Calls)
	}
}
