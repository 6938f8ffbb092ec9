// Wiregauge is a performance gate for communication software.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/wiregauge/wiregauge/harness/internal/cli"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	// A benchmark's own children must not be taken for load. The observer waits for them itself.
	if len(os.Args) < 2 || os.Args[1] != observe.Command {
		proc.AdoptOrphans()
	}
	code := cli.Main(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	proc.Sweep()
	stop()
	os.Exit(code)
}
