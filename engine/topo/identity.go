package topo

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// identity is what the CPU says about itself.
type identity struct {
	vendor                  string // as a slug: "intel", "amd", "arm"
	brand                   string
	arm                     bool // model is then the part number
	family, model, stepping int
	hypervisor              string // empty on bare metal
}

func hostIdentity() identity {
	cpu := &cpuid.CPU
	id := identity{
		vendor: slug(cpu.VendorID.String()), brand: strings.Join(strings.Fields(cpu.BrandName), " "),
		family: cpu.Family, model: cpu.Model, stepping: cpu.Stepping,
	}
	if cpu.VendorID == cpuid.VendorUnknown {
		id.vendor = cmp.Or(slug(cpu.VendorString), runtime.GOARCH)
	}
	if runtime.GOARCH == "arm64" {
		// The low bits are the revision, and the family holds the variant.
		id.arm, id.family, id.model = true, 0, cpu.Model>>4
	}
	if cpu.VM() {
		id.hypervisor = "vm"
		if cpu.HypervisorVendorID != cpuid.VendorUnknown {
			id.hypervisor = slug(cpu.HypervisorVendorID.String())
		}
	}
	return id
}

// firmwareHypervisor stands in for the hypervisor bit, which Arm CPUs lack.
func (s sysfs) firmwareHypervisor() string {
	product := strings.ToLower(s.text("sys/class/dmi/id/sys_vendor") + " " + s.text("sys/class/dmi/id/product_name"))
	isGuest := slices.ContainsFunc([]string{"kvm", "qemu", "virtual", "vmware", "amazon ec2", "google compute"},
		func(mark string) bool { return strings.Contains(product, mark) })
	if isGuest && !strings.Contains(product, "metal") || s.text("sys/hypervisor/type") != "" {
		return "vm"
	}
	return ""
}

// modelName falls back on the microarchitecture: an Arm CPU has no brand name.
func (id identity) modelName() string { return cmp.Or(id.brand, id.microarch()) }

// class leaves out everything that differs between two machines bought alike,
// or changes with an upgrade of the software.
func (id identity) class(sockets int) string {
	// The rated frequency follows from the model number.
	brand, _, _ := strings.Cut(strings.ToLower(id.brand), "@")
	words := strings.Split(slug(strings.NewReplacer("(r)", " ", "(tm)", " ", "+", "plus").Replace(brand)), "-")
	words = slices.DeleteFunc(words, func(word string) bool {
		return word == id.vendor || word == "cpu" || word == "processor"
	})
	model := cmp.Or(strings.Join(words, "-"), fmt.Sprintf("%x", id.model))
	return fmt.Sprintf("%s/%s/%s/%ds/%s", id.vendor, id.microarch(), model, sockets, cmp.Or(id.hypervisor, "metal"))
}

// slug keeps the letters and digits of a name, in lower case, with one hyphen
// for whatever lay between them.
func slug(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
}
