package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/topo"
)

// topoView is what `topo --json` prints. No list in it is ever null.
type topoView struct {
	Microarch string         `json:"microarch"`
	Class     string         `json:"class"`
	Model     string         `json:"model"`
	Sockets   int            `json:"sockets"`
	Placement topo.Placement `json:"placement"`
	Evidence  string         `json:"evidence"`
	Relaxed   []string       `json:"relaxed"`
	Rules     []topo.Rule    `json:"rules"`
	CPUs      []int          `json:"cpus"`
	Device    *topo.Device   `json:"device,omitempty"`
	Packages  []topo.Socket  `json:"packages"`
	Nodes     []topo.Node    `json:"nodes"`
	Adapters  []adapterView  `json:"adapters"`
	GPUs      []topo.GPU     `json:"gpus"`
	GPU       *topo.GPU      `json:"gpu,omitempty"` // what {gpu} would stand for
	Warnings  []string       `json:"warnings"`
	Advice    []string       `json:"advice"`
}

// adapterView is an adapter, with the GPU that is nearest to it.
type adapterView struct {
	topo.Device
	GPU *topo.GPU `json:"gpu,omitempty"`
}

func topoCommand() *cobra.Command {
	var asJSON bool
	var sysroot, device, cpus string
	cmd := &cobra.Command{
		Use:   "topo",
		Short: "Show the machine, the placement and the rules that apply",
		Long: `Topo shows what wiregauge knows about this machine: the machine class that its
baselines are stored under, the two CPUs that a measurement would use, and how
far they are from each other or from an adapter. It also names any rule that
widens thresholds here, as on hardware that is known to be erratic.`,
		Example: `  wiregauge topo
  wiregauge topo --json

  # Choose the CPUs for an adapter.
  wiregauge topo --device mlx5_0 --cpus 0-7`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := viewTopo(sysroot, device, cpus)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, view)
			}
			return view.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with the keys microarch, class, model, sockets, placement, evidence, relaxed, rules, cpus, device, packages, nodes, adapters, gpus, gpu, warnings and advice")
	cmd.Flags().StringVar(&sysroot, "sysroot", "", "read the sys and proc folders under `DIR`, and ignore the affinity mask; cpuid still describes this machine's CPU")
	cmd.Flags().StringVar(&device, "device", "", "choose CPUs near the network interface or RDMA adapter `NAME`; an adapter's index, or NAME:PORT, will do")
	cmd.Flags().StringVar(&cpus, "cpus", "", "choose the two CPUs from `LIST`, such as 0,2,4-7; each must be online and in the affinity mask (default: that mask)")
	return cmd
}

func viewTopo(sysroot, device, cpus string) (*topoView, error) {
	m, err := topo.Load(sysroot)
	if err != nil {
		return nil, err
	}
	v := &topoView{
		Microarch: m.Microarch, Class: m.Class, Model: m.Model, Sockets: m.Sockets,
		Packages: append([]topo.Socket{}, m.Packages()...), Nodes: append([]topo.Node{}, m.Nodes()...),
		Relaxed: []string{}, Rules: []topo.Rule{}, Adapters: []adapterView{},
		GPUs: append([]topo.GPU{}, m.GPUs()...), Warnings: []string{},
	}
	if device != "" {
		dev, err := m.Device(device)
		if err != nil {
			return nil, err
		}
		v.Device = &dev
	}
	if cpus != "" {
		if v.CPUs, err = topo.ParseCPUList(cpus); err != nil {
			return nil, err
		}
	}
	if v.CPUs, err = m.PickCPUs(v.CPUs, v.Device); err != nil {
		return nil, err
	}
	v.Placement, v.Evidence = m.Place(v.CPUs, v.Device)
	for _, rule := range m.Rules(v.CPUs, v.Device) {
		v.Rules, v.Relaxed = append(v.Rules, rule), append(v.Relaxed, rule.Name)
	}
	v.GPU = nearestGPU(m, v.Device)
	for _, dev := range m.Adapters() {
		v.Adapters = append(v.Adapters, adapterView{dev, nearestGPU(m, &dev)})
		if dev.LeftOut != "" {
			continue
		}
		if _, warning := m.CPUsNear(&dev); warning != "" {
			v.Warnings = append(v.Warnings, warning)
		}
		if shortfall := dev.PCIe.Shortfall(); shortfall != "" {
			v.Warnings = append(v.Warnings, dev.Name+": "+shortfall)
		}
	}
	v.Advice = m.Advice(v.CPUs)
	return v, nil
}

func nearestGPU(m *topo.Machine, dev *topo.Device) *topo.GPU {
	if gpu, ok := m.NearestGPU(dev); ok {
		return &gpu
	}
	return nil
}

func (v *topoView) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "cpu\t%s\nmicroarch\t%s\nclass\t%s\n", v.Model, v.Microarch, v.Class)
	for _, socket := range v.Packages {
		fmt.Fprintf(table, "socket %d\tCPUs %s\n", socket.ID, topo.FormatCPUList(socket.CPUs))
	}
	for _, node := range v.Nodes {
		if len(node.CPUs) == 0 {
			fmt.Fprintf(table, "node %d\tno CPUs\n", node.ID)
			continue
		}
		fmt.Fprintf(table, "node %d\tCPUs %s\n", node.ID, topo.FormatCPUList(node.CPUs))
	}
	for _, gpu := range v.GPUs {
		fmt.Fprintf(table, "gpu %d\t%s (%s), %s\n", gpu.Index, strings.TrimSpace(gpu.Address+" "+gpu.Name), gpu.Model, describeNode(gpu.Node))
	}
	for index, a := range v.Adapters {
		fmt.Fprintf(table, "adapter %d\t%s\n", index, describeDevice(a.Device, a.GPU))
	}
	if v.Device != nil {
		fmt.Fprintf(table, "device\t%s\n", describeDevice(*v.Device, v.GPU))
	}
	fmt.Fprintf(table, "cpus\t%s\nplacement\t%s: %s\n", topo.FormatCPUList(v.CPUs), v.Placement, v.Evidence)
	for _, rule := range v.Rules {
		fmt.Fprintf(table, "relaxed\t%s: %s\n", rule.Name, rule.Evidence)
	}
	switch len(v.Rules) {
	case 0:
		fmt.Fprint(table, "relaxed\tnothing\n")
	case 2:
		fmt.Fprint(table, "\tboth rules hold, so performance is reported but not enforced\n")
	}
	for _, line := range v.Warnings {
		fmt.Fprintf(table, "warning\t%s\n", line)
	}
	for _, line := range v.Advice {
		fmt.Fprintf(table, "advice\t%s\n", line)
	}
	return table.Flush()
}

func describeNode(node int) string {
	if node < 0 {
		return "node unknown"
	}
	return fmt.Sprintf("node %d", node)
}

func describeDevice(dev topo.Device, gpu *topo.GPU) string {
	parts := []string{fmt.Sprintf("%s (%s)", dev.Label(), dev.Model), describeNode(dev.Node)}
	if dev.LeftOut != "" {
		return strings.Join(append(parts, dev.LeftOut), ", ")
	}
	for _, port := range dev.Ports {
		words := strings.Fields(fmt.Sprintf("port %d %s %s %s", port.Number, port.State, port.LinkLayer, port.Rate))
		parts = append(parts, strings.Join(words, " "))
	}
	if dev.PCIe.Width > 0 {
		parts = append(parts, "PCIe "+dev.PCIe.String())
	}
	if gpu != nil {
		parts = append(parts, fmt.Sprintf("nearest GPU %d", gpu.Index))
	}
	return strings.Join(parts, ", ")
}
