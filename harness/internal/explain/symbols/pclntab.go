package symbols

import "debug/gosym"

// readGoTable takes functions and lines from the table that Go's runtime needs,
// which is all that a stripped Go program has. 'go test' strips what it runs.
func (f *file) readGoTable() {
	table, text := f.elf.Section(".gopclntab"), f.elf.Section(".text")
	if table == nil || text == nil {
		return
	}
	data, _ := table.Data()
	// With cgo, C's code comes before Go's. Where Go's starts is in the table's
	// header up to Go 1.25, and then in the runtime's moduledata.
	start, holder, at := text.Addr, data, 24
	if module := f.elf.Section(".go.module"); module != nil {
		holder, _ = module.Data()
		at = 176
	}
	if len(holder) >= at+8 {
		if address := f.elf.ByteOrder.Uint64(holder[at:]); address-text.Addr < text.Size {
			start = address
		}
	}
	if f.goTable, _ = gosym.NewTable(nil, gosym.NewLineTable(data, start)); f.goTable == nil {
		return
	}
	for _, fn := range f.goTable.Funcs {
		f.symbols = append(f.symbols, symbol{plainName(fn.Name), fn.Entry, fn.End - fn.Entry})
	}
}

func (f *file) goLine(address uint64) []Line {
	if f.goTable == nil {
		return nil
	}
	path, number, _ := f.goTable.PCToLine(address)
	if number <= 0 {
		return nil
	}
	return []Line{{File: path, Number: number}}
}
