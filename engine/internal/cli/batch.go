package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wiregauge/wiregauge/engine/record"
)

const maxBatchBytes = 1 << 20

// batchLine is a name, and the flags of a test.
type batchLine struct {
	name  string
	args  []string
	where string // file:line
}

func readBatches(paths []string) ([][]batchLine, error) {
	batches := make([][]batchLine, len(paths))
	for i, path := range paths {
		var err error
		if batches[i], err = readBatch(path); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

func readBatch(path string) ([]batchLine, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, maxBatchBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxBatchBytes {
		return nil, fmt.Errorf("%s: a batch file has at most %v; check that it is the right file", path, record.Bytes(maxBatchBytes))
	}
	return parseBatch(path, decode(raw))
}

// decode undoes what editors do: byte order marks, UTF-16 and other line ends.
func decode(raw []byte) string {
	text, _, _ := transform.String(encoding.BOMOverride(transform.Nop), string(raw)) // bad bytes are replaced, never refused
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text)
}

func parseBatch(path, text string) ([]batchLine, error) {
	var lines []batchLine
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		where := fmt.Sprintf("%s:%d", path, i+1)
		switch {
		case len(words) == 0:
			continue
		case strings.ContainsFunc(strings.Join(words, ""), unicode.IsControl):
			return nil, fmt.Errorf("%s: this is not text; check that it is the right file", where)
		case words[0][0] == '-':
			return nil, fmt.Errorf("%s: a line starts with a name, as in 'small -t put_lat -s 8', not with %s", where, words[0])
		}
		lines = append(lines, batchLine{words[0], words[1:], where})
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s: no tests; each line is a name and flags, as in 'small -t put_lat -s 8'", path)
	}
	return lines, nil
}
