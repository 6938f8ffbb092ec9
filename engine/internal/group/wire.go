package group

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/wiregauge/wiregauge/engine/record"
)

// protocol changes with any change to what the two ends say or do.
const protocol = 3

// Each end opens with a banner: one line of text, so that a person who connects
// by mistake can read it, and so that every version can read every other's.
const (
	bannerName = "wiregauge-engine "
	maxBanner  = 128
)

var ownVersion = fmt.Sprintf("%s (protocol %d)", record.Release, protocol)

var errStranger = errors.New("it is not a wiregauge-engine")

func banner() []byte { return []byte(bannerName + ownVersion + "\n") }

// readBanner checks that the peer is this program, in this version. It reads no
// further than the line's end, and gives up at the first byte that is wrong.
func readBanner(r io.Reader) error {
	var line []byte
	for b := make([]byte, 1); len(line) < maxBanner; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil {
			return err
		}
		switch n := len(line); {
		case n < len(bannerName) && b[0] != bannerName[n]:
			return errStranger
		case b[0] != '\n':
		case string(line[len(bannerName):]) == ownVersion:
			return nil
		default:
			return fmt.Errorf("it is version %s and this end is %s; run the same version at both ends",
				Printable(string(line[len(bannerName):])), ownVersion)
		}
	}
	return errStranger
}

// After the banner come frames: a kind, a 32-bit length, and that many bytes.
const (
	valueFrame   = 'v' // a JSON value
	failureFrame = 'f' // why the sender gives up, as text
	frameHeader  = 5
	maxFrame     = 4 << 20
)

func appendFrame(to []byte, kind byte, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(to, kind), uint32(len(body))), body...)
}

func appendValue(to []byte, v any) ([]byte, error) {
	body, err := json.Marshal(v)
	if len(body) > maxFrame {
		err = fmt.Errorf("a message of %d bytes is past the limit of %d", len(body), maxFrame)
	}
	return appendFrame(to, valueFrame, body), err
}

// Failure is the reason that the peer gave for giving up.
type Failure string

func (f Failure) Error() string { return string(f) }

// readValue reads one frame of at most limit bytes into v. It never reads
// ahead: the timed loops take a readable connection to mean a new message.
func readValue(r io.Reader, v any, limit uint32) error {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	kind, size := header[0], binary.BigEndian.Uint32(header[1:])
	if kind != valueFrame && kind != failureFrame || size > limit {
		return fmt.Errorf("malformed message: kind %#02x, %d bytes", kind, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if kind == failureFrame {
		return Failure(Printable(string(body)))
	}
	if err := json.Unmarshal(body, v); err != nil {
		return fmt.Errorf("malformed message: %s", Printable(err.Error()))
	}
	return nil
}

// Printable makes a peer's text safe to show: one line, of bounded length, with
// no control character.
func Printable(text string) string {
	const longest = 2000
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text[:min(len(text), longest)])
}
