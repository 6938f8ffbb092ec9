package topo

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// isPCIFunction reports whether a folder is named as one, such as 0000:3b:00.1.
func isPCIFunction(name string) bool {
	const hex = "[0-9a-f]"
	matched, _ := path.Match(hex+hex+hex+hex+"*:"+hex+hex+":"+hex+hex+".[0-7]", name)
	return matched
}

// PCIe is the link by which a device reaches its host. Speeds are in GT/s.
type PCIe struct {
	// Speed and Width are those of the narrowest link on the way to the CPU.
	Speed float64 `json:"speed"`
	Width int     `json:"width"`
	// MaxSpeed and MaxWidth are what the device can do.
	MaxSpeed float64 `json:"max_speed"`
	MaxWidth int     `json:"max_width"`
	// Bridge is the address of that link, where it is not the device's own.
	Bridge string `json:"bridge,omitempty"`
}

func (p PCIe) capacity() float64 { return p.Speed * float64(p.Width) }

func (p PCIe) String() string { return fmt.Sprintf("x%d at %g GT/s", p.Width, p.Speed) }

// Shortfall says how the link is narrower or slower than the device can be, and
// is empty if it is not, or if the kernel does not say.
func (p PCIe) Shortfall() string {
	best := PCIe{Speed: p.MaxSpeed, Width: p.MaxWidth}
	switch {
	case p.capacity() == 0 || p.capacity() >= best.capacity():
		return ""
	case p.Bridge != "":
		return fmt.Sprintf("the PCIe link of the bridge %s above it is %v, and the adapter can do %v", p.Bridge, p, best)
	}
	return fmt.Sprintf("its PCIe link is %v, and the adapter can do %v", p, best)
}

// pcie reads the link of the PCI function in dir. A virtual function has none
// of its own, and uses that of its physical one.
func (s sysfs) pcie(dir string) PCIe {
	if s.isLink(dir, "physfn") {
		dir = s.follow(path.Join(dir, "physfn"))
	}
	link := s.link(dir, "current")
	if link.capacity() == 0 {
		return PCIe{}
	}
	// The figures of a bridge that QEMU emulates are made up.
	const qemu = "0x1b36"
	for at := path.Dir(dir); isPCIFunction(path.Base(at)) && s.text(at, "vendor") != qemu; at = path.Dir(at) {
		if above := s.link(at, "current"); above.capacity() > 0 && above.capacity() < link.capacity() {
			link, link.Bridge = above, path.Base(at)
		}
	}
	best := s.link(dir, "max")
	link.MaxSpeed, link.MaxWidth = best.Speed, best.Width
	return link
}

func (s sysfs) link(dir, which string) PCIe {
	const unknownWidth = 63 // and 255, on older kernels
	width := s.number(dir, which+"_link_width")
	if width < 0 || width >= unknownWidth {
		width = 0
	}
	return PCIe{Speed: leadingNumber(s.text(dir, which+"_link_speed")), Width: width}
}

// leadingNumber reads the figure of "16.0 GT/s PCIe" or "400 Gb/sec (4X NDR)".
// It gives 0 where there is none.
func leadingNumber(text string) float64 {
	n, _ := strconv.ParseFloat(text[:len(text)-len(strings.TrimLeft(text, "0123456789."))], 64)
	return n
}

// sharedBridges counts the levels of the PCI tree that two functions share. The
// root complex is the first, and each bridge below it one more.
func sharedBridges(a, b string) (shared int) {
	left, right := strings.Split(a, "/"), strings.Split(b, "/")
	for i := 0; i < min(len(left), len(right)) && left[i] == right[i]; i++ {
		if shared > 0 || strings.HasPrefix(left[i], "pci") && strings.Contains(left[i], ":") {
			shared++
		}
	}
	return shared
}
