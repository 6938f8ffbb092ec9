package textfile

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// EachLine is Read for a file too large to hold. It yields the lines without
// their endings, until yield returns false.
func EachLine(path string, limit int64, yield func(line string) bool) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return tooLarge(path, limit)
	}
	raw := &io.LimitedReader{R: f, N: limit + 1}
	lines := bufio.NewScanner(transform.NewReader(raw, unicode.BOMOverride(encoding.Nop.NewDecoder())))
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
