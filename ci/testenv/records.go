package testenv

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Records reads "test|row|variant|instance|size" for each record, parted by ";".
func Records(log string) (all []record.Record) {
	for item := range strings.SplitSeq(log, ";") {
		f := append(strings.Split(strings.TrimSpace(item), "|"), "", "", "", "")
		size, _ := record.ParseSize(f[4])
		all = append(all, record.Record{Test: f[0], Row: f[1], Variant: f[2], Instance: f[3], Size: size, Metric: record.Latency, Primary: true})
	}
	return all
}
