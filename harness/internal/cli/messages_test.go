package cli

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A command that is fixed in a message's text knows nothing of the user's suite or store.
// So it must ask for help, or need neither. Others are put together from the user's own
// flags, and the scripts run those with "printed".
func TestCommandsInMessagesRunAsPrinted(t *testing.T) {
	quoted := regexp.MustCompile(`'wiregauge ([^']*)'`)
	needNothing := []string{"check", "topo"}
	found := 0
	for file, texts := range messages(t) {
		for _, match := range quoted.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			found++
			args, asksForHelp := strings.CutSuffix(match[1], "--help")
			if _, rest, err := newRoot().Find(strings.Fields(args)); err != nil || len(rest) > 0 {
				t.Errorf("%s: %s is not a command", file, match[0])
			} else if !asksForHelp && !slices.Contains(needNothing, args) {
				t.Errorf("%s: %s lacks the user's flags; give the whole command, or its --help", file, match[0])
			}
		}
	}
	if found == 0 {
		t.Error("no message names a command")
	}
}

// messages gives each source file's strings, except the raw ones, which hold help texts.
func messages(t *testing.T) map[string][]string {
	t.Helper()
	texts, packages := make(map[string][]string), os.DirFS("..")
	err := fs.WalkDir(packages, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(packages, path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind == token.STRING && text[0] == '"' {
				texts[path] = append(texts[path], text)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}
