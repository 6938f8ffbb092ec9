package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/perf"
)

// flagInfo is what the help and the shells say of a flag.
type flagInfo struct {
	long, short, usage string
	argument           string // its name in the help, or "" if the flag has none
	values             []string
}

func (f flagInfo) spellings() []string {
	if f.short == "" {
		return []string{"--" + f.long}
	}
	return []string{"-" + f.short, "--" + f.long}
}

func describe(sections ...section) []flagInfo {
	values := map[string][]string{"layout": layouts, "memory": memoryTypes, "transport": {"shm", "cma", "tcp", "verbs"}}
	for _, k := range perf.Kinds() {
		values["test"] = append(values["test"], k.Name)
	}
	values["test"] = append(values["test"], perf.AllToAllName)
	var flags []flagInfo
	newFlagSet(sections...).VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			argument, usage := pflag.UnquoteUsage(f)
			if f.NoOptDefVal != "" {
				argument = ""
			}
			flags = append(flags, flagInfo{f.Name, f.Shorthand, usage, argument, append(values[f.Name], f.Annotations[choicesKey]...)})
		}
	})
	return flags
}

func writeCompletion(w io.Writer, shell string) error {
	script := map[string]func([]flagInfo) string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}[shell]
	_, err := io.WriteString(w, script(describe(new(settings).sections()...)))
	return err
}

func bashScript(flags []flagInfo) string {
	var cases strings.Builder
	var all []string
	for _, f := range flags {
		all = append(all, f.spellings()...)
		action := ":"
		switch {
		case f.argument == "":
			continue
		case len(f.values) > 0:
			action = fmt.Sprintf("offer=(-W '%s')", strings.Join(f.values, " "))
		case f.argument == "FILE":
			action = "offer=(-f); compopt -o filenames"
		case f.argument == "DIR":
			action = "offer=(-d); compopt -o filenames"
		}
		fmt.Fprintf(&cases, "    %s) %s ;;\n", strings.Join(f.spellings(), " | "), action)
	}
	return fmt.Sprintf(`# shellcheck shell=bash
_wiregauge_engine() {
    local -a offer=()
    case $3 in
%s    *) if [[ $2 == -* ]]; then offer=(-W '%s'); else offer=(-A hostname); fi ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$2")
}
complete -F _wiregauge_engine %s
`, &cases, strings.Join(all, " "), program)
}

func zshScript(flags []flagInfo) string {
	escape := strings.NewReplacer(`'`, `'\''`, `[`, `\[`, `]`, `\]`, `:`, `\:`, `$`, `\$`)
	var b strings.Builder
	b.WriteString("#compdef " + program + "\n_wiregauge_engine() {\n  _arguments -s \\\n")
	for _, f := range flags {
		action := ""
		switch {
		case len(f.values) > 0:
			action = ":" + f.argument + ":(" + strings.Join(f.values, " ") + ")"
		case f.argument == "FILE":
			action = ":FILE:_files"
		case f.argument == "DIR":
			action = ":DIR:_files -/"
		case f.argument != "":
			action = ":" + f.argument + ": "
		}
		for _, spelling := range f.spellings() {
			fmt.Fprintf(&b, "    '*%s[%s]%s' \\\n", spelling, escape.Replace(f.usage), action)
		}
	}
	// The script works both from $fpath and when it is sourced.
	return b.String() + `    '::server:_hosts'
}
if [[ $funcstack[1] == _wiregauge-engine ]]; then _wiregauge_engine "$@"; else compdef _wiregauge_engine ` + program + "; fi\n"
}

func fishScript(flags []flagInfo) string {
	var b strings.Builder
	fmt.Fprintf(&b, "complete -c %s -f -a '(__fish_print_hostnames)'\n", program)
	for _, f := range flags {
		fmt.Fprintf(&b, "complete -c %s -l %s", program, f.long)
		if f.short != "" {
			b.WriteString(" -s " + f.short)
		}
		switch {
		case len(f.values) > 0:
			fmt.Fprintf(&b, " -x -a '%s'", strings.Join(f.values, " "))
		case f.argument == "FILE" || f.argument == "DIR":
			b.WriteString(" -r -F")
		case f.argument != "":
			b.WriteString(" -x")
		}
		fmt.Fprintf(&b, " -d '%s'\n", strings.ReplaceAll(f.usage, `'`, `\'`))
	}
	return b.String()
}
