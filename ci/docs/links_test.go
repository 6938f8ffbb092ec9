package docs_test

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
)

func (p page) brokenLinks(t *testing.T) (broken []string) {
	t.Helper()
	for _, link := range p.links {
		if address, err := url.Parse(link); err != nil || address.Scheme == "" && !p.reaches(t, address) {
			broken = append(broken, link)
		}
	}
	return broken
}

func (p page) reaches(t *testing.T, address *url.URL) bool {
	t.Helper()
	target := p.name
	if address.Path != "" {
		target = path.Join(path.Dir(p.name), address.Path)
	}
	if _, err := os.Stat(filepath.Join(p.root, target)); err != nil || !filepath.IsLocal(target) {
		return false
	}
	return address.Fragment == "" || path.Ext(target) != ".md" || readPage(t, p.root, target).anchors[address.Fragment]
}

func TestLinks(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.brokenLinks(t) {
			t.Errorf("%s: the link to %s leads nowhere", p.name, link)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	p := sample(t, `# The '--out' folder
[a](#the---out-folder) [b](sample.md#the---out-folder) [c](https://example.org/x) '[d](code.md)'

[e](gone.md) [f](sample.md#gone) ![g](gone.png) [h](..)`)
	if got, want := p.brokenLinks(t), []string{"gone.md", "sample.md#gone", "gone.png", ".."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
