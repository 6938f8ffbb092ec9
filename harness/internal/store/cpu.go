package store

import (
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// chooseForCPU is chooseOnce across the CPUs that saved logs name. Each has baselines of
// its own, but a log or a baseline that names none may be of any.
func (b *Baselines) chooseForCPU(key record.Key) (choice, error) {
	var best choice
	named := 0
	for _, other := range b.keysOf(key.ID) {
		if withoutCPU(other) != withoutCPU(key) {
			continue
		}
		chosen, err := b.chooseOnce(other)
		if err != nil {
			return choice{}, err
		}
		if chosen.Entry != nil && other != withoutCPU(other) {
			named++
		}
		if chosen.better(best) {
			best = chosen
		}
	}
	if best.Key == withoutCPU(key) || key == withoutCPU(key) && named == 1 {
		return best, nil
	}
	return b.chooseOnce(key)
}

func withoutCPU(key record.Key) record.Key {
	key.Class, _ = result.SplitCPU(key.Class)
	return key
}
