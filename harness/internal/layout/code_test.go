package layout

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
)

// Hot has a loop, a call and a reference to data, all of which a move must not disturb.
const source = `
__asm__(".text\n.balign 256\n.skip " SKIP);
int table[8] = {DATA};
__attribute__((noinline)) static int helper(int i) { return table[i & 7]; }
int hot(int n) { int sum = table[1]; while (n--) sum += helper(n) ^ FACTOR; return sum; }
`

// install compiles the source into a new prefix. Later flags override the usual ones.
func install(t *testing.T, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "hot.c"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	usual := []string{"cc", "-w", "-O2", "-shared", "-fPIC", "-nostdlib", `-DSKIP="256"`, "-DDATA=1", "-DFACTOR=5", "hot.c", "-o", "libhot.so.1"}
	if out := testenv.Run(t, dir, nil, append(usual, flags...)...); out.Code != 0 {
		t.Fatal(out)
	}
	return dir
}

// sampledInHot gives the hot code of two builds, had every sample fallen into hot.
func sampledInHot(t *testing.T, table *symbols.Table, at prefixes) hotCode {
	t.Helper()
	p := newProfile(table, at)
	file := counterpart(p.prefixes[base], "libhot.so.1")
	f, err := elf.Open(file.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	all, _ := f.Symbols()
	text, address := f.Section(".text"), all[slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == "hot" })].Value
	p.add(base, &observe.Observation{
		Files: []observe.File{file}, Samples: make([]observe.Sample, enoughSamples),
		Stacks: []observe.Stack{{Chain: []observe.Address{{Offset: address - text.Addr + text.Offset}}}},
	})
	hot, err := p.hotCode()
	if err != nil {
		t.Fatal(err)
	}
	return hot
}

func TestMovedCodeIsToldFromChangedCode(t *testing.T) {
	testenv.Need(t, "cc", "gcc")
	table := new(symbols.Table)
	defer table.Close()
	const shift, align = `-DSKIP="288"`, "-falign-functions=64"
	first, moved := install(t), install(t, shift)
	for name, c := range map[string]struct {
		candidate string
		alignment int
	}{
		"moved":                   {moved, 64},
		"moved by a cache line":   {install(t, `-DSKIP="320"`), 128},
		"moved, with new version": {install(t, shift, "-o", "libhot.so.2"), 64},
		"moved and changed":       {install(t, shift, "-DFACTOR=6"), 0},
		"only its data changed":   {install(t, "-DDATA=2"), 0},
	} {
		if got := sampledInHot(t, table, prefixes{first, c.candidate}).alignment(); got != c.alignment {
			t.Errorf("%s: a second layout at %d bytes, want %d", name, got, c.alignment)
		}
	}

	hot := sampledInHot(t, table, prefixes{first, moved})
	aligned, unoptimised := install(t, align), install(t, align, "-O0")
	for want, rebuilt := range map[cause.Kind]prefixes{
		cause.None:              {aligned, install(t, shift, align)},
		cause.LayoutUnaligned:   {first, moved},
		cause.LayoutChangedCode: {unoptimised, unoptimised},
	} {
		if got := hot.verify(table, rebuilt, 64); got.Kind != want {
			t.Errorf("got %+v, want kind %d", got, want)
		}
	}
}
