package rails

import (
	"slices"
	"strconv"
	"strings"
)

// findRDMA looks for NAME or NAME:PORT among the RDMA devices. Without a port
// it takes the first that is active.
func findRDMA(name string) (rail Rail, found bool, err error) {
	device, wanted, _ := strings.Cut(name, ":")
	if !slices.Contains(list(sysClass, "infiniband"), device) {
		return Rail{}, false, nil
	}
	for _, port := range list(sysClass, "infiniband", device, "ports") {
		number, err := strconv.Atoi(port)
		active := strings.HasSuffix(read(sysClass, "infiniband", device, "ports", port, "state"), " ACTIVE")
		if err == nil && active && (wanted == "" || wanted == port) {
			return Rail{Device: device, Port: number}, true, nil
		}
	}
	return Rail{}, true, absentf("rail %s is not an active port", name)
}
