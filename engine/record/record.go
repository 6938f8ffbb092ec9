// Package record defines one measurement and how it is written: a JSON object
// on a line of its own, in base units. The engine and every reader of another
// benchmark produce records; the harness and the store consume them.
package record

// Format is the version of the record layout. Fields are only ever added, so
// it changes only if an older reader would misread a newer record.
const Format = 1

// Status says why a record is something other than a plain measurement.
type Status string

// The statuses. Every one but Measured comes with a Reason.
const (
	Measured Status = ""
	Skipped  Status = "skipped"  // cannot run here
	Invalid  Status = "invalid"  // the program printed a figure that its metric cannot have, or failed this row
	Corrupt  Status = "corrupt"  // wrong bytes or wrong counters
	Verified Status = "verified" // a correctness check that held
)

// Record is one figure from one launch.
type Record struct {
	Format   int     `json:"format,omitempty"` // absent means 1
	Test     string  `json:"test"`
	Row      string  `json:"row,omitempty"`      // set where one output holds several tests
	Variant  string  `json:"variant,omitempty"`  // what tells runs of one test apart, from the run's own header
	Instance string  `json:"instance,omitempty"` // the adapter, host or rank
	CPU      string  `json:"cpu,omitempty"`      // the model, where the output names it
	Size     Size    `json:"size,omitzero"`
	Metric   string  `json:"metric"`
	Unit     string  `json:"unit"`
	Better   Better  `json:"better,omitempty"` // a standard metric needs none
	Value    float64 `json:"value"`
	// Resolution is one unit of the last digit that was printed, in the base
	// unit. It is set only where that is 1% of the value or more.
	Resolution float64 `json:"resolution,omitempty"`
	// Primary marks the metric that the test is about, which is the one gated
	// unless the suite says otherwise.
	Primary bool    `json:"primary,omitempty"`
	Status  Status  `json:"status,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	Launch  *Launch `json:"launch,omitempty"` // on the engine's primary records
}

// Kind gives the metric that the record is a figure of.
func (r Record) Kind() Metric { return NewMetric(r.Metric, r.Unit, r.Better) }

// CaseID joins a test, a row and a size into TEST[/ROW][/SIZE].
func CaseID(test, row string, size Size) string {
	id := test
	if row != "" {
		id += "/" + row
	}
	if size.Known() {
		id += "/" + size.Digits()
	}
	return id
}
