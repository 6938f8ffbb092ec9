package result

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
