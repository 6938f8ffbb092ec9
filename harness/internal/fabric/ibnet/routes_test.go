package ibnet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Two leaves with two cables each to one spine, and a storage switch that holds
// every host. Written for this test, in the form of `ibnetdiscover -p`.
const portsReport = `SW     1  4 0x00000000000000a1 4x SDR                                    'leaf1'
SW     1  1 0x00000000000000a1 4x HDR - SW     3  1 0x00000000000000b1 ( 'leaf1' - 'the spine' )
SW     1  2 0x00000000000000a1 4x HDR - SW     3  2 0x00000000000000b1 ( 'leaf1' - 'the spine' )
SW     3  1 0x00000000000000b1 4x HDR - SW     1  1 0x00000000000000a1 ( 'the spine' - 'leaf1' )
SW     3  3 0x00000000000000b1 4x ??? - SW     2  1 0x00000000000000a2 ( 'the spine' - 'leaf2' )
SW     3  4 0x00000000000000b1 4x FDR10 - SW     2  2 0x00000000000000a2 ( 'the spine' - 'leaf2' )
CA    10  1 0x0000000000000001 4x HDR - SW     1  3 0x00000000000000a1 ( 'a mlx5_0' - 'leaf1' )
SW     2  3 0x00000000000000a2 4x HDR - CA    11  1 0x0000000000000002 ( 'leaf2' - 'b mlx5_0' )
CA    12  1 0x0000000000000003 4x HDR - SW     4  1 0x00000000000000c1 ( 'a mlx5_4' - 'storage' )
CA    13  1 0x0000000000000004 4x HDR - SW     4  2 0x00000000000000c1 ( 'b mlx5_4' - 'storage' )
`

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func reported(t *testing.T) *Network {
	t.Helper()
	n, err := Read(save(t, strings.ReplaceAll(portsReport, "\n", "\r\n")), "", []string{"a", "b"})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestDistanceIsThatOfTheNamedDevice(t *testing.T) {
	for device, want := range map[string]int{"mlx5_0": 4, "mlx5_0:1": 4, "mlx5_4": 2, "mlx5_0:2": 0, "eth0": 0} {
		n := reported(t)
		if ok := n.Restrict([]string{device}); ok != (want > 0) || n.Distance(0, 1) != max(want, 2) {
			t.Errorf("%s: restricted %v, distance %d", device, ok, n.Distance(0, 1))
		}
	}
	if _, err := parseDiscover("f", portsReport[:len(portsReport)-9]); err == nil || !strings.HasPrefix(err.Error(), "f:10: ") {
		t.Errorf("a report that was cut off: %v", err)
	}
}

func TestRoutesFollowTheForwardingTables(t *testing.T) {
	// Host b's LID has changed since ibnetdiscover ran, and the spine sends a's back to leaf2.
	const dump = `Unicast lids [0x0-0x20] of switch DR path slid 0; dlid 0; 0,1 guid 0x00000000000000a1 (leaf1):
  Lid  Out   Destination
       Port     Info
0x000b 001
0x0020 002 : (Channel Adapter portguid 0x0000000000000002: 'b mlx5_0')
2 valid lids dumped
Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0x00000000000000a1 (leaf1):
0xc000      x x
Unicast lids [0-32] of switch Lid 3 guid 0x00000000000000b1 ('the spine'):
0x000a 003 # Channel Adapter portguid 0x0000000000000001: 'a mlx5_0'
0x0020 004 # Channel Adapter portguid 0x0000000000000002: 'b mlx5_0'
Unicast lids [0x0-0x20] of switch Lid 2 guid 0x00000000000000a2 (leaf2):
0x000a 001
`
	n := reported(t)
	leaf1, spine, leaf2 := 0, 1, 2
	if hops := n.Route(leaf1, 1, "mlx5_0"); hops != nil {
		t.Errorf("with no tables: %v", hops)
	}
	if warning, err := n.ReadRoutes(save(t, dump)); err != nil || !strings.Contains(warning, "for 1 of the 4 switches") {
		t.Fatal(warning, err)
	}
	if got, want := n.Route(leaf1, 1, "mlx5_0"), []Hop{{leaf1, 2, spine, 2}, {spine, 4, leaf2, 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if hops := n.Route(leaf2, 0, "mlx5_0"); hops != nil {
		t.Errorf("round a loop: %v", hops)
	}
	for text, want := range map[string]string{
		portsReport:        "no 'Unicast lids' line",
		dump + "0x000b 00": "f:14: ",
		"Unicast lids [0x0-0x1] of switch Lid 9 guid 0x09 (x):\n0x0001 001\n": "from the same fabric",
	} {
		if _, err := n.ReadRoutes(save(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
