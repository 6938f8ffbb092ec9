package build

import (
	"context"
	"io"

	"github.com/wiregauge/wiregauge/harness/internal/gitrun"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

// run runs a shell command, and gives the end of its output. Nothing that it
// started outlives it, to disturb the measurement or to write to the prefix.
func run(ctx context.Context, command, dir string, env []string, log io.Writer) (output string, err error) {
	masked := &secret.Lines{To: log}
	defer masked.Flush()
	end := &tail{log: masked}
	out := launch.Run(ctx, launch.Spec{
		Argv: []string{"/bin/sh", "-ec", command}, Role: launch.Build, Dir: dir,
		Env: env, Unset: gitrun.CheckoutVariables, Watch: end, WatchStderr: end,
	})
	if ctx.Err() != nil {
		out.Err = context.Cause(ctx)
	}
	return string(end.text), out.Err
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
