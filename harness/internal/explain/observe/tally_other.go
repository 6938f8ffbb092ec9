//go:build !amd64

package observe

// addTally gives 0: on this processor, calls are counted only while they are traced.
func addTally(int, callInfo) uint64 { return 0 }
