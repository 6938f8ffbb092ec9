package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// ForAuthor rewrites the flags of a run so that they repeat it in the author's
// own clone. That lies elsewhere, and has neither CI's variables nor its CPUs.
// The author may still have to fetch the target, and a run against baselines needs
// the job's store and a machine of the same class.
func ForAuthor(ctx context.Context, dir string, src result.Source, args []string) []string {
	args = slices.Clone(args)
	if src.CI != "" {
		args = without(args, "--cpus")
	}
	repo, err := Open(ctx, dir)
	if err != nil {
		return args
	}
	// The author is sure to have the fork. Only a suite that the target has
	// changed since calls for its tip, which leads to the same base.
	if base := words.ShortID(cmp.Or(src.ForkPoint, src.MergeBase)); base != "" {
		if at := slices.Index(args, "--suite"); at >= 0 && slices.Contains(args, "--suite-from-target") {
			if suite, _ := repo.fromTop(dir, args[at+1]); repo.differs(ctx, base, src.TargetCommit, suite) {
				base = src.TargetCommit
			}
		}
		args = append(without(args, "--base-ref"), "--base-ref", base)
	}
	for i, arg := range args {
		if tracked, inside := repo.fromTop(dir, arg); inside && filepath.IsAbs(arg) && exists(arg) && (i == 0 || args[i-1] != "--build") {
			args[i], _ = filepath.Rel(filepath.Join(".", repo.Subdir), tracked)
		}
	}
	return args
}

// without removes a flag and its value.
func without(args []string, flag string) []string {
	if at := slices.Index(args, flag); at >= 0 {
		return slices.Delete(args, at, at+2)
	}
	return args
}
