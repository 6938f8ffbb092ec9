package gate_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// project is a user's folder, in which the real program is run.
type project struct {
	asserter
	dir     string
	program []string
}

func newProject(t *testing.T, suite string) *project {
	t.Parallel()
	p := &project{asserter: asserter{t}, dir: t.TempDir(), program: []string{testenv.Bin(t, "wiregauge")}}
	p.write("suite.yaml", "version: 1\n"+suite)
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.Helper()
	if err := os.MkdirAll(filepath.Dir(p.path(name)), 0o755); err != nil {
		p.Fatal(err)
	}
	// Through a child, since a file that a forking process holds open cannot be run.
	testenv.Run(p, p.dir, nil, "sh", "-c", `printf %s "$2" >"$1" && chmod +x "$1"`, "sh", name, text)
}

func (p *project) read(name string) string {
	text, _ := os.ReadFile(p.path(name))
	return string(text)
}

// bench writes a program that prints a Go benchmark line for each name and time.
func (p *project) bench(name string, rows ...any) {
	script := "#!/bin/sh\n"
	for i := 0; i < len(rows); i += 2 {
		script += fmt.Sprintf("echo \"Benchmark%s 1000 %v ns/op\"\n", rows[i], rows[i+1])
	}
	p.write(name, script)
}

func (p *project) env() []string {
	return []string{"WIREGAUGE_LOCK_DIR=" + p.dir, "WIREGAUGE_DB=", "CHANGE_ID=", "ghprbPullId=", "GERRIT_CHANGE_NUMBER="}
}

func (p *project) run(code int, args ...string) testenv.Outcome {
	p.Helper()
	out := testenv.Run(p, p.dir, p.env(), append(p.program, args...)...)
	if out.Code != code {
		p.Fatalf("%q: want exit %d, got %v", args, code, out)
	}
	return out
}

func (p *project) check(code int, args ...string) *result.Run {
	p.Helper()
	p.run(code, append([]string{"check", "--suite", "suite.yaml", "--no-explain"}, args...)...)
	return p.results()
}

func (p *project) refresh(args ...string) {
	p.Helper()
	p.run(0, append([]string{"baseline", "refresh", "--reason", "test", "--suite", "suite.yaml"}, args...)...)
}

func (p *project) results() *result.Run {
	p.Helper()
	run := new(result.Run)
	if err := json.Unmarshal([]byte(p.read("wiregauge-out/results.json")), run); err != nil {
		p.Fatal(err)
	}
	return run
}

func (p *project) wantValidJUnit() {
	p.Helper()
	xmllint := testenv.Need(p, "xmllint", "libxml2-utils")
	if out := testenv.Run(p, p.dir, nil, xmllint, "--noout", "--schema", testenv.Data(p, "junit", "junit-10.xsd"), "wiregauge-out/junit.xml"); out.Code != 0 {
		p.Error(out)
	}
}

// commit records the project on a branch of main, which the first call makes.
func (p *project) commit(message string) {
	p.Helper()
	out := testenv.Run(p, p.dir, nil, "sh", "-ec", `
		commit() { git -c user.name=author -c user.email=author@example.org commit -q --allow-empty -m "$1"; }
		if [ ! -d .git ]; then git init -q -b main; git add suite.yaml; commit first; git checkout -q -b change; fi
		commit "$1"`, "sh", message)
	if out.Code != 0 {
		p.Fatal(out)
	}
}
