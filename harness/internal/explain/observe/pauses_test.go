package observe

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestPausingFindsARunningDescendant(t *testing.T) {
	// The inner shell spins until the outer one is killed.
	outer := exec.Command("sh", "-c", `sh -c 'while kill -0 $PPID; do :; done'; :`)
	if err := outer.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = outer.Process.Kill(), outer.Wait() }()
	shell, _ := filepath.EvalSymlinks(outer.Path)
	o := new(Observation)
	p := &pauser{stacks: newStackTable(o)}
	for range 5000 {
		p.visit(outer.Process.Pid)
		if len(p.samples) >= 20 && slices.ContainsFunc(o.Files, func(f File) bool { return f.Path == shell }) {
			return
		}
		time.Sleep(200 * time.Microsecond)
	}
	t.Errorf("%d samples, in %v", len(p.samples), o.Files)
}
