package provenance

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
)

func TestTheLibraryThatWasReallyLoadedIsFound(t *testing.T) {
	dir := Resolve(t.TempDir())
	const build = `set -e
mkdir -p old/lib new/lib
echo 'int f(void) { return 0; }' >old.c
echo 'int f(void) { return 1 - 1; } int g;' >new.c
echo 'int f(void); int main(void) { return f(); }' >main.c
for v in old new; do cc -shared -fPIC -Wl,--build-id -o $v/lib/libf.so $v.c; done
cc -o main main.c -Lold/lib -lf`
	if out := testenv.Run(t, dir, nil, "sh", "-c", build); out.Code != 0 {
		t.Fatal(out)
	}
	older, newer := filepath.Join(dir, "old", "lib", "libf.so"), filepath.Join(dir, "new", "lib", "libf.so")
	trace := NewTrace()
	testenv.Run(t, dir, append(trace.Env(), "LD_LIBRARY_PATH="+filepath.Dir(older)), filepath.Join(dir, "main"))
	libraries := trace.Libraries()
	if len(libraries) == 0 {
		testenv.Missing(t, "needs the GNU dynamic linker")
	}
	if libraries[0] != (record.Library{Path: older, BuildID: BuildID(older)}) || len(BuildID(older)) != 40 || BuildID(older) == BuildID(newer) {
		t.Errorf("loaded %+v", libraries)
	}
	if got := Strays(filepath.Join(dir, "new"), libraries); !slices.Equal(got, []string{older}) {
		t.Errorf("strays of the new prefix: %q", got)
	}
	if got := Strays(filepath.Join(dir, "old"), libraries); got != nil {
		t.Errorf("strays of the old prefix: %q", got)
	}
	if _, err := os.Stat(trace.dir); err == nil {
		t.Error("the trace was left behind")
	}
}
