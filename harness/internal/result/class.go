package result

import "strings"

const cpuMark = "+cpu="

// WithCPU gives the machine class of a saved log that names its CPU. The log may come
// from another machine than the one that reads it.
func WithCPU(class, cpu string) string {
	if cpu == "" {
		return class
	}
	return class + cpuMark + cpu
}

// SplitCPU undoes WithCPU.
func SplitCPU(full string) (class, cpu string) {
	class, cpu, _ = strings.Cut(full, cpuMark)
	return class, cpu
}
