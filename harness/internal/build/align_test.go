package build

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The stand-ins print what they are given. That for go runs a linker as go does.
func TestAlignmentIsAddedToTheProjectsOwnFlags(t *testing.T) {
	tools := t.TempDir()
	for name, script := range map[string]string{
		"gcc":  `echo "$@"`,
		"link": `echo "$@"`,
		"cc":   `exec gcc "$@"`, // as ccache does
		"go":   `if [ $1 = env ]; then [ $2 != GOFLAGS ] || echo -trimpath; else echo ${GOFLAGS% *}; ${GOFLAGS#*-toolexec=} ${0%/*}/link "$@"; fi`,
	} {
		if err := os.WriteFile(filepath.Join(tools, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", tools)
	t.Setenv("CC", tools+"/gcc -m64")
	for command, want := range map[string]string{
		"cc -O2 -falign-functions=16 'a b.c'": "-O2 -falign-functions=16 a b.c -falign-functions=128",
		"$CC -O3":                             "-m64 -O3 -falign-functions=128",
		"X=" + tools + "/gcc; $X -O1":         "-O1 -falign-functions=128",
		"command -v clang || echo none":       "none",
		"go -funcalign=64 main.a":             "-trimpath\n-funcalign=64 -funcalign=128 main.a",
	} {
		wrapped, env, err := wrapCompilers(filepath.Join(t.TempDir(), "wrappers"), 128, command)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := run(t.Context(), wrapped, tools, env, io.Discard); err != nil || strings.TrimSpace(got) != want {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}
