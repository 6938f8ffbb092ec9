package group

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestValuesSurviveAndNothingIsReadAhead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "values")
		stream, ends := banner(), []int{}
		for _, v := range sent {
			stream, _ = appendValue(stream, v)
			ends = append(ends, len(stream))
		}
		r := bytes.NewReader(stream)
		if err := readBanner(r); err != nil {
			t.Fatal(err)
		}
		for i, want := range sent {
			var got []byte
			if err := readValue(r, &got, maxFrame); err != nil || !bytes.Equal(got, want) || r.Len() != len(stream)-ends[i] {
				t.Fatalf("value %d: %q, %v, with %d bytes left", i, got, err, r.Len())
			}
		}
	})
}

func TestBadFrames(t *testing.T) {
	for stream, want := range map[string]string{
		"v\xff\xff\xff\xff":          "malformed message",
		"x\x00\x00\x00\x00":          "malformed message",
		"v\x00\x00\x00\x02{]":        "malformed message",
		"v\x00\x00\x00\x09":          io.ErrUnexpectedEOF.Error(),
		"f\x00\x00\x00\x06a\x1b[2Jb": "a [2Jb",
	} {
		if err := readValue(strings.NewReader(stream), new(hello), maxFrame); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", stream, err)
		}
	}
}

// FuzzDecoder reads a stream as a listener does. Whatever it holds, the result
// is a value or a printable error, from a bounded number of bytes.
func FuzzDecoder(f *testing.F) {
	good, _ := appendValue(banner(), hello{Token: "t", Kernel: "k", Host: "h", Key: []byte{1, 2}})
	f.Add(good)
	f.Add(appendFrame(banner(), failureFrame, []byte("no\x00\n")))
	f.Add([]byte("wiregauge-engine 0.9.0 (protocol 0)\n"))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := bytes.NewReader(stream)
		err := readBanner(r)
		if err == nil && !bytes.HasPrefix(stream, banner()) {
			t.Error("a wrong banner was taken")
		}
		if err == nil {
			err = readValue(r, new(hello), maxHello)
		}
		if read := len(stream) - r.Len(); read > maxBanner+frameHeader+maxHello {
			t.Errorf("%d bytes were read", read)
		}
		if err != nil && (strings.ContainsFunc(err.Error(), unicode.IsControl) || err.Error() == "" && !errors.As(err, new(Failure))) {
			t.Errorf("error %q", err)
		}
	})
}
