package secret

import (
	"bytes"
	"io"
	"reflect"
)

// Writer masks what is written to it. A secret that is split between two writes
// gets through, so a stream of bytes needs Lines.
type Writer struct{ To io.Writer }

func (w Writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.To, Mask(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Bare gives what lies behind a Writer, for data that must arrive byte for byte.
func Bare(w io.Writer) io.Writer {
	if masking, ok := w.(Writer); ok {
		return masking.To
	}
	return w
}

// longestLine bounds what Lines holds back.
const longestLine = 1 << 20

// Lines masks a program's output, one whole line at a time.
type Lines struct {
	To   io.Writer
	held []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if len(l.held) > longestLine {
		end = len(p)
	}
	var err error
	l.held = append(l.held, p[:end]...)
	if end > 0 {
		err = l.Flush()
	}
	l.held = append(l.held, p[end:]...)
	return len(p), err
}

// Flush writes a last line that has no end.
func (l *Lines) Flush() error {
	_, err := Writer{l.To}.Write(l.held)
	l.held = l.held[:0]
	return err
}

// MaskAll gives a copy of a value with all its text masked, so that a field which
// is added later cannot be forgotten.
func MaskAll[T any](v T) T {
	maskInPlace(reflect.ValueOf(&v).Elem())
	return v
}

// maskInPlace copies whatever v shares with the original before it changes that.
func maskInPlace(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case v.Type() == reflect.TypeFor[string](): // a named type, such as a verdict, is ours
		v.SetString(Mask(v.String()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			maskInPlace(v.Field(i))
		}
	case kind == reflect.Pointer:
		v.Set(maskedCopy(v.Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			maskInPlace(v.Index(i))
		}
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, entry := range v.Seq2() {
			copied.SetMapIndex(key, maskedCopy(entry))
		}
		v.Set(copied)
	}
}

func maskedCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	maskInPlace(copied)
	return copied
}
