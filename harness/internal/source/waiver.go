package source

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	waiverKey  = "Wiregauge-Waive"
	waiverForm = waiverKey + ": CASE[, CASE...] -- REASON"
)

// waiverLine matches a waiver with its indented continuation lines, and the
// near misses that deserve a warning. Git sees trailers only in a message's
// last paragraph, but one that a blank line parts from Signed-off-by is meant
// just the same.
var waiverLine = regexp.MustCompile(`(?im)^wiregauge[-_]waive.*(\n[ \t]+\S.*)*|^wiregauge waive\w*:.*`)

// waivers gives the waivers in a change's own commits, and a warning for each
// one that does not count. A commit that the target contains is no longer the
// change's own, so a waiver ends with its merge.
func (r *Repo) waivers(ctx context.Context, head string, src result.Source, to target) (waivers []result.Waiver, warnings []string) {
	commits, err := r.Log(ctx, head, to.tips...)
	if err != nil {
		return nil, []string{"waivers were not read: " + err.Error()}
	}
	// Where history is cut off, merged commits look like the change's own.
	cutOff := src.MergeBase == "" || r.Shallow && slices.ContainsFunc(commits, func(c Commit) bool { return len(c.Parents) == 0 })
	// Against a tag or a commit, the range may hold merged pull requests.
	var mainline string
	if to.branch == "" {
		mainline = r.mainline(ctx)
	}
	for _, c := range commits {
		for _, line := range waiverLine.FindAllString(strings.ReplaceAll(c.message, "\r\n", "\n"), -1) {
			waiver, err := parseWaiver(line)
			switch {
			case cutOff && (src.PullRequest == "" || c.ID != src.Commit):
				err = errors.New("this clone cannot tell whether it has been merged; fetch the target branch with full history")
			case mainline != "" && r.isAncestor(ctx, c.ID, mainline):
				err = errors.New("it is on the main branch, and a waiver ends with its merge")
			}
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("the waiver in commit %s is ignored: %v", words.ShortID(c.ID), err))
				continue
			}
			waiver.Author, waiver.Commit = c.Author, c.ID
			waivers = append(waivers, waiver)
		}
	}
	return waivers, warnings
}

func parseWaiver(trailer string) (result.Waiver, error) {
	trailer = strings.Join(strings.Fields(trailer), " ")
	key, value, _ := strings.Cut(trailer, ":")
	cases, reason, _ := strings.Cut(" "+value+" ", " -- ")
	waiver := result.Waiver{Reason: strings.TrimSpace(reason)}
	for pattern := range strings.SplitSeq(cases, ",") {
		if pattern = strings.Trim(pattern, " `'\""); pattern != "" {
			waiver.Cases = append(waiver.Cases, pattern)
		}
	}
	var fault string
	switch {
	case !strings.EqualFold(strings.TrimSpace(key), waiverKey):
		fault = "does not start with " + waiverKey + " and a colon"
	case len(waiver.Cases) == 0:
		fault = "names no case"
	case waiver.Reason == "":
		fault = "gives no reason"
	default:
		return waiver, nil
	}
	return result.Waiver{}, fmt.Errorf("%q %s; write '%s'", trailer, fault, waiverForm)
}
