package symbols

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// file is one program or library. If it cannot be read, all its code is unnamed.
type file struct {
	observe.File
	library string

	elf      *elf.File
	debug    *elf.File // elf, or the separate file that holds its debug information
	symbols  []symbol  // by address
	exported map[string]bool
	imports  map[uint64]string // by the slot that the dynamic linker fills in
	source   source
}

type symbol struct {
	name          string
	address, size uint64
}

func (f *file) read() {
	var err error
	if f.elf, err = elf.Open(f.Path); err != nil {
		return
	}
	f.debug = cmp.Or(f.separateDebug(), f.elf)
	dynamic, _ := f.elf.DynamicSymbols()
	static, _ := f.debug.Symbols()
	f.exported = make(map[string]bool)
	for _, s := range dynamic {
		if s.Section != elf.SHN_UNDEF {
			f.exported[plainName(s.Name)] = true
		}
	}
	for _, s := range slices.Concat(dynamic, static) {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && s.Size > 0 {
			f.symbols = append(f.symbols, symbol{plainName(s.Name), s.Value, s.Size})
		}
	}
	// Of a function's aliases, the one that people know has the fewest
	// underscores in front, and then the fewest letters.
	underscores := func(s symbol) int { return len(s.name) - len(strings.TrimLeft(s.name, "_")) }
	slices.SortFunc(f.symbols, func(a, b symbol) int {
		return cmp.Or(cmp.Compare(a.address, b.address), underscores(a)-underscores(b), len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
	})
	f.symbols = slices.CompactFunc(f.symbols, func(a, b symbol) bool { return a.address == b.address })
	f.readImports(dynamic)
}

func (f *file) close() {
	if f.elf != nil {
		f.elf.Close()
		f.debug.Close()
	}
}

// separateDebug looks where GDB does for the debug file of a stripped one.
func (f *file) separateDebug() *elf.File {
	const root = "/usr/lib/debug"
	paths := []string{filepath.Join(root, ".build-id", f.BuildID[:min(2, len(f.BuildID))], f.BuildID[min(2, len(f.BuildID)):]+".debug")}
	if section := f.elf.Section(".gnu_debuglink"); section != nil {
		link, _ := section.Data()
		name, _, _ := strings.Cut(string(link), "\x00")
		dir := filepath.Dir(f.Path)
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(root, dir, name))
	}
	for _, path := range paths {
		if provenance.BuildID(path) != f.BuildID {
			continue
		}
		if debug, err := elf.Open(path); err == nil {
			return debug
		}
	}
	return nil
}

func (f *file) readImports(dynamic []elf.Symbol) {
	const entry = 24 // the size of a relocation with an addend
	f.imports = make(map[uint64]string)
	for _, section := range f.elf.Sections {
		if section.Type != elf.SHT_RELA || f.elf.Class != elf.ELFCLASS64 { //nolint:misspell // ELF calls it that.
			continue
		}
		data, _ := section.Data()
		for ; len(data) >= entry; data = data[entry:] {
			// DynamicSymbols leaves out symbol 0.
			if i := int(elf.R_SYM64(f.elf.ByteOrder.Uint64(data[8:]))); i > 0 && i <= len(dynamic) {
				f.imports[f.elf.ByteOrder.Uint64(data)] = plainName(dynamic[i-1].Name)
			}
		}
	}
}

// decoration matches a symbol's version, and what a compiler adds to the name
// of a function that it has cloned or split. Both may differ between builds.
var decoration = regexp.MustCompile(`(\.(isra|constprop|part|cold|lto_priv|llvm|localalias|abi0)(\.\d+)?)*(@.*)?$`)

func plainName(name string) string {
	if strings.ContainsAny(name, ".@") {
		name = decoration.ReplaceAllString(name, "")
	}
	return demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams)
}

// address turns an offset in the file into the address that symbols use.
func (f *file) address(offset uint64) uint64 {
	if f.elf != nil {
		for _, p := range f.elf.Progs {
			if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset >= p.Off && offset < p.Off+p.Filesz {
				return offset - p.Off + p.Vaddr
			}
		}
	}
	return offset
}

// code gives up to n bytes of the code at an address.
func (f *file) code(address uint64, n int) []byte {
	for _, p := range f.elf.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && address >= p.Vaddr && address < p.Vaddr+p.Filesz {
			code := make([]byte, n)
			n, _ = p.ReadAt(code, int64(address-p.Vaddr))
			return code[:n]
		}
	}
	return nil
}

func (f *file) symbolAt(address uint64) symbol {
	i := sort.Search(len(f.symbols), func(i int) bool { return f.symbols[i].address > address }) - 1
	if i >= 0 && address < f.symbols[i].address+f.symbols[i].size {
		return f.symbols[i]
	}
	// A stub through which another library is called has no symbol of its own.
	const stubSize = 16
	if name := f.stubTarget(address &^ (stubSize - 1)); name != "" {
		return symbol{name: name + stubSuffix}
	}
	return symbol{name: Unnamed}
}
