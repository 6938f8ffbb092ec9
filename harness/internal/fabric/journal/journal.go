// Package journal keeps the rounds of a fabric run as they finish, so that an
// interrupted run can resume. It is a file of JSON lines: a header that names
// the run, a line for each round, and a last line once all have been run.
package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

// Round names one round of one test.
type Round struct {
	Test   string `json:"test"`
	Number int    `json:"round"`
}

type header struct {
	Run     string    `json:"run"` // a digest of all that the readings depend on
	Started time.Time `json:"started"`
}

type entry struct {
	Round
	Readings []flow.Reading `json:"readings,omitempty"`
	Rises    []Rise         `json:"rises,omitempty"` // in place of readings, after a test
}

// Rise is an error counter of one host's adapter that went up during a test.
type Rise struct {
	Host    int `json:"host"`
	Adapter int `json:"adapter"`
	topo.Rise
}

const lastLine = `{"finished":true}` + "\n"

// Journal is the open file.
type Journal struct {
	// Started is when the first of the runs that wrote it began.
	Started time.Time
	file    *os.File
	earlier map[Round][]flow.Reading
	rises   map[string][]Rise // by test
}

// Create starts a journal. An unfinished one in its place may be hours of
// work, so it is moved, and setAside says where to.
func Create(path, run string) (j *Journal, setAside string, err error) {
	unfinished, err := inspect(path)
	if err != nil {
		return nil, "", err
	}
	if unfinished {
		setAside = freeName(path + ".old")
		if err := os.Rename(path, setAside); err != nil {
			return nil, "", err
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, "", err
	}
	j = &Journal{Started: time.Now(), file: file}
	if err := json.NewEncoder(file).Encode(header{Run: run, Started: j.Started}); err != nil {
		file.Close()
		return nil, "", err
	}
	return j, setAside, nil
}

// inspect reports whether path holds an unfinished journal. It is an error if
// it holds anything but a journal, since that is the user's.
func inspect(path string) (unfinished bool, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	foreign := fmt.Errorf("%s is not the journal of a fabric run; move it, or choose another --out", path)
	if !info.Mode().IsRegular() {
		return false, foreign
	}
	if info.Size() == 0 { // the run was killed before its first line
		return false, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var head header
	if line, err := bufio.NewReader(file).ReadSlice('\n'); err != nil || json.Unmarshal(line, &head) != nil || head.Run == "" || head.Started.IsZero() {
		return false, foreign
	}
	tail := make([]byte, len(lastLine))
	_, err = file.ReadAt(tail, info.Size()-int64(len(tail)))
	return string(tail) != lastLine, err
}

// freeName numbers a name that is taken.
func freeName(path string) string {
	name := path
	for number := 2; ; number++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s.%d", path, number)
	}
}

// Resume continues a journal, or starts one where there is none. A finished
// one is never continued, since its figures say nothing of the fabric today.
func Resume(path, run string) (*Journal, error) {
	if unfinished, err := inspect(path); err != nil {
		return nil, err
	} else if !unfinished {
		j, _, err := Create(path, run)
		return j, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file, earlier: make(map[Round][]flow.Reading), rises: make(map[string][]Rise)}
	if err := j.load(run); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s:%w; leave out --resume to start afresh", path, err)
	}
	return j, nil
}

// load reads the whole lines, and cuts off one that was being written when the
// run was killed.
func (j *Journal) load(run string) error {
	lines := bufio.NewReader(j.file)
	line, err := lines.ReadBytes('\n')
	var head header
	if err != nil || json.Unmarshal(line, &head) != nil || head.Run == "" {
		return errors.New("1: not a journal of a fabric run")
	}
	if head.Run != run {
		return errors.New("1: it is of a run with other hosts, rounds, tests, adapters or versions")
	}
	j.Started = head.Started
	for number, whole := 2, int64(len(line)); ; number, whole = number+1, whole+int64(len(line)) {
		if line, err = lines.ReadBytes('\n'); errors.Is(err, io.EOF) {
			if err = j.file.Truncate(whole); err == nil {
				return nil
			}
		}
		var e entry
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return fmt.Errorf("%d: %w", number, err)
		}
		if e.Rises != nil {
			j.rises[e.Test] = append(j.rises[e.Test], e.Rises...)
		} else {
			j.earlier[e.Round] = e.Readings
		}
	}
}

// Rounds counts the rounds that earlier runs left.
func (j *Journal) Rounds() int { return len(j.earlier) }

// Take hands over what earlier runs measured in a round.
func (j *Journal) Take(round Round) []flow.Reading {
	defer delete(j.earlier, round)
	return j.earlier[round]
}

// Add writes a round, in place of any earlier line for it.
func (j *Journal) Add(round Round, readings []flow.Reading) error {
	return json.NewEncoder(j.file).Encode(entry{Round: round, Readings: readings})
}

// Rises gives the counters that rose during a test in earlier runs.
func (j *Journal) Rises(test string) []Rise { return j.rises[test] }

// AddRises writes those that rose in this run, if any did.
func (j *Journal) AddRises(test string, rises []Rise) error {
	if len(rises) == 0 {
		return nil
	}
	return json.NewEncoder(j.file).Encode(entry{Round: Round{Test: test}, Rises: rises})
}

// Close closes the file, and marks it if the run has finished.
func (j *Journal) Close(finished bool) (err error) {
	if finished {
		_, err = j.file.WriteString(lastLine)
	}
	return errors.Join(err, j.file.Close())
}
