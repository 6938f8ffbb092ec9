package native

// #include "twin.h"
import "C"

// TakeTwin gives, once, this end of the connection to the process that twin.h
// describes: to the parent if child is set, and otherwise to the process pid.
func TakeTwin(child bool) (fd, pid int, ok bool) {
	fd, pid = int(C.wg_twin.fd), int(C.wg_twin.pid)
	if ok = fd >= 0 && child == (pid == 0); ok {
		C.wg_twin.fd = -1
	}
	return fd, pid, ok
}
