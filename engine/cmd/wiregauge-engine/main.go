// Command wiregauge-engine measures communication between two processes.
package main

import (
	"context"
	"os"
	"runtime"

	"github.com/wiregauge/wiregauge/engine/internal/cli"
)

func main() {
	// With a processor to spare, Go's monitor thread would go on waking, many
	// times a millisecond, on the CPUs that are being timed.
	runtime.GOMAXPROCS(1)
	os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
