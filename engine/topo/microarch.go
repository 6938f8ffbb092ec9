package topo

import (
	"fmt"
	"slices"
)

// The numbers are those of Linux's arch/x86/include/asm/intel-family.h,
// arch/x86/kernel/cpu/amd.c and arch/arm64/include/asm/cputype.h. A name is
// part of the machine class, so changing one retires its baselines.

const sandyBridge = "sandybridge"

var intelModels = []struct {
	name   string
	family int
	models []int
}{
	{"nehalem", 6, []int{0x1a, 0x1e, 0x1f, 0x2e}},
	{"westmere", 6, []int{0x25, 0x2c, 0x2f}},
	{sandyBridge, 6, []int{0x2a, 0x2d}},
	{"ivybridge", 6, []int{0x3a, 0x3e}},
	{"haswell", 6, []int{0x3c, 0x3f, 0x45, 0x46}},
	{"broadwell", 6, []int{0x3d, 0x47, 0x4f, 0x56}},
	{"skylake", 6, []int{0x4e, 0x55, 0x5e}},
	{"kabylake", 6, []int{0x8e, 0x9e}},
	{"cometlake", 6, []int{0xa5, 0xa6}},
	{"cannonlake", 6, []int{0x66}},
	{"icelake", 6, []int{0x6a, 0x6c, 0x7d, 0x7e, 0x9d}},
	{"rocketlake", 6, []int{0xa7}},
	{"tigerlake", 6, []int{0x8c, 0x8d}},
	{"sapphirerapids", 6, []int{0x8f}},
	{"emeraldrapids", 6, []int{0xcf}},
	{"graniterapids", 6, []int{0xad, 0xae}},
	{"diamondrapids", 19, []int{0x01}},
	{"lakefield", 6, []int{0x8a}},
	{"alderlake", 6, []int{0x97, 0x9a}},
	{"raptorlake", 6, []int{0xb7, 0xba, 0xbf}},
	{"bartlettlake", 6, []int{0xd7}},
	{"meteorlake", 6, []int{0xaa, 0xac}},
	{"arrowlake", 6, []int{0xb5, 0xc5, 0xc6}},
	{"lunarlake", 6, []int{0xbd}},
	{"pantherlake", 6, []int{0xcc}},
	{"wildcatlake", 6, []int{0xd5}},
	{"novalake", 18, []int{0x01, 0x03}},
	{"silvermont", 6, []int{0x37, 0x4a, 0x4d, 0x5a}},
	{"airmont", 6, []int{0x4c, 0x75}},
	{"goldmont", 6, []int{0x5c, 0x5f}},
	{"goldmontplus", 6, []int{0x7a}},
	{"tremont", 6, []int{0x86, 0x96, 0x9c}},
	{"gracemont", 6, []int{0xbe}},
	{"sierraforest", 6, []int{0xaf}},
	{"grandridge", 6, []int{0xb6}},
	{"clearwaterforest", 6, []int{0xdd}},
	{"knightslanding", 6, []int{0x57}},
	{"knightsmill", 6, []int{0x85}},
}

var amdModels = []struct {
	name   string
	family int
	ranges [][2]int
}{
	{"zen1", 0x17, [][2]int{{0x00, 0x2f}, {0x50, 0x5f}}},
	{"zen2", 0x17, [][2]int{{0x30, 0x4f}, {0x60, 0x7f}, {0x90, 0x91}, {0xa0, 0xaf}}},
	{"zen3", 0x19, [][2]int{{0x00, 0x0f}, {0x20, 0x5f}}},
	{"zen4", 0x19, [][2]int{{0x10, 0x1f}, {0x60, 0xaf}}},
	{"zen5", 0x1a, [][2]int{{0x00, 0x2f}, {0x40, 0x4f}, {0x60, 0x7f}, {0xd0, 0xd7}}},
	{"zen6", 0x1a, [][2]int{{0x50, 0x5f}, {0x80, 0xaf}, {0xc0, 0xcf}, {0xd8, 0xef}}},
}

var armParts = []struct {
	name string
	part int
}{
	{"neoverse-n1", 0xd0c},
	{"neoverse-e1", 0xd4a},
	{"neoverse-v1", 0xd40},
	{"neoverse-n2", 0xd49},
	{"neoverse-v2", 0xd4f},
	{"neoverse-n3", 0xd8e},
	{"neoverse-v3", 0xd84},
	{"neoverse-v3ae", 0xd83},
}

// microarch names any CPU. One that is in no table is named after its numbers.
func (id identity) microarch() string {
	var name string
	switch id.vendor {
	case "intel":
		name = id.intelName()
	case "amd":
		name = id.amdName()
	case "arm":
		name = id.armName()
	}
	switch {
	case name != "":
		return name
	case id.arm:
		return fmt.Sprintf("%s-%03x", id.vendor, id.model)
	}
	return fmt.Sprintf("%s-%02x-%02x", id.vendor, id.family, id.model)
}

func (id identity) intelName() string {
	// Three generations of Xeon share one model number.
	if id.family == 6 && id.model == 0x55 {
		switch {
		case id.stepping >= 10:
			return "cooperlake"
		case id.stepping >= 5:
			return "cascadelake"
		}
	}
	for _, row := range intelModels {
		if row.family == id.family && slices.Contains(row.models, id.model) {
			return row.name
		}
	}
	return ""
}

func (id identity) amdName() string {
	holdsModel := func(r [2]int) bool { return r[0] <= id.model && id.model <= r[1] }
	for _, row := range amdModels {
		if row.family == id.family && slices.ContainsFunc(row.ranges, holdsModel) {
			return row.name
		}
	}
	return ""
}

func (id identity) armName() string {
	for _, row := range armParts {
		if row.part == id.model {
			return row.name
		}
	}
	return ""
}
