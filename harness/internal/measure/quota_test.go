package measure

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAQuotaIsFoundInEitherKindOfCgroup(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"pod/cpu.max": "150000 100000\n", "pod/job/cpu.max": "max 100000\n",
		"pod/cpu.stat":         "usage_usec 9\nnr_periods 8\nnr_throttled 4\nthrottled_usec 200000\n",
		"cpu/cpu.cfs_quota_us": "25000\n", "cpu/cpu.cfs_period_us": "100000\n",
		"cpu/cpu.stat": "nr_periods 8\nnr_throttled 4\nthrottled_time 200000000\n",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for memberships, cpus := range map[string]float64{"0::/pod/job\n": 1.5, "4:cpuset:/\n3:cpu,cpuacct:/docker/1f\n0::/\n": 0.25} {
		found := findQuotas(memberships, root)
		if len(found) != 1 || found[0].cpus != cpus || found[0].read().loadSince(throttling{}, 0.8) != 0.75 {
			t.Errorf("%q: got %+v", memberships, found)
		}
	}
}
