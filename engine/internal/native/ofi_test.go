package native

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

func needNewLibfabric(t *testing.T) string {
	if _, err := os.Stat(filepath.Join(testenv.NewLibfabricPrefix(), "lib", "libfabric.so.1")); err != nil {
		testenv.Missing(t, "needs libfabric 2.x: set WIREGAUGE_NEW_LIBFABRIC to its prefix")
	}
	return testenv.NewLibfabricPrefix()
}

func forEachLibfabric(t *testing.T, test func(t *testing.T, prefix string)) {
	t.Run("system", func(t *testing.T) {
		test(t, filepath.Dir(filepath.Dir(testenv.Need(t, "fi_info", "libfabric-bin"))))
	})
	t.Run("new", func(t *testing.T) { test(t, needNewLibfabric(t)) })
}

func TestOFIRunsEveryTest(t *testing.T) {
	forEachLibfabric(t, func(t *testing.T, prefix string) {
		runBatch(t, "ofi", prefix, "testdata/ofi.batch", "-x shm --verify")
		runBatch(t, "ofi", prefix, "testdata/ofi.batch", "-x tcp --verify")
		runBatch(t, "ofi", prefix, "testdata/ofi_connected.batch", "-x tcp --endpoint msg --verify")
	})
}

func TestOFIReportsTheBuildThatItLoaded(t *testing.T) {
	prefix := needNewLibfabric(t)
	out, records := runEngine(t, nil, "ofi", prefix, "-t tag_bw")
	if out.Code != 0 || len(records[0].Launch.Libraries) != 1 {
		t.Fatal(out)
	}
	if l := records[0].Launch.Libraries[0]; !strings.HasPrefix(l.Path, prefix+"/") || !strings.HasPrefix(l.Version, "2.") {
		t.Errorf("loaded %+v for %s", l, prefix)
	}
}

func TestOFISaysWhatItCannotDo(t *testing.T) {
	prefix := needNewLibfabric(t)
	for _, c := range []struct {
		prefix, flags string
		code          int
		want          string
	}{
		{prefix, "-t am_lat -x nonesuch", 3, `skipped: libfabric 2\.\d+ has no nonesuch here; for this test it has .*-x shm -d shm`},
		{prefix, "-t am_lat -x tcp -d nonesuch", 3, `skipped: .* has no tcp on nonesuch here; .*-x tcp -d lo`},
		{prefix, "-t am_lat -x shm --endpoint msg", 2, `shm of libfabric .* cannot do this test with --endpoint msg; these can: .*-x tcp -d lo`},
		{prefix, "-t am_lat -x shm -D short -s 1MiB", 2, `injects .* of up to \d+ bytes`},
		{prefix, "-t stream_lat -x shm", 2, `ofi cannot do stream_lat`},
		{t.TempDir(), "-t am_lat", 3, `has no libfabric\.so\.1`},
	} {
		if out, _ := runEngine(t, nil, "ofi", c.prefix, c.flags); out.Code != c.code || !regexp.MustCompile(c.want).MatchString(out.Stderr) {
			t.Errorf("%s: want exit %d and %q, got %s", c.flags, c.code, c.want, out)
		}
	}
}

func TestOFIFollowsEachProvidersModes(t *testing.T) {
	if _, err := os.Stat("/usr/include/rdma/fabric.h"); err != nil {
		testenv.Missing(t, "needs rdma/fabric.h: install libfabric-dev")
	}
	prefix, wrapped := t.TempDir(), filepath.Join(needNewLibfabric(t), "lib", "libfabric.so.1")
	script := `mkdir "$1/lib" && cc -shared -fPIC -DREAL="$2" -Wl,-soname,libfabric.so.1 -o "$1/lib/libfabric.so.1" testdata/ofi_strict.c`
	if out := testenv.Run(t, "", nil, "sh", "-c", script, "sh", prefix, strconv.Quote(wrapped)); out.Code != 0 {
		t.Fatal(out)
	}
	runBatch(t, "ofi", prefix, "testdata/ofi_strict.batch", "-x efa -d rdmap0s6 --verify")
	runBatch(t, "ofi", prefix, "testdata/ofi_strict.batch", "-x cxi -d cxi0 --verify")

	out, records := runEngine(t, []string{"SPOIL=2"}, "ofi", prefix, "-x efa -t put_bw -s 100 --verify")
	if out.Code != 1 || records[0].Status != record.Corrupt {
		t.Errorf("with a spoilt write: %s", out)
	}
	for _, c := range []struct{ env, flags, want string }{
		{"MINOR=4", "-x efa", "; use --cq-data"},
		{"MINOR=5", "-x cxi", "; use --cq-data"},
		{"MINOR=4", "-x cxi", "; use at most 8 bytes, since cxi has --cq-data only from libfabric 2.5"},
		{"MINOR=4", "-x cxi --cq-data", "only from libfabric 2.5"},
		{"FI_CXI_ENABLE_WRITEDATA=off", "-x cxi --cq-data", "FI_CXI_ENABLE_WRITEDATA turns off"},
	} {
		out, _ := runEngine(t, []string{c.env}, "ofi", prefix, c.flags+" -t put_lat -s 100")
		if out.Code != 2 || !strings.Contains(out.Stderr, c.want) {
			t.Errorf("%s %s: want exit 2 and %q, got %s", c.env, c.flags, c.want, out)
		}
	}
}
