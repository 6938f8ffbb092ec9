package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

//go:embed commits.yaml
var commitList []byte

// project and commit are the entries of commits.yaml, which explains their fields.
type project struct {
	Project, Suite string
	Added          *regexp.Regexp
	Commits        []commit
}

type commit struct {
	Commit, Slowed, Source string
	Cause                  *regexp.Regexp
}

// regression is one row of the score.
type regression struct {
	project
	commit
}

func readRegressions() (all []regression, err error) {
	var projects []project
	decoder := yaml.NewDecoder(bytes.NewReader(commitList))
	decoder.KnownFields(true)
	if err := decoder.Decode(&projects); err != nil {
		return nil, fmt.Errorf("commits.yaml: %w", err)
	}
	for _, p := range projects {
		for _, c := range p.Commits {
			if c.Cause == nil {
				return nil, fmt.Errorf("commits.yaml: %s has no cause", c.Commit)
			}
			all = append(all, regression{p, c})
		}
	}
	return all, nil
}

func (r regression) is(name string) bool { return name == r.Project || name == r.Commit }

func (r regression) candidate() string { return filepath.Join(*builds, r.Project, r.Commit) }

func (r regression) base() string { return r.candidate() + "^" }

func (r regression) suiteFile() string {
	if r.Suite == "" {
		return r.candidate() + ".yaml"
	}
	return filepath.Join(testenv.Root(), "ci", "suites", r.Suite)
}
