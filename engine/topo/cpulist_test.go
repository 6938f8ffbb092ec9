package topo

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseCPUList(t *testing.T) {
	for text, want := range map[string][]int{
		"0,2,4-7":     {0, 2, 4, 5, 6, 7},
		"3,1":         {3, 1},
		"1 , 0-2\r\n": {1, 0, 2},
		"8\n\x00":     {8},
	} {
		if got, err := ParseCPUList(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"": "such as", "a": "such as", "1,,2": "such as", "-1": "such as", "1-2-3": "such as",
		"7-4": "backwards", "0-4000000000": "highest",
	} {
		if _, err := ParseCPUList(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCPUListRoundTrip(t *testing.T) {
	if got := FormatCPUList([]int{0, 1, 4, 5, 6, 7, 3}); got != "0,1,4-7,3" {
		t.Errorf("got %s", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		cpus := rapid.SliceOfNDistinct(rapid.IntRange(0, 15), 1, 12, rapid.ID).Draw(t, "cpus")
		if rapid.Bool().Draw(t, "sorted") {
			slices.Sort(cpus)
		}
		if got, err := ParseCPUList(FormatCPUList(cpus)); err != nil || !slices.Equal(got, cpus) {
			t.Fatalf("%v came back as %v, %v", cpus, got, err)
		}
	})
}
