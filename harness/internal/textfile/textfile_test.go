package textfile

import (
	"strings"
	"testing"
)

func TestSavedFormsReadAlike(t *testing.T) {
	for name, raw := range map[string]string{
		"plain": "a\nb\n", "crlf": "a\r\nb\r\n", "cr": "a\rb\r", "bom": "\xef\xbb\xbfa\nb\n",
		"utf-16": "\xff\xfea\x00\r\x00\n\x00b\x00\n\x00",
	} {
		if got, err := ReadAll(name, strings.NewReader(raw), 100); err != nil || string(got) != "a\nb\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := Read("/dev/zero", 1024); err == nil || !strings.Contains(err.Error(), "limit of 1 KiB") {
		t.Errorf("got %v", err)
	}
}
