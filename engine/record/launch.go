package record

// Launch describes the conditions of one engine launch.
type Launch struct {
	Engine string `json:"engine"` // the engine's Version
	Driver string `json:"driver,omitempty"`
	// Method and ProbeVersion change when figures stop being comparable with
	// earlier ones, which retires the baselines made with the old value.
	Method       int       `json:"method"`
	ProbeVersion int       `json:"probe_version,omitempty"`
	Iterations   int64     `json:"iterations,omitempty"`
	Seconds      float64   `json:"seconds,omitempty"` // the timed part
	Libraries    []Library `json:"libraries,omitempty"`
	// Slices holds the primary figure of each slice of a latency test, in the order
	// taken. Two launches that took turns took their slices of one number together.
	Slices []float64 `json:"slices,omitempty"`
	// Sites is set by a launch that counts.
	Sites *Sites `json:"sites,omitempty"`
	Conditions
}

// Conditions is what the machine was doing around and during a launch.
type Conditions struct {
	Before Probe `json:"probe_before,omitzero"`
	After  Probe `json:"probe_after,omitzero"`
	// ContextSwitches counts the involuntary ones of both peers.
	ContextSwitches int64   `json:"context_switches"`
	Steal           float64 `json:"steal"` // seconds that the hypervisor took from the peers' CPUs
}

// Probe is one reading of the reference probe: frozen code whose speed says
// which state the machine is in. Each field is a time in seconds, and zero
// where it was not taken.
type Probe struct {
	PingPong float64 `json:"ping_pong,omitempty"` // a cache line, one way between the two CPUs
	Memcpy   float64 `json:"memcpy,omitempty"`    // one copy of a fixed block
	Socket   float64 `json:"socket,omitempty"`    // one small write and read through a socket
}

// Library is a file that was mapped into a measured process.
type Library struct {
	Path    string `json:"path"`
	BuildID string `json:"build_id,omitempty"`
	Version string `json:"version,omitempty"`
}

// Sample is the gated figure of one launch: the unit of evidence.
type Sample struct {
	Value float64 `json:"value"`
	At    float64 `json:"at"` // seconds since the run began
	// Load is how much of the measuring CPUs other processes were using, where
	// 1 is a whole CPU.
	Load float64 `json:"load,omitempty"`
	Conditions
	// Instance is the adapter, host or pair that it is of. It is set only in a store,
	// which keeps a case's instances together.
	Instance string `json:"-"`
}
