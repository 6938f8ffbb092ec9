// Package dashboard writes a store's histories as static pages: an index of
// every case, the largest slowdowns first, and a page for each case.
//
// Jenkins serves pages with a policy that blocks scripts and inline styles, so
// there are none. Charts are plain SVG, and the style sheet is a file.
package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// IndexName is the page to open first.
	IndexName = "index.html"
	styleName = "dashboard.css"
	casesDir  = "cases"
	// indexTitle is in the index's template, and tells it from another site's.
	indexTitle = "<title>Performance history – wiregauge</title>"
)

var (
	//go:embed dashboard.css
	style []byte
	//go:embed pages.html.tmpl
	templateFiles embed.FS

	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{"text": words.Printable, "count": words.Count}).ParseFS(templateFiles, "*.tmpl"))
	})

	unsafeInName = lazy.Compile(`[^a-z0-9]+`)
	ownPage      = lazy.Compile(`^[a-z0-9-]*-[0-9a-f]{12}\.html$`)
)

// Written says what a dashboard holds.
type Written struct {
	Cases    int // none if nothing was written
	Warnings []string
}

// Write makes the dashboard in dir. It replaces an earlier one there, and leaves
// other files alone.
func Write(ctx context.Context, dir string, l *store.Ledger, opt history.Options) (Written, error) {
	if err := checkRoom(dir); err != nil {
		return Written{}, err
	}
	var mu sync.Mutex
	var rows []row
	pages, commits := make(map[string]bool), openCommits(ctx)
	err := history.Each(ctx, l, opt, func(cases []history.Case) error {
		page := casePageOf(cases, commits)
		// A retired case that runs again is not gone after all.
		if r := l.Retirement(cases[0].ID); r != nil && r.Time.After(page.Newest) {
			page.Retired = r.Reason
		}
		mu.Lock()
		rows, pages[page.File] = append(rows, page.rows()...), true
		mu.Unlock()
		return writePage(filepath.Join(dir, casesDir, page.File), "case", page)
	})
	if err != nil || len(pages) == 0 {
		return Written{}, err
	}
	written := Written{Cases: len(pages), Warnings: commits.warnings()}
	return written, errors.Join(
		writePage(filepath.Join(dir, IndexName), "index", indexOf(rows, written)),
		os.WriteFile(filepath.Join(dir, styleName), style, 0o666),
		removeOldPages(filepath.Join(dir, casesDir), pages),
	)
}

// checkRoom refuses a folder that holds another site.
func checkRoom(dir string) error {
	index, _ := os.ReadFile(filepath.Join(dir, IndexName))
	if bytes.Contains(index, []byte(indexTitle)) {
		return nil
	}
	for _, name := range []string{IndexName, styleName} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s is not part of a wiregauge dashboard, so it is not replaced; give --html a folder of its own, such as %s",
				filepath.Join(dir, name), filepath.Join(dir, "performance"))
		}
	}
	return nil
}

// fileOf names a case's page. The digest keeps ids apart that differ only in
// what a file name cannot hold.
func fileOf(id string) string {
	name := strings.Trim(unsafeInName().ReplaceAllString(strings.ToLower(id), "-"), "-")
	return fmt.Sprintf("%.60s-%.6x.html", cmp.Or(name, "case"), sha256.Sum256([]byte(id)))
}

func writePage[Page any](path, name string, page Page) error {
	var text bytes.Buffer
	if err := templates().ExecuteTemplate(&text, name, page); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}

func removeOldPages(dir string, keep map[string]bool) error {
	files, err := os.ReadDir(dir)
	for _, f := range slices.DeleteFunc(files, func(f os.DirEntry) bool { return keep[f.Name()] || !ownPage().MatchString(f.Name()) }) {
		path := filepath.Join(dir, f.Name())
		if page, _ := os.ReadFile(path); bytes.Contains(page, []byte("wiregauge</title>")) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
