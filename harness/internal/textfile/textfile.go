// Package textfile reads a file as people save it: with or without a byte
// order mark, in UTF-8 or UTF-16, with any line ending.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Read gives the file's text with \n line endings, and refuses a file of more
// than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := open(path, limit)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(path, f, limit)
}

// ReadAll is Read for an open stream, which name stands for in errors.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	raw := &io.LimitedReader{R: r, N: limit + 1}
	text, err := io.ReadAll(decode(raw))
	switch {
	case raw.N == 0:
		return nil, tooLarge(name, limit)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case bytes.IndexByte(text, '\r') < 0:
		return text, nil // a large file is not copied for nothing
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")), nil
}

// EachLine is Read for a file too large to hold. It yields the lines without
// their endings, until yield returns false.
func EachLine(path string, limit int64, yield func(line string) bool) error {
	f, err := open(path, limit)
	if err != nil {
		return err
	}
	defer f.Close()
	raw := &io.LimitedReader{R: f, N: limit + 1}
	lines := bufio.NewScanner(decode(raw))
	lines.Buffer(nil, int(limit)+2)
	for lines.Scan() && raw.N > 0 {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			if !yield(line) {
				return nil
			}
		}
	}
	if raw.N == 0 {
		return tooLarge(path, limit)
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// decode is the one place where bytes become text.
func decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func open(path string, limit int64) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	return os.Open(path)
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: larger than the limit of %s; check that it is the right file", name, record.Bytes(limit))
}
