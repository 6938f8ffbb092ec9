package fabric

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

const (
	journalName = "fabric-journal.jsonl"
	lastLine    = `{"finished":true}` + "\n"
)

// journal keeps the rounds of a run as they finish, so that an interrupted run
// can resume. It is a file of JSON lines: a header that names the run, a line for
// each round, and a last line once all have been run.
type journal struct {
	journalHeader
	file *os.File
	// These are what the runs before this one left.
	rounds map[roundID][]flow.Reading
	rises  map[string][]portRise // by test
}

type journalHeader struct {
	Run     string    `json:"run"`     // a digest of all that the readings depend on
	Started time.Time `json:"started"` // when the first of the runs that wrote it began
}

type journalEntry struct {
	roundID
	Readings []flow.Reading `json:"readings,omitempty"`
	Rises    []portRise     `json:"rises,omitempty"` // in place of readings, after a test
}

// roundID names one round of one test.
type roundID struct {
	Test   string `json:"test"`
	Number int    `json:"round"`
}

// portRise is an error counter of one host's adapter that went up during a test.
type portRise struct {
	Host    int `json:"host"`
	Adapter int `json:"adapter"`
	topo.Rise
}

// openJournal starts a journal, or with resume continues an unfinished one. That may
// be hours of work, so without resume it is moved, and setAside says where to. A
// finished one is never continued, since its figures say nothing of the fabric today.
func openJournal(path, run string, resume bool) (j *journal, setAside string, err error) {
	unfinished, err := isUnfinishedJournal(path)
	if err != nil {
		return nil, "", err
	}
	if unfinished && resume {
		j, err = resumeJournal(path, run)
		return j, "", err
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
	j = &journal{journalHeader: journalHeader{Run: run, Started: time.Now()}, file: file}
	if err := json.NewEncoder(file).Encode(j.journalHeader); err != nil {
		file.Close()
		return nil, "", err
	}
	return j, setAside, nil
}

// isUnfinishedJournal gives an error if path holds anything but a journal, since
// that is the user's.
func isUnfinishedJournal(path string) (bool, error) {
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
	var head journalHeader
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

func resumeJournal(path, run string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, rounds: make(map[roundID][]flow.Reading), rises: make(map[string][]portRise)}
	if err := j.load(run); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s:%w; leave out --resume to start afresh", path, err)
	}
	return j, nil
}

// load reads the whole lines, and cuts off one that was being written when the
// run was killed.
func (j *journal) load(run string) error {
	lines := bufio.NewReader(j.file)
	line, err := lines.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &j.journalHeader) != nil || j.Run != run {
		return errors.New("1: it is of a run with other hosts, rounds, tests, adapters or versions")
	}
	for number, whole := 2, int64(len(line)); ; number, whole = number+1, whole+int64(len(line)) {
		if line, err = lines.ReadBytes('\n'); errors.Is(err, io.EOF) {
			if err = j.file.Truncate(whole); err == nil {
				return nil
			}
		}
		var e journalEntry
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return fmt.Errorf("%d: %w", number, err)
		}
		if e.Rises != nil {
			j.rises[e.Test] = append(j.rises[e.Test], e.Rises...)
		} else {
			j.rounds[e.roundID] = e.Readings
		}
	}
}

// take hands over what earlier runs measured in a round.
func (j *journal) take(round roundID) []flow.Reading {
	defer delete(j.rounds, round)
	return j.rounds[round]
}

// add writes a line. A round's takes the place of any earlier line for it.
func (j *journal) add(e journalEntry) error { return json.NewEncoder(j.file).Encode(e) }

// close closes the file, and marks it if the run has finished.
func (j *journal) close(finished bool) (err error) {
	if finished {
		_, err = j.file.WriteString(lastLine)
	}
	return errors.Join(err, j.file.Close())
}
