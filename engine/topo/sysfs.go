package topo

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	cpuDir  = "sys/devices/system/cpu"
	nodeDir = "sys/devices/system/node"
	rdmaDir = "sys/class/infiniband"
	netDir  = "sys/class/net"

	// unknown stands for a socket or a node, as it does in the kernel's files.
	unknown = -1
)

// sysfs reads the kernel's one-value files. Which of them exist depends on the
// kernel and the hardware, so one that cannot be read is simply empty.
type sysfs struct{ fs.FS }

// trim also drops the NUL that some kernels write after a value.
func trim(text string) string { return strings.Trim(text, " \t\r\n\x00\ufeff") }

func (s sysfs) text(elem ...string) string {
	data, _ := fs.ReadFile(s.FS, path.Join(elem...))
	return trim(string(data))
}

// number reads a file that holds one, or gives unknown.
func (s sysfs) number(elem ...string) int {
	n, err := strconv.Atoi(s.text(elem...))
	if err != nil || n < 0 {
		return unknown
	}
	return n
}

// list reads a sorted set of CPUs.
func (s sysfs) list(elem ...string) []int {
	cpus, _ := ParseCPUList(s.text(elem...))
	slices.Sort(cpus)
	return cpus
}

// set reads CPUs from a list, or from the mask that older kernels have instead.
func (s sysfs) set(dir, list, mask string) []int {
	if cpus := s.list(dir, list); cpus != nil {
		return cpus
	}
	return parseCPUMask(s.text(dir, mask))
}

func (s sysfs) exists(elem ...string) bool {
	_, err := fs.Stat(s.FS, path.Join(elem...))
	return err == nil
}

// isLink reports whether a link is there, even one whose target is not. A copy
// of /sys may have a folder in its place.
func (s sysfs) isLink(elem ...string) bool {
	_, err := fs.Lstat(s.FS, path.Join(elem...))
	return err == nil
}

// names lists the entries of a folder that start with prefix, without it.
func (s sysfs) names(dir, prefix string) []string {
	entries, _ := fs.ReadDir(s.FS, dir)
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// numbered lists, in order, the N of each entry named prefixN.
func (s sysfs) numbered(dir, prefix string) []int {
	var numbers []int
	for _, name := range s.names(dir, prefix) {
		if n, err := strconv.Atoi(name); err == nil && n >= 0 {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// follow gives the target of name if it is a link. The folders that lead to
// name must not be links. The result stays inside the sysroot.
func (s sysfs) follow(name string) string {
	target, err := fs.ReadLink(s.FS, name)
	if err != nil {
		return name
	}
	if !path.IsAbs(target) {
		target = path.Join("/", path.Dir(name), target)
	}
	return strings.TrimPrefix(path.Clean(target), "/")
}
