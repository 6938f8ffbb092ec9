package docs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// pageTimeout allows for a machine that the other tests keep busy.
const pageTimeout = 6 * time.Minute

func (b block) runs() bool {
	return b.language == "sh" && b.directives["not run"] == "" && b.directives["file"] == ""
}

// script gives the page as a shell script in which each command is on the
// line that it has in the page, so that the shell can say where one failed.
// The files that the page shows wait in stash until their turn.
func (p page) script(t *testing.T, stash string) string {
	t.Helper()
	var script strings.Builder
	fmt.Fprintf(&script, `set -e; trap 'echo "%s:$LINENO: exit status $?: $BASH_COMMAND" >&2' ERR; `, p.name)
	for _, b := range p.blocks {
		script.WriteString(strings.Repeat("\n", b.line-1-strings.Count(script.String(), "\n")))
		if name := b.directives["file"]; name != "" {
			waiting, mode := filepath.Join(stash, strconv.Itoa(b.line)), "644"
			if strings.HasPrefix(b.text, "#!") {
				mode = "755"
			}
			write(t, waiting, b.text)
			script.WriteString(shellquote.Join("install", "-D", "-m", mode, waiting, name))
		} else if b.runs() {
			script.WriteString(b.text)
		}
	}
	return script.String()
}

// inherited matches what a page's shell keeps of the environment. The rest
// could make it a pull-request build, or point it at somebody's real store.
var inherited = regexp.MustCompile(`^(GO\w+|CGO_\w+|CC|TMPDIR|LANG|WIREGAUGE_NEW_UCX|WIREGAUGE_DATA)=`)

func environment(t *testing.T, home string) []string {
	t.Helper()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !inherited.MatchString(entry) })
	// Go keeps these under the real home.
	for _, name := range []string{"GOENV", "GOCACHE", "GOMODCACHE"} {
		env = append(env, name+"="+strings.TrimSpace(testenv.Run(t, home, nil, "go", "env", name).Stdout))
	}
	return append(env, "HOME="+home, "WIREGAUGE_SRC="+testenv.Root(), "WIREGAUGE_LOCK_DIR="+t.TempDir(),
		"PATH="+filepath.Dir(testenv.Bin(t, "wiregauge"))+":"+os.Getenv("PATH"))
}

const newRepository = `git config --global user.name maintainer
git config --global user.email maintainer@localhost
git init --quiet --initial-branch main project
git -C project commit --quiet --allow-empty --message Start`

// run runs the page's commands, and gives what they printed.
func (p page) run(t *testing.T) (string, error) {
	t.Helper()
	bash := testenv.Need(t, "bash", "bash")
	testenv.Need(t, "git", "git")
	home, stash := t.TempDir(), t.TempDir()
	env := environment(t, home)
	if out := testenv.Run(t, home, nil, slices.Concat([]string{"env", "-i"}, env, []string{bash, "-ec", newRepository})...); out.Code != 0 {
		t.Fatal(out)
	}
	script, log := filepath.Join(stash, "page.sh"), filepath.Join(stash, "log")
	write(t, script, p.script(t, stash))

	ctx, cancel := context.WithTimeout(t.Context(), pageTimeout)
	defer cancel()
	// A file takes the output, since a server left running would hold a pipe open.
	cmd := exec.CommandContext(ctx, bash, "-c", `exec "$0" "$1" >"$2" 2>&1`, bash, script, log)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = filepath.Join(home, "project"), env, &syscall.SysProcAttr{Setpgid: true}
	failure := cmd.Run()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // fails where nothing is left, as is usual
	}
	output, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err, failure)
	}
	return string(output), failure
}

func TestCommands(t *testing.T) {
	for _, p := range manual(t) {
		if !slices.ContainsFunc(p.blocks, block.runs) {
			continue
		}
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			testenv.NeedTwoCPUs(t)
			for _, b := range p.blocks {
				for _, program := range strings.Fields(b.directives["needs"]) {
					testenv.Need(t, program, "it to run "+p.name)
				}
			}
			if output, err := p.run(t); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestAFailingCommandIsFound(t *testing.T) {
	output, err := sample(t, `<!-- file: dir/note.txt -->
'''text
saved
'''
1. In a list:

   '''sh
   kept=$(cat dir/note.txt)
   '''

<!-- not run: it would fail -->
'''sh
false
'''
'''sh
echo "$kept on $(git branch --show-current)"
wiregauge no-such-command
echo too far
'''`).run(t)
	if err == nil || !strings.HasPrefix(output, "saved on main\n") || !strings.HasSuffix(output, "sample.md:17: exit status 2: wiregauge no-such-command\n") {
		t.Errorf("%v:\n%s", err, output)
	}
}
