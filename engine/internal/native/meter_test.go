package native

import (
	"slices"
	"testing"
)

func TestQuantileInterpolatesWithinItsBin(t *testing.T) {
	h := Histogram{{3000, 90}, {5000, 10}}
	for q, want := range map[float64]float64{
		0:    binStart(3000),
		0.45: (binStart(3000) + binStart(3001)) / 2,
		1:    binStart(5001),
	} {
		if got := h.quantile(q); got != want {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}

func TestHistogramsAddBinByBin(t *testing.T) {
	got := Histogram{{1, 1}, {5, 2}}.Plus(Histogram{{3, 4}, {5, 8}})
	if want := (Histogram{{1, 1}, {3, 4}, {5, 10}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
