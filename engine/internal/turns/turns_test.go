package turns

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// play has two launches take the given steps, and gives the order in which they did.
func play(t *testing.T, steps map[string][]uint64) string {
	t.Helper()
	name := rand.Text()
	var mu sync.Mutex
	var order []string
	var both sync.WaitGroup
	for who, own := range steps {
		both.Go(func() {
			p := Meet(name, who == "a", time.Minute, time.Minute)
			defer p.Close()
			for _, step := range own {
				p.Take(step)
				mu.Lock()
				order = append(order, fmt.Sprint(who, step))
				mu.Unlock()
			}
		})
	}
	both.Wait()
	return strings.Join(order, " ")
}

func TestLaunchesAlternate(t *testing.T) {
	for want, steps := range map[string]map[string][]uint64{
		"a1 b1 a2 b2 a3 b3":    {"a": {1, 2, 3}, "b": {1, 2, 3}},
		"a1 b1 b2 b3 a9 b9":    {"a": {1, 9}, "b": {1, 2, 3, 9}},
		"a1 b1 a2 a3":          {"a": {1, 2, 3}, "b": {1}},
		"b1 a2 b2 b3 a4 b4 a5": {"a": {2, 4, 5}, "b": {1, 2, 3, 4}},
	} {
		if got := play(t, steps); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASilentPartnerIsLeftBehind(t *testing.T) {
	name, met := rand.Text(), make(chan *Partner)
	go func() { met <- Meet(name, true, time.Minute, time.Minute) }()
	p := Meet(name, false, time.Minute, time.Millisecond)
	defer (<-met).Close()
	if p.Take(1); p.fd >= 0 {
		t.Error("it still waits for its partner")
	}
}
