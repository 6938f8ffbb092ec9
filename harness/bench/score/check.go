package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

// settledWorse matches the line of progress that says that a test has a regression.
var settledWorse = regexp.MustCompile(`^\[\d+/\d+\] .*: (\d+ )?regressions?\b`)

// check runs `wiregauge check` on the commit and its parent, as a user would.
func (r regression) check(ctx context.Context) (outcome, error) {
	o := outcome{regression: r}
	dir := filepath.Join(*out, r.Project+"-"+r.Commit)
	results := filepath.Join(dir, "results.json")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return o, err
	}
	if err := os.RemoveAll(results); err != nil {
		return o, err
	}
	log, err := os.Create(dir + ".log")
	if err != nil {
		return o, err
	}
	defer log.Close()

	args := []string{"check", "--suite", r.suiteFile(), "--base", r.base(), "--candidate", r.candidate(), "--out", dir}
	if *budget != 0 {
		args = append(args, "--budget", budget.String())
	}
	cmd := exec.CommandContext(ctx, filepath.Join(*bin, "wiregauge"), args...)
	// Outside any repository, the gate takes no waiver and no source from this one.
	cmd.Dir = os.TempDir()
	said, err := cmd.StdoutPipe()
	if err != nil {
		return o, err
	}
	cmd.Stderr = cmd.Stdout
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return o, err
	}
	for lines := bufio.NewReader(io.TeeReader(said, log)); err == nil; {
		var line string
		if line, err = lines.ReadString('\n'); o.first == 0 && settledWorse.MatchString(line) {
			o.first = time.Since(began)
		}
	}
	failure := cmd.Wait()
	o.whole = time.Since(began)

	text, err := os.ReadFile(results)
	if err != nil {
		return o, fmt.Errorf("the check of %s gave no results (%w); see %s", r.Commit, failure, log.Name())
	}
	return o, json.Unmarshal(text, &o.run)
}
