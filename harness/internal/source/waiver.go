package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	waiverKey  = "Wiregauge-Waive"
	waiverForm = waiverKey + ": CASE[, CASE...] [up to N%] -- REASON"
)

// waiverLine matches a waiver with its indented continuation lines, and the
// near misses that deserve a warning. Git sees trailers only in a message's
// last paragraph, but one that a blank line parts from Signed-off-by is meant
// just the same.
var waiverLine = lazy.Compile(`(?im)^wiregauge[-_]waive.*(\n[ \t]+\S.*)*|^wiregauge waive\w*:.*`)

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
		for _, line := range c.waiverLines() {
			parsed, err := c.parseWaiver(line)
			switch {
			case cutOff && (src.PullRequest == "" || c.ID != src.Commit):
				err = errors.New("this clone cannot tell whether it has been merged; fetch the target branch with full history")
			case mainline != "" && r.isAncestor(ctx, c.ID, mainline):
				err = errors.New("it is on the main branch, and a waiver ends with its merge")
			case err == nil && parsed[0].Reason == result.ReasonToFillIn:
				err = fmt.Errorf("it gives no reason; write yours in place of %s", result.ReasonToFillIn)
			}
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("the waiver in commit %s is ignored: %v", words.ShortID(c.ID), err))
				continue
			}
			waivers = append(waivers, parsed...)
		}
	}
	return waivers, warnings
}

const quoted = `"[^"]*"|` + "`[^`]*`"

var (
	// waiverParts splits the cases from the reason. A case in quotes may hold any text.
	waiverParts = lazy.Compile(`^((?:` + quoted + `|.)*?) -- (.+)$`)
	listEntry   = lazy.Compile(`(?:` + quoted + `|[^,])+`)
	entryParts  = lazy.Compile(`(?i)^((?:` + quoted + `|.)*?)(?: up ?to\b(.*))?$`)
	percentage  = lazy.Compile(`^ *\+?(\d+(?:\.\d+)?) ?% *$`)
)

// parseWaiver gives a waiver for each size in a trailer. A size holds for the cases
// between it and the size before.
func parseWaiver(trailer string) (waivers []result.Waiver, err error) {
	trailer = strings.Join(strings.Fields(trailer), " ")
	refuse := func(fault string) error { return fmt.Errorf("%q %s; write '%s'", trailer, fault, waiverForm) }
	key, value, _ := strings.Cut(trailer, ":")
	if !strings.EqualFold(strings.TrimSpace(key), waiverKey) {
		return nil, refuse("does not start with " + waiverKey + " and a colon")
	}
	parts := waiverParts().FindStringSubmatch(" " + value)
	if parts == nil {
		return nil, refuse("gives no reason")
	}
	var cases []string
	for _, entry := range listEntry().FindAllString(parts[1], -1) {
		named := entryParts().FindStringSubmatch(" " + entry)
		if pattern := strings.Trim(named[1], " `'\""); pattern != "" {
			cases = append(cases, pattern)
		}
		if named[0] == named[1] {
			continue
		}
		var percent float64
		if size := percentage().FindStringSubmatch(named[2]); size != nil {
			percent, _ = strconv.ParseFloat(size[1], 64)
		}
		if !record.Usable(percent) {
			return nil, refuse("has a size that is not a percentage above 0")
		}
		waivers, cases = append(waivers, result.Waiver{Cases: cases, UpTo: percent / 100, Reason: parts[2]}), nil
	}
	if cases != nil || waivers == nil {
		waivers = append(waivers, result.Waiver{Cases: cases, Reason: parts[2]})
	}
	if slices.ContainsFunc(waivers, func(w result.Waiver) bool { return w.Cases == nil }) {
		return nil, refuse("names no case")
	}
	return waivers, nil
}

// MergedWaivers gives a function that finds the waivers which a branch has merged after
// some of its commits. For a change, that branch is its target, up to the merge base.
func MergedWaivers(ctx context.Context, dir string, src result.Source) func(after []string) []result.Waiver {
	tip := src.Commit
	if src.Merging() {
		tip = src.MergeBase
	}
	open := sync.OnceValues(func() (*Repo, error) { return Open(ctx, dir) })
	found := make(map[string][]result.Waiver)
	return func(after []string) []result.Waiver {
		key := strings.Join(after, " ")
		if _, known := found[key]; !known && tip != "" {
			found[key] = nil
			if repo, err := open(); err == nil {
				found[key] = repo.waiversAfter(ctx, tip, after)
			}
		}
		return found[key]
	}
}

func (r *Repo) waiversAfter(ctx context.Context, tip string, after []string) (waivers []result.Waiver) {
	known := slices.DeleteFunc(slices.Clone(after), func(id string) bool { return !r.isAncestor(ctx, id, tip) })
	commits, _ := r.Log(ctx, tip, known...)
	if len(known) < min(max(len(after), 1), 2) && !r.Shallow && len(commits) > 0 && len(commits[0].Parents) > 0 {
		// Hardly any is left, as after a rewrite, so only what the tip itself merged is surely new.
		commits, _ = r.Log(ctx, tip, append(known, commits[0].Parents[0])...)
	}
	for _, c := range commits {
		for _, line := range c.waiverLines() {
			parsed, _ := c.parseWaiver(line) // its pull request was told of any fault
			waivers = append(waivers, parsed...)
		}
	}
	return waivers
}

func (c Commit) waiverLines() []string {
	message := strings.ReplaceAll(c.message, "\r\n", "\n")
	if _, squashed, ok := strings.Cut(message, "Squashed commit of the following:"); ok {
		// Git indents the messages that it joins.
		message = strings.TrimSuffix(message, squashed) + strings.ReplaceAll(squashed, "\n    ", "\n")
	}
	return waiverLine().FindAllString(message, -1)
}

// parseWaiver signs the waivers of one of the commit's trailers.
func (c Commit) parseWaiver(trailer string) ([]result.Waiver, error) {
	waivers, err := parseWaiver(trailer)
	for i := range waivers {
		waivers[i].Author, waivers[i].Commit = c.Author, c.ID
	}
	return waivers, err
}
