// Package docs_test keeps README.md and docs/*.md true: it runs the commands
// that they show, and follows their links.
//
// The ```sh blocks of a page run in order, in one shell that stops at the first
// failure, in a scratch git repository with both programs on PATH and
// $WIREGAUGE_SRC naming the source tree. A comment before a block changes that:
//
//	<!-- file: NAME -->        the block, in any language, is saved as NAME
//	<!-- needs: PROGRAM... --> without these, the page is skipped outside CI
//	<!-- not run: REASON -->   for what a test cannot start, such as the tests
//
// Of a block that is not run, and of a ```console block, which needs a cluster
// or hardware, the scripts, make targets, commands and flags must exist.
package docs_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

type page struct {
	root, name string // name is relative to root
	blocks     []block
	links      []string
	anchors    map[string]bool
}

// block is a fenced block that is not empty.
type block struct {
	line           int // of its first line of text
	language, text string
	directives     map[string]string
}

// manual reads every page.
func manual(t *testing.T) []page {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no page in docs: %v", err)
	}
	pages := []page{readPage(t, testenv.Root(), "README.md"), readPage(t, testenv.Root(), "CHANGELOG.md")}
	for _, path := range paths {
		pages = append(pages, readPage(t, testenv.Root(), "docs/"+filepath.Base(path)))
	}
	return pages
}

func readPage(t *testing.T, root, name string) page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Error(err)
	}
	p := page{root: root, name: name, anchors: make(map[string]bool)}
	tree := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.add(node, source)
		}
		return ast.WalkContinue, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *page) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.Heading:
		first := slug(string(node.Lines().Value(source)))
		anchor := first
		for n := 1; p.anchors[anchor]; n++ {
			anchor = first + "-" + strconv.Itoa(n)
		}
		p.anchors[anchor] = true
	case *ast.FencedCodeBlock:
		if node.Lines().Len() > 0 {
			p.blocks = append(p.blocks, block{
				line:     1 + bytes.Count(source[:node.Lines().At(0).Start], []byte("\n")),
				language: string(node.Language(source)), text: string(node.Lines().Value(source)),
				directives: directives(node, source),
			})
		}
	}
}

var directive = regexp.MustCompile(`^\s*<!--\s*(file|needs|not run):\s*(\S.*?)\s*-->`)

// directives reads the comments just before a block.
func directives(node ast.Node, source []byte) map[string]string {
	found := make(map[string]string)
	for node = node.PreviousSibling(); node != nil && node.Kind() == ast.KindHTMLBlock; node = node.PreviousSibling() {
		if match := directive.FindSubmatch(node.Lines().Value(source)); match != nil {
			found[string(match[1])] = string(match[2])
		}
	}
	return found
}

// slug gives a heading's anchor, as GitHub and GitLab make it.
func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimSpace(heading))
}

// sample makes a page from text in which ' stands for a backtick, to show that
// a check can fail.
func sample(t *testing.T, text string) page {
	t.Helper()
	root := t.TempDir()
	write(t, filepath.Join(root, "sample.md"), strings.ReplaceAll(text, "'", "`"))
	return readPage(t, root, "sample.md")
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
