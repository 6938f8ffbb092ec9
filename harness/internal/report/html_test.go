package report

import (
	"image"
	"image/color"
	"image/png"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/html"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

type document struct{ *html.Node }

func parse(t *testing.T, page string) document {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return document{root}
}

// elements lists the page's elements: text that was taken for markup changes it.
func (d document) elements() string {
	var names []string
	for n := range d.Descendants() {
		if n.Type == html.ElementNode {
			names = append(names, n.Data)
		}
	}
	return strings.Join(names, " ")
}

func (d document) text() string {
	var text strings.Builder
	for n := range d.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

// having gives the elements with an attribute of the given value.
func (d document) having(key, value string) []document {
	var found []document
	for n := range d.Descendants() {
		if slices.Contains(n.Attr, html.Attribute{Key: key, Val: value}) {
			found = append(found, document{n})
		}
	}
	return found
}

func pageOf(t *testing.T, run *result.Run) document {
	t.Helper()
	return parse(t, read(t, saved(t, run), "report.html"))
}

func TestPageTellsAll(t *testing.T) {
	text := pageOf(t, everyVerdict()).text()
	rest := text
	for _, want := range []string{
		"Failed", "judged 17 of 22 cases", "a slowdown of up to 14% could have gone unseen",
		"rails/data/4096", "ucx/am_lat/8", "71% slower", "threshold 10% (relaxed: sandybridge)", "69% to 74%",
		"baseline (24)", "this run (24)", "History", "baseline moved: 2026-02-12", "cpuid family 6 model 0x2d", "again: wiregauge check",
		"40% past the limit", "8 KiB to 64 KiB", "pack_header in libucp.so.0", "base (24)", "candidate (24)", "Over message size",
		"Where the time goes, at 16 KiB", "added work", "What else differs", "Build with -g", "pprof -top",
		"Caught signal 11", "waived by contributor", "Wiregauge-Waive: ", "Too noisy to tell", "muted by maintainer", "latency_p99 410 ns, peak_memory 8.00 MiB", "101× inside the limit",
		"Curves over message size", "same-node, CPUs 2 and 4", "https://ci.example/job/ucx/7/", "libucp.so.0",
	} {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
		rest = after
	}
}

func TestPageKeepsTextAsText(t *testing.T) {
	plain := pageOf(t, saying("plain"))
	for _, text := range awkward {
		got := pageOf(t, saying(text))
		// A line break in a reason makes another item, as it should.
		if strings.ReplaceAll(got.elements(), " li", "") != strings.ReplaceAll(plain.elements(), " li", "") {
			t.Errorf("%q changed the markup", text)
		}
		if !strings.Contains(got.text(), words.Printable(text)+"/4096") {
			t.Errorf("%q does not show as it is", text)
		}
	}
}

func TestPageOfManyCases(t *testing.T) {
	source := read(t, saved(t, crowded()), "report.html")
	page := parse(t, source)
	if rows := len(page.having("class", "case")); rows != 2000 || len(source) > 5<<20 {
		t.Errorf("%d rows in %d bytes", rows, len(source))
	}
	if first := page.having("class", "subject")[0].text(); first != "osu/test119 bandwidth, 16 KiB to 64 KiB" {
		t.Errorf("the first finding is %q", first)
	}
	if folds := len(page.having("class", "test")); folds != 125 {
		t.Errorf("the passes are folded into %d rows, want one for each test", folds)
	}
}

func decodePNG(t *testing.T, dir, name string) image.Image {
	t.Helper()
	picture, err := png.Decode(strings.NewReader(read(t, dir, name)))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

var (
	halfSpeed  = color.RGBA{0xdd, 0x5a, 0x36, 0xff}
	failedTint = color.RGBA{0xfb, 0xe9, 0xe7, 0xff}
	usualSpeed = color.RGBA{0xdf, 0xe8, 0xe4, 0xff}
)

func pixels(picture image.Image, want color.RGBA) (n int) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if color.RGBAModel.Convert(picture.At(x, y)) == want {
				n++
			}
		}
	}
	return n
}

func TestOneSlowLinkSurvivesInALargeMap(t *testing.T) {
	dir := saved(t, fabric(1025))
	picture := decodePNG(t, dir, "report-map-1.png")
	if n := pixels(picture, halfSpeed); n != 1 || color.RGBAModel.Convert(picture.At(512/3, 1023/3)) != halfSpeed {
		t.Errorf("%d pixels show the slow link, or not in its sender's row", n)
	}
	source := read(t, dir, "report.html")
	slowest := parse(t, source).having("id", "fabric")[0].having("class", "aside")[0].text()
	const want = "node0005 fails with most of its peers" + "node0003 sends at 41%" + "node1023 → node0512: 7.20 GB/s (60%)"
	if !strings.HasSuffix(slowest, want) || len(source) > 200<<10 {
		t.Errorf("a page of %d bytes names %q", len(source), slowest)
	}
}

func TestHighLatencyIsSlow(t *testing.T) {
	run := newRun()
	run.HeatMaps = []result.HeatMap{{
		Unit: "s", Median: 2e-6, Hosts: []string{"a", "b"},
		Cells: []result.Cell{{From: 0, To: 1, Value: 8e-6}, {From: 1, To: 0, Value: 2e-6}, {From: 0, To: 7, Value: 1}},
	}}
	if text := pageOf(t, run).text(); !strings.Contains(text, "a → b: 8.00 us (25%)") {
		t.Error(text)
	}
}

// jenkinsPolicy is DirectoryBrowserSupport.DEFAULT_CSP_VALUE.
const jenkinsPolicy = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"

// browse shows report.html in Chromium as Jenkins would serve it. It gives a
// screenshot, the browser's complaints and the files that it asked for.
func browse(t *testing.T, folder fs.FS) (shot image.Image, complaints, fetched []string) {
	t.Helper()
	chromium := testenv.Need(t, "chromium", "chromium")
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		fetched = append(fetched, filepath.Base(r.URL.Path))
		w.Header().Set("Content-Security-Policy", jenkinsPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.FileServerFS(folder).ServeHTTP(w, r)
	}))
	scratch := t.TempDir()
	out := testenv.Run(t, scratch, []string{"HOME=" + scratch}, chromium, "--headless", "--no-sandbox", "--disable-gpu",
		"--disable-dev-shm-usage", "--disable-background-networking", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--force-color-profile=srgb", "--enable-logging=stderr",
		"--user-data-dir="+scratch, "--window-size=1280,2400", "--screenshot=shot.png", server.URL+"/report.html")
	server.Close()
	if out.Code != 0 {
		t.Fatal(out)
	}
	for line := range strings.Lines(out.Stderr) {
		if strings.Contains(line, ":CONSOLE") {
			complaints = append(complaints, line)
		}
	}
	return decodePNG(t, scratch, "shot.png"), complaints, fetched
}

func TestChromiumUnderJenkinsPolicy(t *testing.T) {
	run := fabric(100)
	run.Cases = append(run.Cases, everyVerdict().Cases[:2]...)
	dir := saved(t, run)
	shot, complaints, fetched := browse(t, os.DirFS(dir))
	if len(complaints) > 0 || !slices.Contains(fetched, "report.css") || !slices.Contains(fetched, "report-map-1.png") {
		t.Errorf("fetched %q, and complained of %q", fetched, complaints)
	}
	if got := color.RGBAModel.Convert(shot.At(4, 40)); got != failedTint {
		t.Errorf("the banner is %v: the style sheet was not applied", got)
	}
	const mostOfTheMap = 400 * 500
	if n := pixels(shot, usualSpeed); n < mostOfTheMap {
		t.Errorf("only %d pixels of the heat map show", n)
	}

	// The check must be able to fail.
	spoilt := strings.Replace(read(t, dir, "report.html"), "<main>", `<main style="color: red">`, 1)
	if err := os.WriteFile(filepath.Join(dir, "report.html"), []byte(spoilt), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, complaints, _ := browse(t, os.DirFS(dir)); len(complaints) == 0 {
		t.Error("the browser did not complain of an inline style")
	}
}
