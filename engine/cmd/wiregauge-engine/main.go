// Command wiregauge-engine measures communication between two processes.
package main

import (
	"context"
	"os"

	"github.com/wiregauge/wiregauge/engine/internal/cli"
	"github.com/wiregauge/wiregauge/engine/perf"
)

func main() {
	perf.Dedicate()
	os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
