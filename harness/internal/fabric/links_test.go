package fabric_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// rdmaStandIn takes perftest's place on made-up adapters. A flow reaches the
// share of its link's rate that the sender's port has in its file "share", and
// then runs the port's script "event", if there is one.
const rdmaStandIn = `#!/bin/sh
[ "$1" != --version ] || { echo "Version: 6.06"; exit 1; }
case "$*" in *node*) ;; *) exit 0 ;; esac
while [ "$1" != -d ]; do shift; done
cd "/sys/class/infiniband/$2/ports/1" || exit 1
read -r rate _ <rate
read -r share <share
[ ! -e event ] || . ./event
echo " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]"
echo " 65536      5000             0.00               $((rate * share / 100)).00               0.160000"
echo "---------------------------------------------------------------------------------------"
`

// dgx is four hosts whose adapters are all of one chip: three on InfiniBand at
// 400 Gb/s, one on Ethernet at 100, and a virtual function.
type dgx struct{ site }

func newDGX(t *testing.T) dgx {
	d := dgx{newCluster(t, cluster.Options{Hosts: 4})}
	d.write("build/bin/ib_write_bw", rdmaStandIn)
	for number, host := range d.Hosts {
		root := host.Name + "/"
		for adapter, link := range []string{"InfiniBand,400", "Ethernet,100", "InfiniBand,400", "InfiniBand,400", "InfiniBand,400"} {
			name, function := fmt.Sprint("mlx5_", adapter), fmt.Sprintf("pci/0000:%d0:00.0", adapter+1)
			layer, rate, _ := strings.Cut(link, ",")
			for file, text := range map[string]string{
				"vendor": "0x15b3", "device": "0x1021", "numa_node": "-1",
				"current_link_width": "16", "max_link_width": "16", "current_link_speed": "32.0 GT/s PCIe", "max_link_speed": "32.0 GT/s PCIe",
			} {
				d.write(root+function+"/"+file, text+"\n")
			}
			d.write(root+"infiniband/"+name+"/hca_type", "MT4129\n")
			d.set(number, name, "state=4: ACTIVE", "link_layer="+layer, "rate="+rate+" Gb/sec", "share=96", "counters/symbol_error=7", "counters/link_downed=0")
			d.must(os.Symlink("../../"+function, filepath.Join(d.dir, root, "infiniband", name, "device")))
		}
		d.must(os.Symlink("../0000:10:00.0", filepath.Join(d.dir, root, "pci/0000:50:00.0/physfn")))
		if out := host.Run(t, "/", nil, "mount", "--bind", filepath.Join(d.dir, root), "/sys/class"); out.Code != 0 {
			t.Fatal(out)
		}
	}
	return d
}

// set writes files of a port, given as NAME=TEXT.
func (d dgx) set(host int, adapter string, files ...string) {
	for _, file := range files {
		name, text, _ := strings.Cut(file, "=")
		d.write(fmt.Sprintf("node%d/infiniband/%s/ports/1/%s", host, adapter, name), text+"\n")
	}
}

func (d dgx) check(args ...string) running {
	return d.start(append([]string{"--test", "ib_write_bw", "--candidate", "build"}, args...)...)
}

func mentions(lines []string, text string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) })
}

func TestAMadeUpDGXFleet(t *testing.T) {
	d := newDGX(t)
	run := d.check("--device", "all").expect(0, nil)
	var titles []string
	for _, m := range run.HeatMaps {
		titles = append(titles, strings.NewReplacer("fabric/ib_write_bw/", "", "65536 bandwidth on ", "").Replace(m.Title))
	}
	if !slices.Equal(titles, []string{"mlx5_0", "mlx5_2", "mlx5_3", "100g-ethernet/mlx5_1"}) {
		t.Errorf("tested %q", titles)
	}
	if fleet := caseOf(run, "fleet"); run.Count()[result.Pass] != 10 || !strings.Contains(fleet.Reason, "96% of the link's 400 Gb/s") || len(run.Warnings) > 0 {
		t.Errorf("%v, %q, %q", run.Count(), fleet.Reason, run.Warnings)
	}

	if id := d.check("--device", "mlx5_1").expect(0, nil).Cases[0].ID; id != "fabric/ib_write_bw/100g-ethernet/65536" {
		t.Errorf("alone, the Ethernet port has the id %s", id)
	}

	d.set(2, "mlx5_3", "rate=200 Gb/sec", "event=echo 19 >counters/symbol_error")
	d.write("node2/pci/0000:40:00.0/current_link_width", "8\n")
	run = d.check("--device", "all").expect(1, map[string]string{"node2": "adapter mlx5_3 of node2 sends at 50% of the fleet median"})
	for _, remark := range []string{"its link trained at 200 Gb/s, and its peers' at 400 Gb/s", "its PCIe link is x8 at 32 GT/s", "symbol_error +12"} {
		if evidence := caseOf(run, "node2").Evidence; !mentions(evidence, remark) {
			t.Errorf("no %q in %q", remark, evidence)
		}
	}
	for _, line := range []string{
		`wiregauge_fabric_port_errors{test="fabric/ib_write_bw/65536",host="node2",adapter="mlx5_3",counter="symbol_error"} 12`,
		`wiregauge_fabric_port_bandwidth_bytes_per_second{test="fabric/ib_write_bw/65536",host="node2",adapter="mlx5_3",direction="send"} 2.4e+10`,
		"wiregauge_fabric_bad_hosts 1",
	} {
		if text := d.read("wiregauge-out/fabric.prom"); !strings.Contains(text, line+"\n") {
			t.Errorf("no %s in\n%s", line, text)
		}
	}

	// A link that flaps fails though it is fast, and an adapter that is within
	// the threshold of the fleet can be under a floor that was raised.
	d.set(2, "mlx5_3", "rate=400 Gb/sec", "event=echo 1 >counters/link_downed")
	d.set(1, "mlx5_0", "share=91")
	d.set(0, "mlx5_0", "counters/symbol_error=N/A (no PMA)", "counters/link_downed=N/A (no PMA)")
	run = d.check("--device", "mlx5_0,mlx5_3", "--min-link-share", "93%").expect(1, map[string]string{
		"node2": "the link of mlx5_3 of node2 went down", "node1": "adapter mlx5_0 of node1 sends under the floor of 93%",
	})
	if !mentions(run.Warnings, "mlx5_0 of node0: no error counter can be read") {
		t.Errorf("%q", run.Warnings)
	}

	// A resumed run uses the readings from before the interruption, and so their flap too.
	unfinished, _ := strings.CutSuffix(d.read("wiregauge-out/fabric-journal.jsonl"), `{"finished":true}`+"\n")
	d.write("wiregauge-out/fabric-journal.jsonl", unfinished)
	d.check("--device", "mlx5_0,mlx5_3", "--resume").expect(1, map[string]string{"node2": "went down"})

	for host := range d.Hosts {
		d.set(host, "mlx5_2", "share=45")
	}
	d.check("--device", "mlx5_2").expect(1, map[string]string{"fleet": "the whole fleet is slow: typical pairs reach 45% of the link's 400 Gb/s"})
	d.check("--device", "mlx5_2", "--bidirectional").expect(0, nil)
}

func TestARealLinkThatFlapsFails(t *testing.T) {
	s := newCluster(t, cluster.Options{Hosts: 3, Rails: 2})
	r := s.start("--device", "eth1", "--threshold", "95%", "--duration", "100ms")
	r.awaitRounds(1)
	if out := s.Hosts[1].Run(t, "/", nil, "sh", "-c", "ip link set eth1 down && ip link set eth1 up"); out.Code != 0 {
		t.Fatal(out)
	}
	r.expect(1, map[string]string{"node1": "the link of eth1 of node1 went down during the test"})
}
