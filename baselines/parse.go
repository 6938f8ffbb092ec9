package baselines

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine bounds a line of an export. The file is read as a stream, and may
// have any size.
const maxLine = 1 << 20

// Load adds the entries of an export that the store lacks, all or none. Errors
// call the export by name.
func (s *Store) Load(ctx context.Context, name string, export io.Reader) error {
	s.holds = cmp.Or(s.holds, text)
	return transact(ctx, s.db, func(tx *sql.Tx) error {
		if err := s.lock(ctx, tx); err != nil {
			return err
		}
		return loadExport(ctx, tx, name, export)
	})
}

func loadExport(ctx context.Context, tx *sql.Tx, path string, export io.Reader) error {
	p := parser{add: func(e *Entry) error {
		if fresh, err := isNew(ctx, tx, e); !fresh {
			return err
		}
		return insert(ctx, tx, e)
	}}
	switch err := p.parse(export); {
	case err == nil:
		return nil
	case p.begun:
		return fmt.Errorf("%s:%d: %w", path, p.line, err)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}

// parser reads an export line by line. Indentation is only for the eye.
type parser struct {
	add          func(*Entry) error
	line         int // the one that an error is about
	begun, ended bool
	entry        *Entry
	entryLine    int
	fields       []field // those that the open entry or case may still have
	instance     string  // whose the next launches are
}

func (p *parser) parse(r io.Reader) error {
	lines := bufio.NewScanner(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		p.line++
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		if err := p.parseLine(line); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case !p.begun && (err == nil || errors.Is(err, bufio.ErrTooLong)):
		return p.parseHeader("", "")
	case errors.Is(err, bufio.ErrTooLong):
		p.line++
		return fmt.Errorf("the line is longer than the limit of %d bytes", maxLine)
	case err != nil:
		return err
	case !p.ended:
		return fmt.Errorf("the file is cut short: its last line must be %q; export it again", exportEnd)
	}
	return nil
}

// splitLines is bufio.ScanLines, for which a carriage return alone ends a line
// too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (p *parser) parseLine(line string) error {
	word, value := line, ""
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		word, value = line[:i], strings.TrimSpace(line[i:])
	}
	word = strings.ToLower(word)
	switch {
	case !p.begun:
		return p.parseHeader(word, value)
	case strings.HasPrefix(word, "<<<<<<<"):
		return errors.New("a merge conflict; import both sides into one store, and export that")
	case word == exportMagic && p.ended: // exports joined with cat
		p.ended = false
		return p.parseHeader(word, value)
	case p.ended:
		return fmt.Errorf("text after the %q line", exportEnd)
	case !utf8.ValidString(line):
		return errors.New("the text is not UTF-8; save the file as UTF-8")
	case strings.ContainsAny(word[:1], "0123456789+-."):
		return p.parseSample(line)
	case strings.HasPrefix(value, `"`):
		var err error
		if value, err = strconv.Unquote(value); err != nil {
			return errors.New("the quotes or escapes are broken")
		}
	}
	return p.parseKeyword(word, value)
}

func (p *parser) parseHeader(word, value string) error {
	format, err := strconv.Atoi(value)
	switch {
	case word == "sqlite":
		return corrupt("it is cut short, or its header is damaged")
	case word != exportMagic || err != nil || format < 1:
		return foreign("it is of another kind, or its beginning is damaged")
	case format > exportFormat:
		return newer(format, exportFormat)
	}
	p.begun = true
	return nil
}

func (p *parser) parseKeyword(word, value string) error {
	switch {
	case word == exportEnd:
		p.ended = true
		return p.finishEntry()
	case word == "entry":
		if err := p.finishEntry(); err != nil {
			return err
		}
		p.entry, p.entryLine = &Entry{Kind: Kind(strings.ToLower(value))}, p.line
		p.fields = p.entry.textFields()
		return nil
	case word == "case" && p.entry != nil:
		p.entry.Series = append(p.entry.Series, Series{Key: Key{ID: value}})
		p.fields = p.entry.Series[len(p.entry.Series)-1].textFields()
		p.instance = ""
		return nil
	case word == "instance" && p.entry != nil && len(p.entry.Series) > 0:
		p.instance = value
		return nil
	}
	i := slices.IndexFunc(p.fields, func(f field) bool { return f.name == word })
	if i < 0 {
		return fmt.Errorf("%.40q is unknown, repeated or out of place", word)
	}
	set := p.fields[i].set
	p.fields = slices.Delete(p.fields, i, i+1)
	return set(value)
}

func (p *parser) parseSample(line string) error {
	if p.entry == nil || len(p.entry.Series) == 0 {
		return errors.New("a launch before any case")
	}
	var c columns
	words := strings.Fields(line)
	if len(words) != 1 && len(words) != len(c) {
		return fmt.Errorf("a launch has 1 or %d numbers, and this one has %d", len(c), len(words))
	}
	for i, word := range words {
		var err error
		if c[i], err = strconv.ParseFloat(word, 64); err != nil {
			return fmt.Errorf("%.40q is not a number", word)
		}
	}
	s := &p.entry.Series[len(p.entry.Series)-1]
	sample := c.sample()
	sample.Instance = p.instance
	if err := s.validateSample(sample); err != nil {
		return fmt.Errorf("%s: %w", s.ID, err)
	}
	s.Samples = append(s.Samples, sample)
	return nil
}

func (p *parser) finishEntry() error {
	e := p.entry
	if e == nil {
		return nil
	}
	p.entry, p.fields = nil, nil
	err := e.Validate()
	switch {
	case err != nil:
	case e.Time.IsZero() || len(strings.Fields(e.ID)) != 1:
		err = errors.New("the entry needs a time, and an id of one word")
	default:
		err = p.add(e)
	}
	if err != nil {
		p.line = p.entryLine
	}
	return err
}
