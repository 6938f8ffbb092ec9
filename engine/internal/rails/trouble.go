package rails

import (
	"errors"
	"fmt"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// trouble is an error that keeps its kind when it travels between ranks.
type trouble struct {
	Text            string
	Absent, Refused bool
}

func (t *trouble) Error() string { return t.Text }

func (t *trouble) Unwrap() error {
	switch {
	case t.Refused:
		return native.ErrUnsupported
	case t.Absent:
		return native.ErrUnavailable
	}
	return nil
}

// absentf says what this host lacks, which skips a test.
func absentf(format string, args ...any) error {
	return &trouble{Text: fmt.Sprintf(format, args...), Absent: true}
}

// refusef says what no host could do.
func refusef(format string, args ...any) error {
	return &trouble{Text: fmt.Sprintf(format, args...), Refused: true}
}

func troubleOf(err error) *trouble {
	if err == nil {
		return nil
	}
	return &trouble{err.Error(), errors.Is(err, native.ErrUnavailable), errors.Is(err, native.ErrUnsupported)}
}
