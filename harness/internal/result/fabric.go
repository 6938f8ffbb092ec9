package result

// Fabric is what a fabric check has for an operator, besides its cases.
type Fabric struct {
	Drain []BadHost `json:"drain"`
	Ports []Port    `json:"ports,omitempty"`
}

// BadHost is a host that failed the check.
type BadHost struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
}

// Port is one adapter of one host, in one test.
type Port struct {
	ID      string `json:"id"` // of the test's cases
	Host    string `json:"host"`
	Adapter string `json:"adapter,omitempty"`
	Metric  string `json:"metric"`
	// Sends and Receives are the medians of its flows, or 0 where none gave a figure.
	Sends    float64 `json:"sends"`
	Receives float64 `json:"receives"`
	// LinkRate is what the link trained at, in bytes a second, where that is a true rate.
	LinkRate float64 `json:"link_rate,omitempty"`
	// Errors says by how much each error counter rose.
	Errors map[string]uint64 `json:"errors,omitempty"`
}

// HeatMap is one metric between the hosts of a fabric.
type HeatMap struct {
	Title  string   `json:"title"`
	Unit   string   `json:"unit"`
	Median float64  `json:"median"` // the fleet's
	Hosts  []string `json:"hosts"`
	Cells  []Cell   `json:"cells"` // only the pairs that were tried
}

// Cell is what one host achieved sending to another.
type Cell struct {
	From  int     `json:"from"`
	To    int     `json:"to"`
	Value float64 `json:"value"` // 0 where the pair failed
}
