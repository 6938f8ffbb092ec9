package ci

import "embed"

// Files holds the CI files and the suites that `wiregauge init` starts a project from.
//
//go:embed Jenkinsfile.paired examples/*.yml suites/*.yaml
var Files embed.FS
