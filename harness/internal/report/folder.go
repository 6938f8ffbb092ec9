package report

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

const (
	// DefaultFolder is wiregauge's own, so a report there is replaced whoever wrote it.
	DefaultFolder = "wiregauge-out"
	// ProfileFolder is the folder, among the reports, that holds the profiles.
	ProfileFolder = "profiles"
	// listName is the file that lists what wiregauge wrote in a folder, in the format
	// of sha256sum. scripts/test_jenkins.sh reads it, and adds to it.
	listName = ".wiregauge-files"
	// ignoreName is the file by which the DefaultFolder keeps itself out of git.
	ignoreName = ".gitignore"
	// buildLogStart is how a build's log begins. It is written bit by bit, so the list
	// cannot hold its checksum.
	buildLogStart = "== building "
)

var (
	buildLogNames = []string{"build.log", "wiregauge-build.log"}
	profileFile   = lazy.Compile(`^` + ProfileFolder + `/\d+-[\w.-]*\.(base|candidate)\.pb\.gz$`)
	// unfinished matches the temporary file that a killed run leaves behind.
	unfinished = lazy.Compile(`^\.(.*\D)\d{15,}$`)
)

// folder is an output folder, which may also hold the user's own files.
type folder struct {
	dir  string
	list []string // the lines of its listName
}

func openFolder(dir string) folder {
	text, _ := os.ReadFile(filepath.Join(dir, listName))
	return folder{dir, slices.Collect(strings.Lines(string(text)))}
}

func listLine(name string, content []byte) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name)
}

func isReport(name string) bool {
	return heatMapFile.MatchString(name) || profileFile().MatchString(name) ||
		slices.ContainsFunc(slices.Concat(files, operatorFiles), func(f file) bool { return f.name == name })
}

// start gives at most the first bytes of a plain file, and nothing of any other.
func (f folder) start(name string, most int64) []byte {
	path := filepath.Join(f.dir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, most))
	return content
}

// wrote reports whether a file is wiregauge's own, as it left it.
func (f folder) wrote(name string) bool {
	always := slices.ContainsFunc(files, func(file file) bool { return file.name == name && file.format == "" })
	switch match := unfinished().FindStringSubmatch(name); {
	case match != nil:
		return isReport(match[1]) || match[1] == listName || match[1] == ignoreName
	case slices.Contains(buildLogNames, name):
		return string(f.start(name, int64(len(buildLogStart)))) == buildLogStart
	case !isReport(name):
		return false
	case filepath.Base(f.dir) == DefaultFolder && (always || f.list == nil && f.looksOurs(junitName)):
		return true
	case f.list == nil: // it may have been lost, as hidden files are from an artifact
		return f.looksOurs(name)
	}
	return slices.Contains(f.list, listLine(name, f.start(name, maxResultsBytes)))
}

// openings holds how the reports begin that nobody else's file would begin like.
var openings = map[string]lazy.Regexp{
	junitName:     lazy.Compile(`^<\?xml .*\n<testsuites name="wiregauge"`),
	ResultsName:   lazy.Compile(`^\{\s+"schema": \d+,\s+"version": ".*",\s+"started": `),
	"summary.md":  lazy.Compile(`^(## wiregauge: |\*\*wiregauge measured nothing)`),
	"status.txt":  lazy.Compile(`^([\w ,]+: \d+ (pass|improved|regression|corrupt|inconclusive|no-baseline|without a baseline|advisory|skipped|error)|Nothing was measured)`),
	"report.html": lazy.Compile(`<title>[^<]*wiregauge[^<]*</title>\s+<link rel="stylesheet" href="report.css">`),
	"report.css":  lazy.Compile(`^/\* The style sheet of wiregauge's report`),
}

func (f folder) looksOurs(name string) bool {
	return openings[name] != nil && openings[name]().Match(f.start(name, 1024))
}

func (f folder) holds(name string) bool {
	_, err := os.Lstat(filepath.Join(f.dir, name))
	return err == nil
}

func (f folder) inTheWay(name string) error {
	return fmt.Errorf("%s is not a report that wiregauge wrote, so it is not replaced; move it, or name another folder with --out", filepath.Join(f.dir, name))
}

// Clear removes an earlier run's reports from dir, since CI would read a stale one
// as new. It leaves the files that wiregauge did not write, and the run's inputs.
func Clear(dir string, inputs ...string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("%s is not a folder; name another with --out", dir)
	case err != nil:
		return fmt.Errorf("removing the old reports: %w", err)
	}
	f, names := openFolder(dir), mapped(entries, fs.DirEntry.Name)
	profiles, _ := os.ReadDir(filepath.Join(dir, ProfileFolder))
	for _, profile := range profiles {
		names = append(names, filepath.Join(ProfileFolder, profile.Name()))
	}
	var errs []error
	stale, kept := slices.DeleteFunc(names, func(name string) bool { return !f.wrote(name) }), false
	for _, name := range stale {
		if path := filepath.Join(dir, name); isAmong(path, inputs) {
			kept = true
		} else if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("removing an old report: %w", err))
		}
	}
	if slices.ContainsFunc(stale, profileFile().MatchString) {
		_ = os.Remove(filepath.Join(dir, ProfileFolder)) // it stays if it holds anything else
	}
	if !kept && errs == nil {
		_ = os.Remove(filepath.Join(dir, listName))
	}
	return errors.Join(errs...)
}

func isAmong(path string, others []string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}

// CheckRoom refuses a cleared folder in which some file has a report's place, so
// that this is found before the measuring and not after it.
func CheckRoom(dir string, extra []string, fabric bool) error {
	if err := checkFormats(extra); err != nil {
		return err
	}
	needed := chosenFiles(extra)
	if fabric {
		needed = append(needed, operatorFiles...)
	}
	f := folder{dir: dir}
	for _, file := range needed {
		if f.holds(file.name) {
			return fmt.Errorf("%s is an input, or was not written by wiregauge, and a report would replace it; move it, or name another folder with --out",
				filepath.Join(dir, file.name))
		}
	}
	return nil
}

// BuildLog gives a free path in a cleared folder for what a build prints, or "".
func BuildLog(dir string) string {
	for _, name := range buildLogNames {
		if !(folder{dir: dir}).holds(name) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// WriteFile puts a file among the reports in dir. It appears whole or not at all,
// and never in place of one of the user's.
func WriteFile(dir, name string, content []byte) error {
	f, path := openFolder(dir), filepath.Join(dir, name)
	if f.holds(name) && !f.wrote(name) {
		return f.inTheWay(name)
	}
	// The list comes first, and keeps the checksum of the file's last content.
	list := strings.Join(append(f.list, listLine(name, content)), "")
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = renameio.WriteFile(filepath.Join(dir, listName), []byte(list), 0o666, renameio.WithTempDir(dir))
	}
	if err == nil && filepath.Base(dir) == DefaultFolder && !f.holds(ignoreName) {
		err = renameio.WriteFile(filepath.Join(dir, ignoreName), []byte("*\n"), 0o666, renameio.WithTempDir(dir))
	}
	if err == nil {
		err = renameio.WriteFile(path, content, 0o666, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
