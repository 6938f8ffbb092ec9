package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// ForAuthor rewrites the flags of a run so that they repeat it in the author's
// own clone. That lies elsewhere, and has none of CI's variables.
func ForAuthor(ctx context.Context, dir string, src result.Source, args []string) []string {
	args = slices.Clone(args)
	if base := cmp.Or(src.ForkPoint, src.MergeBase); base != "" {
		if at := slices.Index(args, "--base-ref"); at >= 0 {
			args = slices.Delete(args, at, at+2)
		}
		args = append(args, "--base-ref", base)
	}
	repo, err := Open(ctx, dir)
	if err != nil {
		return args
	}
	for i, arg := range args {
		if tracked, inside := repo.fromTop(dir, arg); inside && filepath.IsAbs(arg) && exists(arg) && (i == 0 || args[i-1] != "--build") {
			args[i], _ = filepath.Rel(filepath.Join(".", repo.Subdir), tracked)
		}
	}
	return args
}
