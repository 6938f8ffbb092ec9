package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatMakesACommitBeBuiltAgain(t *testing.T) {
	c := newChange(t)
	out := t.TempDir()
	write := func(name string) func() {
		return func() {
			path := filepath.Join(out, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(read(path)+"echo $STAGE_NAME\n"), 0o755); err != nil {
				t.Fatal(err)
			}
		}
	}
	set := func(name, value string) func() { return func() { t.Setenv(name, value) } }
	t.Setenv("PATH", out+"/tools:"+os.Getenv("PATH"))
	t.Setenv("LDFLAGS", "-L"+out+"/flagged/lib -lz")
	defer func(usual []string) { packageRecords = usual }(packageRecords)
	packageRecords = []string{out + "/packages"}
	c.Write("sub/Makefile", "ifeq ($(BRANCH_NAME),main)\nLIBS = "+out+"/libfixed.a\nendif\nHERE = $(PWD) $(TMPDIR)\n")
	c.Write("ci/build", "echo $NODE_NAME\n")
	c.Write("ci/Jenkinsfile", "echo $BUILD_NUMBER\n")
	c.Command = "ls ci; ci/build; sh '" + out + "/my script' $JOB_NAME $SSH_TTY --with-x=" + out + "/x {prefix} >>" + out + "/log"
	id := c.Commit("Add build files")
	b := newBuilder(t, c.Options)
	key := func() string {
		clear(b.outside)
		key, err := b.keyOf(t.Context(), id)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	last := key()
	for _, step := range []struct {
		what   string
		do     []func()
		counts bool
	}{
		{"another job and shell", []func(){
			set("BUILD_NUMBER", "2"), set("GITHUB_RUN_ID", "2"), set("CI_JOB_TOKEN", "2"), set("BUILD_BUILDID", "2"), set("SLURM_JOB_ID", "2"),
			set("OLDPWD", out), set("PWD", out), set("TMPDIR", out), set("WIREGAUGE_DB", "other"), set("NPM_TOKEN", "abc"),
		}, false},
		{"the build's own log, and unrelated files", []func(){write("log"), write("x/notes"), write("tools/wiregauge")}, false},
		{"a variable of the project's", []func(){set("BUILD_TYPE", "debug")}, true},
		{"a switch that is named like a token", []func(){set("USE_JWT", "ON")}, true},
		{"a job's variable in the command", []func(){set("JOB_NAME", "debug")}, true},
		{"a session's variable in the command", []func(){set("SSH_TTY", "other")}, true},
		{"a job's variable in a Makefile", []func(){set("BRANCH_NAME", "main")}, true},
		{"a job's variable in a named script", []func(){set("NODE_NAME", "other")}, true},
		{"a script outside the checkout", []func(){write("my script")}, true},
		{"a job's variable in that script", []func(){set("STAGE_NAME", "debug")}, true},
		{"a program on PATH", []func(){write("tools/cmake")}, true},
		{"a package", []func(){write("packages")}, true},
		{"a library that the command names", []func(){write("x/lib64/libx.a")}, true},
		{"a header beside a library that a variable names", []func(){write("flagged/include/z/z.h")}, true},
		{"a library that a Makefile names", []func(){write("libfixed.a")}, true},
	} {
		for _, do := range step.do {
			do()
		}
		now := key()
		if changed := now != last; changed != step.counts {
			t.Errorf("%s: built again is %v", step.what, changed)
		}
		last = now
	}
}

func TestASpoiledBuildIsLeftToTheRunThatIsUsingIt(t *testing.T) {
	c := newChange(t)
	inUse, _, err := newBuilder(t, c.Options).Pair(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(inUse+"/version", []byte("BASE\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	c.pair(t)
	if !strings.Contains(read(inUse+"/version"), "BASE") {
		t.Error("it was removed while in use")
	}
}
