package observe

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// mapping is a range of a process's memory that holds code.
type mapping struct {
	start, end, offset uint64
	path               string
}

// addressSpace lists a process's mappings. A later one replaces an earlier one.
type addressSpace []mapping

// codeMapping matches a line of /proc/PID/maps that holds code. Its path may have spaces.
var codeMapping = regexp.MustCompile(`(?m)^(\w+)-(\w+) ..x. (\w+) \S+ \d+ +(.+)$`)

// spaceOf reads where a process has its code now.
func spaceOf(pid int) (space addressSpace) {
	maps, _ := os.ReadFile(procFile(pid, "maps"))
	for _, fields := range codeMapping.FindAllStringSubmatch(string(maps), -1) {
		number := func(i int) uint64 {
			n, _ := strconv.ParseUint(fields[i], 16, 64)
			return n
		}
		space = append(space, mapping{number(1), number(2), number(3), fields[4]})
	}
	return space
}

// stackTable fills in an observation's Files and Stacks, each of them once.
type stackTable struct {
	into   *Observation
	files  map[string]int
	stacks map[string]int
}

func newStackTable(into *Observation) *stackTable {
	return &stackTable{into, make(map[string]int), make(map[string]int)}
}

// add gives the index of a stack, unless its instruction is in no known code.
func (t *stackTable) add(space addressSpace, chain []uint64, top []byte, inKernel bool) (int, bool) {
	stack := Stack{InKernel: inKernel}
	for _, pc := range chain {
		address, ok := t.locate(space, pc)
		if !ok {
			break
		}
		stack.Chain = append(stack.Chain, address)
	}
	if stack.Chain == nil {
		return 0, false
	}
	for at := 0; at+8 <= len(top); at += 8 {
		if address, ok := t.locate(space, word64(top, at)); ok {
			stack.Top, stack.OnTop = append(stack.Top, address), stack.OnTop || at == 0
		}
	}
	key := fmt.Append(nil, len(stack.Chain), stack.OnTop, inKernel)
	for _, address := range slices.Concat(stack.Chain, stack.Top) {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(address.File)), address.Offset)
	}
	i, seen := t.stacks[string(key)]
	if !seen {
		i = len(t.into.Stacks)
		t.stacks[string(key)], t.into.Stacks = i, append(t.into.Stacks, stack)
	}
	return i, true
}

func (t *stackTable) locate(space addressSpace, pc uint64) (Address, bool) {
	for _, m := range slices.Backward(space) {
		if pc < m.start || pc >= m.end {
			continue
		}
		i, seen := t.files[m.path]
		if !seen {
			i = len(t.into.Files)
			t.files[m.path], t.into.Files = i, append(t.into.Files, File{m.path, provenance.BuildID(m.path)})
		}
		return Address{i, pc - m.start + m.offset}, true
	}
	return Address{}, false
}
