// Package mounts tells from the mount table whether the writers in a folder can
// take turns. Trying a lock cannot tell: one that stops at this host succeeds.
package mounts

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mount is one line of /proc/self/mountinfo.
type mount struct {
	device   string // major:minor
	point    string
	kind     string
	source   string
	options  []string // the file system's own
	readOnly bool
}

func parse(table string) (mounts []mount) {
	for line := range strings.Lines(table) {
		before, after, _ := strings.Cut(strings.TrimSpace(line), " - ")
		general, own := strings.Split(before, " "), strings.Split(after, " ")
		if len(general) < 6 || len(own) < 3 {
			continue
		}
		mounts = append(mounts, mount{
			device: general[2], point: unescape(general[4]), readOnly: strings.HasPrefix(general[5], "ro"),
			kind: own[0], source: unescape(own[1]), options: strings.Split(own[2], ","),
		})
	}
	return mounts
}

var escaped = regexp.MustCompile(`\\[0-3][0-7][0-7]`)

func unescape(field string) string {
	return escaped.ReplaceAllStringFunc(field, func(code string) string {
		b, _ := strconv.ParseUint(code[1:], 8, 8)
		return string([]byte{byte(b)})
	})
}

func (m mount) has(option string) bool { return slices.Contains(m.options, option) }

func (m mount) value(option string) string {
	for _, text := range m.options {
		if value, ok := strings.CutPrefix(text, option+"="); ok {
			return value
		}
	}
	return ""
}

// deviceOf gives "" for a path that cannot be reached.
func deviceOf(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))
}
