package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

func parseCommand() *cobra.Command {
	var opt format.Options
	var size, command string
	cmd := &cobra.Command{
		Use:   "parse [--format NAME] FILE...",
		Short: "Print another benchmark's output as records",
		Long: `Parse shows what wiregauge reads in a benchmark's output, or in a whole job's
log. It prints each figure as a JSON record on a line of its own, in seconds and
bytes. The FILE - is standard input.

Exit status:
  0  the output was read; in a summary of several hosts, some may have failed
  1  the benchmark reported wrong data
  2  bad usage, or this is not the output of a known benchmark
  3  a run failed, was cut off or was empty, or a row has no usable figure`,
		Example: `  echo 'BenchmarkEncode 1000 250 ns/op' | wiregauge parse -
  wiregauge parse osu_bw.log

  # This output names neither its test nor its size.
  wiregauge parse --command 'ucx_perftest -l -t tag_bw -s 65536 -v' tag_bw.csv`,
		RunE: func(cmd *cobra.Command, files []string) (err error) {
			if len(files) == 0 {
				return errors.New("name the file to read, or - for standard input")
			}
			if opt.Command, err = shellquote.Split(command); err != nil {
				return fmt.Errorf("--command: %w", err)
			}
			if size != "" {
				if opt.Size, err = record.ParseSize(size); err != nil {
					return fmt.Errorf("--size: %w", err)
				}
			}
			var records []record.Record
			for _, file := range files {
				out, err := parseFile(cmd, file, opt)
				if err != nil {
					return err
				}
				records = append(records, out.Records...)
			}
			return cmp.Or(printRecords(cmd.OutOrStdout(), records), recordsFault(records))
		},
	}
	cmd.Flags().StringVar(&opt.Format, "format", "", "read only the format `NAME`: "+strings.Join(format.Readers(), ", ")+" (default: every one that is found)")
	cmd.Flags().StringVar(&size, "size", "", "the message `SIZE`, such as 64KiB, for output that does not give it")
	cmd.Flags().StringVar(&command, "command", "", "the `COMMAND` that printed the output, for a program that does not print its test, size or unit; it is not run")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(format.Readers(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func parseFile(cmd *cobra.Command, file string, opt format.Options) (out format.Output, err error) {
	var text []byte
	if file == "-" {
		file = "standard input"
		text, err = textfile.ReadAll(file, cmd.InOrStdin(), format.MaxBytes)
	} else {
		text, err = textfile.Read(file, format.MaxBytes)
	}
	if err != nil {
		return out, err
	}
	out, err = format.Parse(file, text, opt)
	if errors.As(err, new(*format.RunError)) {
		return out, exitError{code: result.ExitUnmeasured, err: err}
	}
	for _, warning := range out.Warnings {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s\n", warning)
	}
	return out, err
}

func printRecords(w io.Writer, records []record.Record) error {
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// recordsFault fails on wrong data and on a row with no result. In a summary of
// several hosts, that one of them failed is itself a result.
func recordsFault(records []record.Record) error {
	fault := func(code int, r record.Record) error {
		return exitError{code, fmt.Errorf("%s is %s: %s", record.CaseID(r.Test, r.Row, r.Size), r.Status, r.Reason)}
	}
	if i := slices.IndexFunc(records, func(r record.Record) bool { return r.Status == record.Corrupt }); i >= 0 {
		return fault(result.ExitFailed, records[i])
	}
	i := slices.IndexFunc(records, func(r record.Record) bool { return r.Primary && r.Status == record.Invalid })
	measuredElsewhere := func(r record.Record) bool { return r.Status == record.Measured && r.Instance != records[i].Instance }
	if i >= 0 && !slices.ContainsFunc(records, measuredElsewhere) {
		return fault(result.ExitUnmeasured, records[i])
	}
	return nil
}
