package native

import (
	"os"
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
