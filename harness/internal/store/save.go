package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// SaveAs writes an export. An older one at that path is replaced only once the
// new one is whole, and a database never is.
func (l *Ledger) SaveAs(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		if store, err := os.Stat(l.Path); !info.Mode().IsRegular() || err == nil && os.SameFile(info, store) || isDatabase(path) {
			return fmt.Errorf("%s is a store, or not a plain file; export to another name, or leave it out for standard output", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(fmt.Sprintf("%s.%d.tmp", path, os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer proc.RemoveLater(proc.Litter{Path: file.Name()})()
	buffered := bufio.NewWriter(file)
	if err = write(buffered); err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("%w; %s is as it was", err, path)
	}
	return os.Rename(file.Name(), path)
}

func isDatabase(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := []byte("SQLite format 3\x00")
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return bytes.Equal(head, magic)
}
