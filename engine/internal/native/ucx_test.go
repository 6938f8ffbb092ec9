package native

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

// forEachUCX runs a test on the system's build and on the new one.
func forEachUCX(t *testing.T, test func(t *testing.T, prefix string)) {
	t.Run("system", func(t *testing.T) {
		test(t, filepath.Dir(filepath.Dir(testenv.Need(t, "ucx_perftest", "ucx-utils"))))
	})
	t.Run("new", func(t *testing.T) { test(t, testenv.NewUCX(t)) })
}

func runUCX(t *testing.T, env []string, prefix, flags string) (testenv.Outcome, []record.Record) {
	t.Helper()
	return runEngine(t, env, "ucx", prefix, flags)
}

func TestUCXRunsEveryTest(t *testing.T) {
	forEachUCX(t, func(t *testing.T, prefix string) {
		runBatch(t, "ucx", prefix, "testdata/ucx.batch", "")
		runBatch(t, "ucx", prefix, "testdata/ucx.batch", "--verify")
	})
}

func TestUCXReportsTheBuildThatItLoaded(t *testing.T) {
	forEachUCX(t, func(t *testing.T, prefix string) {
		info := testenv.Run(t, "", nil, filepath.Join(prefix, "bin", "ucx_info"), "-v").Stdout
		// Neither the other build on the loader's path nor a chatty log may get in the way.
		env := []string{"LD_LIBRARY_PATH=" + filepath.Join(testenv.NewUCXPrefix(), "lib"), "UCX_LOG_LEVEL=info"}
		out, records := runUCX(t, env, prefix, "-t tag_lat")
		if out.Code != 0 || len(records[0].Launch.Libraries) < 4 {
			t.Fatal(out)
		}
		for _, l := range records[0].Launch.Libraries {
			if !strings.HasPrefix(l.Path, prefix+"/") || l.Version == "" || !strings.Contains(info, l.Version) {
				t.Errorf("loaded %+v for %s, which is\n%s", l, prefix, info)
			}
		}
	})
}

func TestUCXSaysWhatItCannotDo(t *testing.T) {
	forEachUCX(t, func(t *testing.T, prefix string) {
		for _, c := range []struct {
			flags string
			code  int
			want  string
		}{
			{"-t am_lat -x posix -d memory -D short -s 4096", 2, `4096 bytes and -D short; it has -D short for 8 to \d+ bytes.*-D bcopy`},
			{"-t am_lat -x posix -d memory -H 16 -s 32", 2, `always 8 bytes`},
			{"-t fadd -x tcp -d lo", 2, `tcp/lo does not have this operation.*-x posix -d memory`},
			{"-t am_lat -x cma -d memory", 2, `cma/memory does not have this operation.*-x tcp -d lo`},
			{"-t ucp_am_lat -H 1000000", 2, `-H may be at most`},
			{"-t ucp_get --generic", 2, `--generic is for tagged, stream and active messages`},
			{"-t am_lat -x rc_verbs -d nonesuch:1", 3, `skipped: .*no rc_verbs on nonesuch:1 here; it has .*-x tcp -d lo`},
			{"-t am_lat -x self -d memory0", 3, `skipped: self works within one process`},
			{"-t tag_lat -x nonesuch", 3, `skipped: .*starting UCP`},
			{"-t ucp_put_lat -E sleep", 3, `skipped: a put wakes nobody`},
		} {
			if out, _ := runUCX(t, nil, prefix, c.flags); out.Code != c.code || !regexp.MustCompile(c.want).MatchString(out.Stderr) {
				t.Errorf("%s: want exit %d and %q, got %s", c.flags, c.code, c.want, out)
			}
		}
	})
}

// ucxClaiming makes a prefix with the new build's libraries, but for a libucp
// that does nothing except claim a version, and hold testdata/uct_shift.c.
func ucxClaiming(t *testing.T, minor int) string {
	calls, err := os.ReadFile("ucx_calls.h")
	if err != nil {
		t.Fatal(err)
	}
	source := fmt.Sprintf("void ucp_get_version(int *a, int *b, int *c) { *a = 1, *b = %d, *c = 0; }\n", minor)
	for _, m := range regexp.MustCompile(`X\([^,]+, (ucp_\w+),`).FindAllStringSubmatch(string(calls), -1) {
		source += "void " + m[1] + "(void) {}\n"
	}
	prefix, built := t.TempDir(), filepath.Join(testenv.NewUCX(t), "lib")
	shift := filepath.Join(testenv.Root(), "engine/internal/native/testdata/uct_shift.c")
	script := `mkdir lib && cd lib && ln -s "$1"/libuc[mst].so.0 . && printf %s "$2" |
		cc -shared -fPIC -Wl,-soname,libucp.so.0,--no-as-needed -o libucp.so.0 -x c - -x none "$3" libuct.so.0`
	if out := testenv.Run(t, prefix, nil, "sh", "-c", script, "sh", built, source, shift); out.Code != 0 {
		t.Fatal(out)
	}
	return prefix
}

func TestUCXRefusesBuildsThatItCannotRun(t *testing.T) {
	for prefix, want := range map[string]string{
		t.TempDir():        "has no libucs.so.0",
		ucxClaiming(t, 12): "needs UCX 1.13 or a later 1.x, and this is 1.12.0",
	} {
		if out, _ := runUCX(t, nil, prefix, "-t am_lat -x posix -d memory"); out.Code != 3 || !strings.Contains(out.Stderr, want) {
			t.Errorf("want exit 3 and %q, got %s", want, out)
		}
	}
}

func TestUCTIsJudgedByItsLayoutAndNotItsVersion(t *testing.T) {
	const test = "-t am_lat -x posix -d memory"
	future := ucxClaiming(t, 99)
	if out, _ := runUCX(t, nil, future, test); out.Code != 0 {
		t.Error(out)
	}
	for change, want := range map[string]string{
		"ADD_FUNCTION_AT=0":  "changed the table of an interface's functions",
		"ADD_FUNCTION_AT=30": "changed the table of an interface's functions",
		"SWAP_FUNCTIONS=6":   "changed the calls that send messages",
		"SWAP_FUNCTIONS=12":  "changed the atomic calls",
	} {
		out, _ := runUCX(t, []string{change}, future, test)
		if out.Code != 3 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want exit 3 and %q, got %s", change, want, out)
		}
	}
}

func TestUCPSendsThroughTheDeviceThatItIsGiven(t *testing.T) {
	forEachUCX(t, func(t *testing.T, prefix string) {
		out := testenv.Run(t, "", nil, testenv.Bin(t, "wiregauge-engine"), "-l", "-X", "-n", "10", "--prefix", prefix, "-t", "tag_lat", "-d", "lo")
		if out.Code != 0 || !strings.Contains(out.Stdout, "UCP on lo") {
			t.Error(out)
		}
		for _, flags := range []string{"-t tag_lat -d mlx5_99", "-t tag_lat -d lo -x shm"} {
			if out, _ := runUCX(t, nil, prefix, flags); out.Code != 3 || !strings.Contains(out.Stderr, "skipped: ") {
				t.Errorf("%s: want it skipped, got %s", flags, out)
			}
		}
	})
}
