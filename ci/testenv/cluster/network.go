package cluster

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Interface gives the name of a rail's interface, which is the same on every host.
func Interface(rail int) string { return fmt.Sprintf("eth%d", rail) }

// Addr gives the host's IPv4 address on a rail. Its name resolves to Addr(0).
func (h *Host) Addr(rail int) string { return fmt.Sprintf("10.77.%d.%d", rail, h.number) }

// Addr6 gives the host's IPv6 address on a rail.
func (h *Host) Addr6(rail int) string { return fmt.Sprintf("fd77:%d::%d", rail+1, h.number) }

// port names the bridge's end of the host's cable.
func (h *Host) port(rail int) string { return fmt.Sprintf("port%d-%d", h.number, rail) }

func (c *Cluster) makeBridges() error {
	var batch strings.Builder
	for rail := range c.options.Rails {
		fmt.Fprintf(&batch, "link add %s type bridge mcast_snooping 0\n", Interface(rail))
		for _, h := range c.all[1:] {
			fmt.Fprintf(&batch, "link add %s type veth peer name %s netns %d\n", h.port(rail), Interface(rail), h.pid)
			fmt.Fprintf(&batch, "link set %s master %s addrgenmode none\n", h.port(rail), Interface(rail))
			fmt.Fprintf(&batch, "link set %s up\n", h.port(rail))
		}
	}
	if err := c.Head.batch("ip", batch.String()); err != nil {
		return err
	}
	return c.Head.plugIn()
}

func (h *Host) plugIn() error {
	var batch strings.Builder
	batch.WriteString("link set lo up\n")
	for rail := range h.cluster.options.Rails {
		fmt.Fprintf(&batch, "address add %s/24 dev %s\n", h.Addr(rail), Interface(rail))
		if _, err := os.Stat("/proc/sys/net/ipv6"); err == nil {
			fmt.Fprintf(&batch, "address add %s/64 dev %s nodad\n", h.Addr6(rail), Interface(rail))
		}
		fmt.Fprintf(&batch, "link set %s up\n", Interface(rail))
	}
	return h.batch("ip", batch.String())
}

// batch gives ip or tc many commands at once.
func (h *Host) batch(program, commands string) error {
	cmd := h.Command("/", program, "-batch", "-")
	cmd.Stdin = strings.NewReader(commands)
	return run(cmd)
}

// Unplug takes the host off every rail. Its processes go on.
func (h *Host) Unplug() error {
	var batch strings.Builder
	for rail := range h.cluster.options.Rails {
		fmt.Fprintf(&batch, "link set %s down\n", h.port(rail))
	}
	return h.cluster.Head.batch("ip", batch.String())
}

// Throttle limits what the host sends on each rail, in bytes a second.
func (h *Host) Throttle(rate float64) error {
	for rail := range h.cluster.options.Rails {
		if err := h.ThrottleRail(rail, rate); err != nil {
			return err
		}
	}
	return nil
}

// ThrottleRail limits what the host sends on one rail, in bytes a second.
func (h *Host) ThrottleRail(rail int, rate float64) error {
	return h.batch("tc", tokenBucket(Interface(rail), rate))
}

// ThrottleReceiving limits what reaches the host on one rail, in bytes a second.
func (h *Host) ThrottleReceiving(rail int, rate float64) error {
	return h.cluster.Head.batch("tc", tokenBucket(h.port(rail), rate))
}

func tokenBucket(device string, rate float64) string {
	// The bucket holds a whole offloaded segment, and enough to ride out a
	// late timer. The queue outlasts TCP's window, so that nothing is dropped.
	burst := max(128<<10, rate*0.002)
	return fmt.Sprintf("qdisc replace dev %s root tbf rate %.0fbit burst %.0f limit %d\n", device, rate*8, burst, 16<<20)
}

// Sent gives the kernel's count of the bytes that the host has sent on a rail.
func (h *Host) Sent(rail int) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/sys/class/net/%s/statistics/tx_bytes", h.pid, Interface(rail)))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
}
