package topo

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
)

// Counters is one reading of a port's counters.
type Counters struct {
	// Errors holds each error counter that could be read, under the kernel's name.
	Errors map[string]uint64 `json:"errors,omitempty"`
	// Sent grows with the traffic that leaves the port, in no fixed unit. It is
	// nil where the kernel does not count that.
	Sent *uint64 `json:"sent,omitempty"`
}

// The counters that say that a link went down.
const (
	linkDowned  = "link_downed"
	carrierLost = "carrier_down_count"
)

// portErrors are InfiniBand's own error counters, each with the value at which
// it stops counting. Congestion (port_xmit_wait) is no error.
var portErrors = map[string]uint64{
	"symbol_error": math.MaxUint16, linkDowned: math.MaxUint8, "link_error_recovery": math.MaxUint8,
	"port_rcv_errors": math.MaxUint16, "port_rcv_remote_physical_errors": math.MaxUint16,
	"port_rcv_switch_relay_errors": math.MaxUint16, "port_xmit_discards": math.MaxUint16,
	"port_rcv_constraint_errors": math.MaxUint8, "port_xmit_constraint_errors": math.MaxUint8,
	"local_link_integrity_errors": 15, "excessive_buffer_overrun_errors": 15, "VL15_dropped": math.MaxUint16,
}

// driverErrors are the drivers' names, in hw_counters, for lost and repeated packets.
var driverErrors = []string{
	"local_ack_timeout_err", "packet_seq_err", "out_of_sequence", "out_of_buffer", "duplicate_request", // mlx5
	"implied_nak_seq_err", "roce_adp_retrans", "rx_icrc_encapsulated", "req_transport_retries_exceeded",
	"completer_retry_err", "retry_exceeded_err", "out_of_seq_request", "rcvd_seq_err", linkDowned, // Soft-RoCE
	"rx_drops", "retrans_pkts", "retrans_timeout_events", // EFA
	"to_retransmits", "seq_err_naks_rcvd", "rx_roce_discards", "tx_roce_discards", // Broadcom
}

var interfaceErrors = []string{"rx_errors", "tx_errors", "rx_crc_errors", "rx_dropped", "tx_dropped", "rx_missed_errors"}

// Counters reads the counters of a device's port, or of a network interface.
// The error says that no error counter could be read; Sent may still be there.
func (m *Machine) Counters(dev Device) (Counters, error) {
	c := Counters{Errors: map[string]uint64{}}
	read := func(dir string, names ...string) {
		for _, name := range names {
			if n := m.sys.counter(dir, name); n != nil {
				c.Errors[name] = *n
			}
		}
	}
	dir := path.Join(netDir, dev.Name)
	if dev.RDMA {
		dir = path.Join(rdmaDir, dev.Name, "ports", strconv.Itoa(dev.Port))
		own, driver := path.Join(dir, "counters"), path.Join(dir, "hw_counters")
		read(driver, driverErrors...)
		read(own, slices.Collect(maps.Keys(portErrors))...)
		c.Sent = cmp.Or(m.sys.counter(own, "port_xmit_data"), m.sys.counter(driver, "sent_pkts"), m.sys.counter(driver, "tx_bytes"))
		// Over Ethernet it is the interface that sees the link go down.
		if netdev := m.sys.text(dir, "gid_attrs/ndevs/0"); netdev != "" {
			read(path.Join(netDir, netdev), carrierLost)
		}
	} else {
		read(dir, carrierLost)
		read(path.Join(dir, "statistics"), interfaceErrors...)
		c.Sent = m.sys.counter(dir, "statistics/tx_bytes")
	}
	if len(c.Errors) == 0 {
		return c, fmt.Errorf("no error counter of %s can be read under /%s", dev.Name, dir)
	}
	return c, nil
}

// counter gives nil for one that is missing, or that reads "N/A (no PMA)".
func (s sysfs) counter(dir, name string) *uint64 {
	n, err := strconv.ParseUint(s.text(dir, name), 10, 64)
	if err != nil {
		return nil
	}
	return &n
}

// Rise is an error counter that went up between two readings.
type Rise struct {
	Name string `json:"name"`
	By   uint64 `json:"by"`
}

func (r Rise) String() string { return fmt.Sprintf("%s +%d", r.Name, r.By) }

// Flapped reports whether the rise means that the link went down.
func (r Rise) Flapped() bool { return r.Name == linkDowned || r.Name == carrierLost }

// Since lists the error counters that rose after an earlier reading, by name.
// One that fell was reset meanwhile, so all that it now holds is new.
func (c Counters) Since(before Counters) (rises []Rise) {
	for _, name := range slices.Sorted(maps.Keys(c.Errors)) {
		was, known := before.Errors[name]
		by := c.Errors[name]
		if by >= was {
			by -= was
		}
		if known && by > 0 {
			rises = append(rises, Rise{name, by})
		}
	}
	return rises
}

// Saturated lists the error counters that stand at their limit, and so cannot
// show a new error until 'perfquery -R' clears them.
func (c Counters) Saturated() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Errors)) {
		if limit, limited := portErrors[name]; limited && c.Errors[name] == limit {
			names = append(names, name)
		}
	}
	return names
}

// Idle reports whether the port certainly sent nothing after an earlier reading.
// An old adapter's counter of data stops at 32 bits, and then says nothing.
func (c Counters) Idle(before Counters) bool {
	return c.Sent != nil && before.Sent != nil && *c.Sent == *before.Sent && *c.Sent != math.MaxUint32
}
