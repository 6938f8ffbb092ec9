package native

import (
	"os"
	"regexp"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// The driver itself needs an adapter, and is tested in ci/lab.
func TestVerbsABIMatchesTheHeader(t *testing.T) {
	if _, err := os.Stat("/usr/include/infiniband/verbs.h"); err != nil {
		testenv.Missing(t, "needs infiniband/verbs.h: install libibverbs-dev")
	}
	cc := testenv.Need(t, "cc", "gcc")
	if out := testenv.Run(t, "", nil, cc, "-std=gnu11", "-fsyntax-only", "testdata/verbs_abi.c"); out.Code != 0 {
		t.Error(out)
	}
}

func TestVerbsSaysWhatIsMissing(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"-d", "nonesuch"}, 3, `skipped: .*(no RDMA adapter|install libibverbs1|install ibverbs-providers)`},
		{[]string{"--prefix", t.TempDir()}, 3, `has no libibverbs\.so\.1`},
		{[]string{"-D", "bcopy"}, 2, `layouts zcopy and`},
	} {
		argv := append([]string{testenv.Bin(t, "wiregauge-engine"), "-l", "-x", "verbs", "-t", "put_bw"}, c.args...)
		if out := testenv.Run(t, "", nil, argv...); out.Code != c.code || !regexp.MustCompile(c.want).MatchString(out.Stderr) {
			t.Errorf("%q: want exit %d and %q, got %s", c.args, c.code, c.want, out)
		}
	}
}
