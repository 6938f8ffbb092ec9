// Package dashboard writes a store's histories as static pages: an index of the
// changes, with open slowdowns first, and a page for each case and each sweep.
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
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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
	//go:embed *.tmpl
	templateFiles embed.FS

	templates = sync.OnceValue(func() *template.Template {
		funcs := template.FuncMap{"text": words.Printable, "prose": prose, "count": words.Count, "day": day, "person": person}
		return template.Must(template.New("").Funcs(funcs).ParseFS(templateFiles, "*.tmpl"))
	})

	unsafeInName = lazy.Compile(`[^a-z0-9]+`)
	ownPage      = lazy.Compile(`^[a-z0-9-]*-[0-9a-f]{12}\.html$`)
)

// Written says what a dashboard holds.
type Written struct {
	Cases    int // none if nothing was written
	Warnings []string
}

// site holds what all the pages draw on.
type site struct {
	commits *history.Commits
	recipe  history.Recipe
	sweeps  map[string]string // the name of the sweep that an id is in, if any
	columns int               // the most that a chart has
	worded  sync.Map          // *commit by id
}

// Write makes the dashboard in dir. It replaces an earlier one there, and leaves
// other files alone.
func Write(ctx context.Context, dir string, reader *history.Reader, recipe history.Recipe) (Written, error) {
	if err := checkRoom(dir); err != nil {
		return Written{}, err
	}
	ids := reader.IDs()
	s := &site{commits: reader.Commits, recipe: recipe, sweeps: sweepsOf(ids), columns: max(fewestColumns, allColumns/max(1, len(ids)))}
	var mu sync.Mutex
	var rows []*row
	pages := make(map[string]bool)
	err := reader.Each(ctx, func(cases []*history.Case) error {
		page, ofCase := s.casePageOf(cases), s.rowsOf(cases)
		err := writePage(filepath.Join(dir, casesDir, fileOf(page.ID)), "case", page)
		for _, c := range cases {
			c.Runs = nil // or a large store would not fit in memory
		}
		mu.Lock()
		defer mu.Unlock()
		rows, pages[fileOf(page.ID)] = append(rows, ofCase...), true
		return err
	})
	if err != nil || len(pages) == 0 {
		return Written{}, err
	}
	slices.SortStableFunc(rows, func(a, b *row) int { return store.CompareIDs(a.ID, b.ID) })
	first := s.indexOf(rows, len(pages))
	var writers errgroup.Group
	writers.SetLimit(runtime.GOMAXPROCS(0))
	writers.Go(func() error { return writePage(filepath.Join(dir, IndexName), "index", first) })
	writers.Go(func() error { return os.WriteFile(filepath.Join(dir, styleName), style, 0o666) })
	for _, sweep := range splitBy(rows, func(r *row) string { return r.sweep }) {
		if name := sweep[0].sweep; name != "" {
			pages[sweepFileOf(name)] = true
			writers.Go(func() error {
				return writePage(filepath.Join(dir, casesDir, sweepFileOf(name)), "sweep", s.sweepPageOf(sweep))
			})
		}
	}
	return first.Written, errors.Join(writers.Wait(), removeOldPages(filepath.Join(dir, casesDir), pages))
}

// splitBy splits a list by key, in the order in which the keys first appear.
func splitBy[T any, K comparable](list []T, key func(T) K) (parts [][]T) {
	index := make(map[K]int)
	for _, item := range list {
		i, seen := index[key(item)]
		if !seen {
			i, index[key(item)], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], item)
	}
	return parts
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

// sweepFileOf differs from the name of any case's page, since no id has a NUL in it.
func sweepFileOf(name string) string { return fileOf(name + "\x00sweep") }

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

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
