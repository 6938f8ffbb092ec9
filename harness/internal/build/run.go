package build

import (
	"context"
	"io"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// run runs a shell command, and gives the end of its output. Nothing that it
// started outlives it, to disturb the measurement or to write to the prefix.
func run(ctx context.Context, command, dir string, env []string, log io.Writer) (output string, err error) {
	masked := &secret.Lines{To: log}
	defer masked.Flush()
	end := &tail{log: masked}
	out := proc.Run(ctx, proc.Spec{
		Argv: []string{"/bin/sh", "-ec", command}, Role: proc.Build, Dir: dir,
		Env: env, Unset: git.CheckoutVariables, Watch: end, WatchStderr: end,
	})
	if ctx.Err() != nil {
		return string(end.text), context.Cause(ctx)
	}
	return string(end.text), out.Err()
}

// tail keeps the end of what is written to it, and copies all of it to a log.
type tail struct {
	text []byte
	log  io.Writer
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 16 << 10
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-keep):]
	_, _ = t.log.Write(p) // a full disk under the log must not break the build's pipe
	return len(p), nil
}
