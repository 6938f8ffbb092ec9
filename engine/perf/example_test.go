package perf_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/wiregauge/wiregauge/engine/perf"
)

func Example() {
	session, err := perf.Loopback(perf.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	defer session.Close()

	for _, name := range []string{"am_lat", "am_bw"} {
		test := perf.Test{Name: name, Transport: "tcp", Size: 4096, Duration: 10 * time.Millisecond}
		records, err := session.Run(context.Background(), test)
		if err != nil {
			log.Print(err)
			return
		}
		r := records[0] // its Value is the figure
		fmt.Printf("%s at %v: %s in %s, over %s\n", r.Test, r.Size, r.Metric, r.Unit, r.Launch.Driver)
	}
	// Output:
	// am_lat at 4 KiB: latency in s, over tcp
	// am_bw at 4 KiB: bandwidth in B/s, over tcp
}
