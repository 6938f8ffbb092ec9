package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// The scripts judge made-up saved output, so that their verdicts are certain.
func TestBaselineCommands(t *testing.T) {
	testenv.Need(t, "git", "git")
	program := testenv.Bin(t, "wiregauge")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "baseline"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "status N ARG..." runs wiregauge, which must exit with N.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err := ts.Exec(program, args[1:]...); err != nil {
					exited, ok := errors.AsType[*exec.ExitError](err)
					if !ok {
						ts.Fatalf("%v", err)
					}
					code = exited.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit %d, want %s", code, args[0])
				}
			},
		},
	})
}
