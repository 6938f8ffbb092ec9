package explain_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// wrapped gives a function that runs wiregauge on a test whose send has gained some code.
// The two libraries have no build id, and are compiled from a folder below the project's.
func wrapped(t *testing.T, added string) func(metric string, args ...string) testenv.Outcome {
	if runtime.GOARCH != "amd64" {
		t.Skip("only x86-64 can be counted")
	}
	testenv.Need(t, "cc", "gcc")
	repo := gitrepo.New(t)
	if err := os.CopyFS(repo.Dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	repo.Write("src/io/wrap.c", repo.Read("wrap.c"))
	repo.Commit("Wrap send")
	const build = `mkdir -p "$0/lib" && cd src && cc -O2 -g -shared -fPIC -Wl,--build-id=none -o "../$0/lib/libwrap.so" io/wrap.c`
	shell(t, repo.Dir, build, "base")
	repo.Replace("src/io/wrap.c", "    return sendto", added+"\n    return sendto")
	shell(t, repo.Dir, build, "candidate")
	return func(metric string, args ...string) testenv.Outcome {
		repo.Write("suite.yaml", `tests: [{name: tcp, engine: {test: am_lat, transport: tcp, sizes: [8]}, env: {LD_PRELOAD: libwrap.so, LD_LIBRARY_PATH: '{prefix}/lib'}, metric: `+metric+`}]`)
		return testenv.Run(t, repo.Dir, nil, append(append([]string{testenv.Bin(t, "wiregauge")}, args...), pairFlags...)...)
	}
}

func TestFiveInstructionsAreNamedOnAGreenRun(t *testing.T) {
	out := wrapped(t, `__asm__ volatile("nop; nop; nop; nop; nop");`)("syscalls", "check", "--no-explain")
	if out.Code != result.ExitOK {
		t.Fatal(out)
	}
	wantAll(t, out.Stdout, `count +tcp/8: 5 more instructions a message, in send \(wrap.c:23, touched by this change\); now \d+, was \d+`)
}

func TestEachCountIsTracedToTheEditedLine(t *testing.T) {
	wiregauge := wrapped(t, "audit();")
	const from = `, from send \(wrap.c:23, touched by this change\)`
	out := wiregauge("syscalls", "check")
	if out.Code != result.ExitFailed {
		t.Fatal(out)
	}
	atomics := `count: 2 more atomics a message, in pthread_mutex_lock and pthread_mutex_unlock` + from
	wantAll(t, out.Stdout, `why: 1 more system call a message: getppid`+from, atomics, `count: 1 more allocation a message, in malloc`+from+`; now 1, was 0`)

	// A case that is only timed is counted for its explanation.
	testenv.NeedTwoCPUs(t)
	wantAll(t, wiregauge("latency", "explain", "--budget", "200ms").Stdout, atomics, `System call getppid: 0 -> 1 a message`)
}
