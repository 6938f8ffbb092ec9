package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// system is a CI system, and how a project gets a job on it.
type system struct {
	name, title string
	signs       []string // files of a project that uses it
	hosts       []string // parts of the address of a server that offers it
	example     string   // in ci.Files
	file        string
	// beside is used where file holds the project's other jobs, and connect says
	// what then makes it run.
	beside, connect string
	runner          string
	escape          []string // pairs of texts that keep a command's characters plain in the file
}

// systems come in order of preference. A project with a Jenkinsfile often has
// a few small workflows on GitHub too.
var systems = []system{
	{
		name: "jenkins", title: "Jenkins", signs: []string{"Jenkinsfile"}, example: "Jenkinsfile.paired", file: "Jenkinsfile",
		beside: "Jenkinsfile.performance", connect: "Make a second multibranch pipeline, with Jenkinsfile.performance as its script path.",
		runner: "an agent labelled wiregauge-pr", escape: []string{`\`, `\\`, `''`, `'\'`},
	},
	{
		name: "gitlab", title: "GitLab CI", signs: []string{".gitlab-ci.yml"}, hosts: []string{"gitlab"},
		example: "examples/gitlab-ci.yml", file: ".gitlab-ci.yml", beside: ".gitlab/performance.yml",
		connect: "Add this to .gitlab-ci.yml, and read the notes on workflow: and stage: in the new file:\ninclude: .gitlab/performance.yml",
		runner:  "a runner tagged wiregauge",
	},
	{
		name: "azure", title: "Azure Pipelines", signs: []string{"azure-pipelines.yml", ".azure-pipelines.yml", ".azure-pipelines", "buildlib/azure-pipelines.yml"},
		hosts: []string{"dev.azure.com", "visualstudio.com"}, example: "examples/azure-pipelines.yml", file: "azure-pipelines.yml",
		beside: "azure-pipelines-performance.yml", connect: "Make a second pipeline from azure-pipelines-performance.yml.",
		runner: "an agent in a pool named wiregauge",
	},
	{
		name: "buildkite", title: "Buildkite", signs: []string{".buildkite"}, example: "examples/buildkite.yml", file: ".buildkite/pipeline.yml",
		beside: ".buildkite/performance.yml", connect: "Add a step to your pipeline that runs:\nbuildkite-agent pipeline upload .buildkite/performance.yml",
		runner: "an agent in the queue wiregauge", escape: []string{"$", "$$"},
	},
	{
		name: "gitea", title: "Gitea Actions", signs: []string{".gitea"}, hosts: []string{"gitea"}, example: "examples/gitea-actions.yml",
		file: ".gitea/workflows/performance.yml", beside: ".gitea/workflows/wiregauge.yml", runner: "a runner labelled wiregauge",
	},
	{
		name: "github", title: "GitHub Actions", signs: []string{".github/workflows"}, hosts: []string{"github"}, example: "examples/github-actions.yml",
		file: ".github/workflows/performance.yml", beside: ".github/workflows/wiregauge.yml", runner: "a self-hosted runner",
	},
}

// Systems names the CI systems that Run can write a file for.
func Systems() (names []string) {
	for _, s := range systems {
		names = append(names, s.name)
	}
	return names
}

// ciSystem chooses the system, and says why.
func (p *project) ciSystem(name string) (s system, why string, err error) {
	if name != "" {
		if at := slices.Index(Systems(), strings.ToLower(name)); at >= 0 {
			return systems[at], "The job is for " + systems[at].title + ".", nil
		}
		return s, "", fmt.Errorf("unknown --ci %q; use one of %s", name, strings.Join(Systems(), ", "))
	}
	const format = "The job is for %s, as %s; --ci chooses another."
	for _, s := range systems {
		if at := slices.IndexFunc(s.signs, p.has); at >= 0 {
			return s, fmt.Sprintf(format, s.title, "there is "+s.signs[at]), nil
		}
	}
	server := serverPart().FindString(strings.ToLower(p.remote))
	for _, s := range systems {
		if slices.ContainsFunc(s.hosts, func(host string) bool { return strings.Contains(server, host) }) {
			return s, fmt.Sprintf(format, s.title, "the remote's address suggests"), nil
		}
	}
	s = systems[len(systems)-1]
	return s, fmt.Sprintf(format, s.title, "no CI system was found"), nil
}

// serverPart matches a remote's address up to its path.
var serverPart = lazy.Compile(`^(\w+://)?[^/]*?(:\D|/|$)`)

// addJob writes the system's example, with the project's own build command.
func (p *project) addJob(s system, build string, out *Summary) error {
	example, err := ci.Files.ReadFile(s.example)
	if err != nil {
		return err
	}
	changes := []string{quoted(plainMake), strings.NewReplacer(s.escape...).Replace(quoted(build))}
	if p.has(".gitmodules") {
		changes = append(changes, "submodules: false", "submodules: recursive", "SUBMODULE_STRATEGY: none", "SUBMODULE_STRATEGY: recursive")
	}
	text := strings.NewReplacer(changes...).Replace(string(example))
	for _, file := range []string{s.file, s.beside} {
		if job := p.read(file); strings.Contains(job, "wiregauge check") {
			out.Done = append(out.Done, "Kept "+file+", which runs wiregauge already.")
			if !strings.Contains(job, changes[1]) {
				out.Next = append(out.Next, "The job in "+file+" has another --build than the command above. Change it, or delete the file and run init again.")
			}
			return nil
		}
	}
	for _, file := range []string{s.file, s.beside} {
		if created, err := p.create(file, text); err != nil {
			return err
		} else if !created {
			continue
		}
		out.Done = append(out.Done, "Wrote "+file+".")
		if file == s.beside && s.connect != "" {
			out.Next = append(out.Next, s.connect)
		}
		files := []string{suitePath, file}
		if p.namesSchema() {
			files = append(files, schemaPath)
		}
		out.Next = append(out.Next, "Install wiregauge on "+s.runner+".", "Commit these files, and open a pull request:\ngit add "+strings.Join(files, " "))
		return nil
	}
	return fmt.Errorf("%s and %s both exist, and nothing is overwritten; rename one, and run this again", s.file, s.beside)
}
