package topo

import (
	"testing"
	"testing/fstest"
)

func TestMicroarch(t *testing.T) {
	for want, id := range map[string]identity{
		"nehalem":        {vendor: "intel", family: 6, model: 0x1a},
		"skylake":        {vendor: "intel", family: 6, model: 0x55, stepping: 4},
		"cascadelake":    {vendor: "intel", family: 6, model: 0x55, stepping: 7},
		"cooperlake":     {vendor: "intel", family: 6, model: 0x55, stepping: 11},
		"diamondrapids":  {vendor: "intel", family: 19, model: 1},
		"intel-0f-2d":    {vendor: "intel", family: 15, model: 0x2d},
		"zen1":           {vendor: "amd", family: 0x17, model: 0x08},
		"zen2":           {vendor: "amd", family: 0x17, model: 0x31},
		"zen3":           {vendor: "amd", family: 0x19, model: 0x21},
		"zen4":           {vendor: "amd", family: 0x19, model: 0x11},
		"zen5":           {vendor: "amd", family: 0x1a, model: 0x02},
		"amd-06-2a":      {vendor: "amd", family: 6, model: 0x2a},
		"neoverse-v2":    {vendor: "arm", arm: true, model: 0xd4f},
		"arm-d08":        {vendor: "arm", arm: true, model: 0xd08},
		"qualcomm-d0c":   {vendor: "qualcomm", arm: true, model: 0xd0c},
		"sapphirerapids": {vendor: "intel", family: 6, model: 0x8f},
	} {
		if got := id.microarch(); got != want {
			t.Errorf("%+v is %s, want %s", id, got, want)
		}
	}
}

func TestNoModelHasTwoNames(t *testing.T) {
	for _, row := range intelModels {
		for _, model := range row.models {
			if got := (identity{vendor: "intel", family: row.family, model: model}).microarch(); got != row.name {
				t.Errorf("model %#x is both %s and %s", model, got, row.name)
			}
		}
	}
	for _, row := range amdModels {
		for _, r := range row.ranges {
			for model := r[0]; model <= r[1]; model++ {
				if got := (identity{vendor: "amd", family: row.family, model: model}).microarch(); got != row.name {
					t.Errorf("model %#x is both %s and %s", model, got, row.name)
				}
			}
		}
	}
}

// Stored baselines are keyed on these strings: a change here retires them.
func TestClass(t *testing.T) {
	graviton := identity{vendor: "arm", arm: true, model: 0xd40}
	ec2 := func(product string) fake {
		return sockets("0-1").file("sys/class/dmi/id/sys_vendor", "Amazon EC2").file("sys/class/dmi/id/product_name", product)
	}
	for _, c := range []struct {
		id   identity
		sys  fake
		want string
	}{
		{haswell, twoSockets(), "intel/haswell/xeon-e5-2680-v3/2s/metal"},
		{identity{vendor: "intel", brand: "Intel(R) Xeon(R) Platinum 8480+", family: 6, model: 0x8f, hypervisor: "kvm"},
			sockets("0-1"), "intel/sapphirerapids/xeon-platinum-8480plus/1s/kvm"},
		{identity{vendor: "amd", brand: "AMD EPYC 7763 64-Core Processor", family: 0x19, model: 1},
			twoSockets(), "amd/zen3/epyc-7763-64-core/2s/metal"},
		{graviton, ec2("c7g.large"), "arm/neoverse-v1/d40/1s/vm"},
		{graviton, ec2("c7g.metal"), "arm/neoverse-v1/d40/1s/metal"},
	} {
		if got := describe(sysfs{fstest.MapFS(c.sys)}, c.id, nil).Class; got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
