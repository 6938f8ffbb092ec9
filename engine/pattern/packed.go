package pattern

import "encoding/binary"

// packed holds rounds in a quarter of their usual memory: each is its length
// and then its hosts, as varints. It grows by blocks, since copying one large
// slice would hold it twice.
type packed [][]byte

const blockBytes = 256 << 10

func (p *packed) add(round Round) {
	if len(*p) == 0 || len((*p)[len(*p)-1]) > blockBytes {
		*p = append(*p, nil)
	}
	block := &(*p)[len(*p)-1]
	*block = binary.AppendUvarint(*block, uint64(len(round)))
	for _, pair := range round {
		*block = binary.AppendUvarint(*block, uint64(pair.Server))
		*block = binary.AppendUvarint(*block, uint64(pair.Client))
	}
}

func (p packed) all(yield func(Round) bool) {
	for _, block := range p {
		next := func() int {
			n, width := binary.Uvarint(block)
			block = block[width:]
			return int(n)
		}
		for len(block) > 0 {
			round := make(Round, next())
			for i := range round {
				round[i] = Pair{Server: next(), Client: next()}
			}
			if !yield(round) {
				return
			}
		}
	}
}
