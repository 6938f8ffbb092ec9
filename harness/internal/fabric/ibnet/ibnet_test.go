package ibnet

import (
	"slices"
	"strings"
	"testing"
)

// Two leaves under two spines, and a switch cabled to neither. Host c has an
// adapter on each leaf. Written for this test.
const discovered = `
Switch 8 "S-00000000000000a1" # "leaf1" base port 0 lid 1 lmc 0
[1] "S-00000000000000b1"[1] # "spine"
[2] "S-00000000000000b2"[1] # "spine"
Switch 8 "S-00000000000000a2" # "leaf2" base port 0 lid 2 lmc 0
[1] "S-00000000000000b1"[2]
[2][ext 2] "S-00000000000000b2"[2]
ibwarn: [77] _do_madrpc: recv failed: Connection timed out
Switch 8 "S-00000000000000b1" # "spine"
Switch 8 "S-00000000000000b2" # "spine"
Switch 8 "S-00000000000000a3" # "island"
Ca 1 "H-0000000000000002" # "b mlx5_0"
[1](2) "S-00000000000000a2"[3]
Ca 1 "H-0000000000000001" # "a mlx5_0"
[1](11) "S-00000000000000a1"[3]
sysimgguid=0x3
Ca 1 "H-0000000000000003" # "c mlx5_0"
[1](3) "S-00000000000000a1"[4]
sysimgguid=0x3
Ca 1 "H-0000000000000004" # "c mlx5_1"
[1](4) "S-00000000000000a2"[4]
Ca 1 "H-0000000000000005" # "d mlx5_0"
[1](5) "S-00000000000000a3"[1]
`

const listed = `VM_hostname a
CA 'mlx5_0'
	Port 1:
		Port GUID: 0x0000000000000011
VM_hostname B.example.org
0000:0000:0000:0002
0000000000000000
VM_hostname c
0000000000000003
0000000000000000
VM_hostname d
0000000000000005
`

func TestDistancesAndPaths(t *testing.T) {
	nodes, err := parseDiscover("f", discovered)
	if err != nil {
		t.Fatal(err)
	}
	byGUID, err := parseIbstat("f", listed)
	if err != nil {
		t.Fatal(err)
	}
	for _, owners := range []map[uint64]owner{nil, byGUID} {
		n := join(nodes, owners, []string{"me@a.example.org", "b", "c", "d", "absent"})
		for name, c := range map[string]struct{ got, want []int }{
			"hosts":            {n.Hosts(), []int{1, 0, 2, 3}},
			"distances from a": {[]int{n.Distance(0, 1), n.Distance(0, 2), n.Distance(0, 3), n.Distance(0, 4)}, []int{4, 2, -1, -1}},
			"leaves":           {[]int{n.Leaf(0, ""), n.Leaf(2, "mlx5_1"), n.Leaf(2, ""), n.Leaf(4, "")}, []int{0, 1, -1, -1}},
			"across spines":    {n.Path(0, 1), []int{0, -1, 1}},
			"within a leaf":    {n.Path(1, 1), []int{1}},
			"to the island":    {n.Path(0, 4), nil},
		} {
			if !slices.Equal(c.got, c.want) {
				t.Errorf("%s: got %v, want %v", name, c.got, c.want)
			}
		}
		if got := n.Switches()[2]; got != "spine (S-00000000000000B1)" {
			t.Errorf("a switch with a namesake is called %q", got)
		}
	}
}

func TestBadFilesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"node01\n":                              "f: no Switch line",
		"Switch 8 \"S-01\" # \"s\"\n[1] \"H-00": "f:2: ",
	} {
		if _, err := parseDiscover("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"CA 'mlx5_0'\nNode GUID: 0x0000000000000001": "f:2: a GUID before any host",
		"VM_hostname a\n": "f: no GUIDs",
		"VM_hostname a\n0000000000000001\nVM_hostname b\n0000000000000001": "f:4: GUID 0000000000000001 is listed for a too",
	} {
		if _, err := parseIbstat("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
