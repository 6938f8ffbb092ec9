package cli

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func casesOf(args ...string) ([]testCase, error) {
	var s settings
	if err := s.parse(args); err != nil {
		return nil, err
	}
	return s.cases()
}

func summaries(t *testing.T, args ...string) []string {
	t.Helper()
	cases, err := casesOf(args...)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, fmt.Sprint(c.row(), " ", c.test.Name, " ", c.test.Pieces, " ", c.test.Iterations, " ", c.test.Options["wildcard"] == "true"))
	}
	return lines
}

func TestBatchFilesCross(t *testing.T) {
	got := summaries(t, "-n", "5",
		"-b", save(t, "sizes", "small -s 8\nlarge -s 1024:2,16 -n 2\n"),
		"-b", save(t, "tests", "wild -t tag_lat -C\nam -t am_bw\n"))
	want := []string{
		"small/wild tag_lat [8] 5 true", "small/am am_bw [8] 5 false",
		"large/wild tag_lat [1024 1024 16] 2 true", "large/am am_bw [1024 1024 16] 2 false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBatchFileAsPeopleSaveIt(t *testing.T) {
	const clean = "a -t am_lat -s 8\nb -t am_bw -s 16\n"
	inUTF16 := func(order binary.ByteOrder) string {
		raw, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+clean)))
		return string(raw)
	}
	want := summaries(t, "-b", save(t, "batch", clean))
	for _, text := range []string{
		"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		inUTF16(binary.LittleEndian), inUTF16(binary.BigEndian),
		"# two tests\n\n  a\t-t AM_LAT\u00a0-s 8   # small\n\nb -t am_bw -s16",
	} {
		if got := summaries(t, "-b", save(t, "batch", text)); !slices.Equal(got, want) {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestBatchMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a -t am_lat\n\nb -t am_lta\n":         "batch:3: there is no test",
		"a -t am_lat\nb -t am_lat -s x":        "batch:2: invalid argument",
		"a -t am_lat -f":                       "batch:1: unknown shorthand flag: 'f' in -f; a batch line takes only",
		"two words -t am_lat":                  `batch:1: "words" is not a flag`,
		"-t am_lat":                            "batch:1: a line starts with a name",
		"a -s 8":                               "batch:1: no test is named",
		"\x7fELF\x02\x01":                      "batch:1: this is not text",
		"# nothing\n":                          "batch: no tests",
		strings.Repeat("a -n 1\n", maxCases+1): "more than 20000 cases",
	} {
		if _, err := casesOf("-b", save(t, "batch", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestUCXsOwnBatchFilesLoad(t *testing.T) {
	folder := filepath.Join(testenv.NewUCX(t), "share", "ucx", "perftest")
	files, _ := filepath.Glob(filepath.Join(folder, "test_types_*"))
	older, _ := filepath.Glob("/usr/share/doc/libucx-dev/perftest/test_types_*")
	if len(files) == 0 {
		testenv.Missing(t, "needs UCX's batch files in "+folder)
	}
	for _, file := range append(files, older...) {
		cases, err := casesOf("-b", filepath.Join(folder, "msg_pow2"), "-b", file, "-b", filepath.Join(folder, "transports"))
		if err != nil || len(cases) < 19*2 {
			t.Errorf("%s: %d cases, %v", file, len(cases), err)
		}
	}
}
