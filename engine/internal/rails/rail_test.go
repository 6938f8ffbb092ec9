package rails

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// fakeSysfs stands for adapters that no test machine has.
func fakeSysfs(t *testing.T, files map[string]string) {
	t.Helper()
	usual := sysClass
	t.Cleanup(func() { sysClass = usual })
	sysClass = t.TempDir()
	for name, text := range files {
		path := filepath.Join(sysClass, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRDMARails(t *testing.T) {
	fakeSysfs(t, map[string]string{
		"infiniband/mlx4_0/ports/1/state":                   "1: DOWN",
		"infiniband/mlx4_0/ports/2/state":                   "4: ACTIVE",
		"infiniband/mlx4_0/ports/2/counters/port_xmit_data": "1000",
		"infiniband/full0/ports/1/state":                    "4: ACTIVE",
		"infiniband/full0/ports/1/counters/port_xmit_data":  "4294967295",
		"infiniband/vf0/ports/1/state":                      "4: ACTIVE",
		"infiniband/vf0/ports/1/counters/port_xmit_data":    "N/A (no PMA)",
		"infiniband/rxe0/ports/1/state":                     "4: ACTIVE",
		"infiniband/rxe0/ports/1/hw_counters/sent_pkts":     "7",
		"infiniband/rxe0/parent":                            "bond0.5",
		"net/bond0.5/lower_bond0":                           "",
		"net/bond0/lower_eth2":                              "",
		"net/bond0/lower_eth3":                              "",
	})
	for _, tc := range []struct {
		name  string
		sent  count
		exits []string
	}{
		{"mlx4_0", count{Known: true, N: 4000}, []string{"mlx4_0:2"}},
		{"full0:1", count{}, []string{"full0:1"}},
		{"vf0", count{}, []string{"vf0:1"}},
		{"rxe0", count{Known: true, Packets: true, N: 7}, []string{"eth2", "eth3"}},
	} {
		r, err := find(tc.name)
		if err != nil || r.sent() != tc.sent || !slices.Equal(r.exits(), tc.exits) {
			t.Errorf("%s: sent %+v by %q, %v", tc.name, r.sent(), r.exits(), err)
		}
	}
	if _, err := Find([]string{"mlx4_0:1"}); !errors.Is(err, native.ErrUnavailable) {
		t.Errorf("a port that is down: %v", err)
	}
	if _, err := Find([]string{"lo", "rxe0"}); !errors.Is(err, native.ErrUnsupported) {
		t.Errorf("rails of two kinds: %v", err)
	}
}
