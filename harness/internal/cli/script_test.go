package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// Each script runs the real command. Most judge made-up figures, so that their
// verdicts are certain.
func TestScripts(t *testing.T) {
	dirs, err := filepath.Glob(filepath.Join("testdata", "*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { runScripts(t, dir) })
	}
}

type testKey struct{}

func runScripts(t *testing.T, dir string) {
	t.Parallel()
	testenv.Need(t, "git", "git")
	program := testenv.Bin(t, "wiregauge")
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			// Made-up figures need no turn on the CPUs.
			env.Setenv("WIREGAUGE_LOCK_DIR", env.Getenv("TMPDIR"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("WIREGAUGE_SRC", testenv.Root())
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
			}
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "need REASON COMMAND..." ends the script as testenv.Missing does, if the command fails.
			"need": func(ts *testscript.TestScript, _ bool, args []string) {
				if ts.Exec(args[1], args[2:]...) == nil {
					return
				}
				if os.Getenv("CI") == "true" {
					ts.Fatalf("missing in CI: needs %s", args[0])
				}
				ts.Value(testKey{}).(testscript.T).Skip("needs " + args[0])
			},
			// "status N ARG..." runs wiregauge, which must exit with N.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				expectExit(ts, args[0], program, args[1:]...)
			},
			// "printed N FILE REGEX" gives a shell the command that the expression's group
			// finds in the file, which may be stdout or stderr. It must exit with N.
			"printed": func(ts *testscript.TestScript, _ bool, args []string) {
				found := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
				if found == nil {
					ts.Fatalf("no command matches %s in %s", args[2], args[1])
				}
				ts.Logf("%s", found[1])
				expectExit(ts, args[0], "sh", "-c", found[1])
			},
		},
	})
}

func expectExit(ts *testscript.TestScript, want, program string, args ...string) {
	code := 0
	if err := ts.Exec(program, args...); err != nil {
		exited, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exited.ExitCode()
	}
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit %d, want %s", code, want)
	}
}
