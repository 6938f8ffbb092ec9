package format

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// crashSigns are printed only when a process has died, has given up or was never
// started. They fail a log whatever else it holds.
var crashSigns = []string{
	// Shells, the C and C++ libraries, the dynamic loader and the kernel.
	"Segmentation fault", "Bus error", "Illegal instruction", "Floating point exception", "(core dumped)",
	"Trace/breakpoint trap", "terminate called", "stack smashing detected", "buffer overflow detected", "double free or corruption", "CPU time limit exceeded",
	"error while loading shared libraries", "symbol lookup error", "Command terminated by signal",
	"Out of memory: Kill", "out of memory: Kill", "invoked oom-killer", "oom-kill:", "oom_reaper: reaped", "timeout: sending signal",
	// Open MPI and PRRTE.
	"Process received signal", "MPI_ABORT was invoked", "An error occurred in MPI_", "MPI_ERRORS_ARE_FATAL",
	"noticed that process rank", "noticed that the job aborted", "exited with non-zero status", "a non-zero exit code",
	"has exited due to", "time limit for job execution has been reached", "The job will now be aborted",
	"was unable to launch the specified", "was unable to start the specified", "was unable to find the specified executable",
	"There are not enough slots available", "Your job has requested more", "Your job has requested a conflicting", "Your job failed to map", "are already filled",
	"unable to reliably start", "has lost communication with a remote daemon", "daemon has unexpectedly failed",
	"It looks like MPI_INIT failed", "abort is already in progress", "Forwarding signal 15", "has detected an attempt to run as root",
	"terminated normally, but ", ": killing job...", "It looks like orte_init failed", "It looks like opal_init failed",
	"are unable to reach each other", "No components were able to be opened", "The InfiniBand retry count between",
	// MPICH and its descendants: Intel MPI, MVAPICH and Cray MPICH.
	"Fatal error in ", "BAD TERMINATION", "called MPI_Abort", "APPLICATION TIMED OUT", "APPLICATION TERMINATED WITH",
	"execvp error", "Sending Ctrl-C to processes", "MPICH ERROR", "MPI process died", "terminated with signal",
	"KILLED BY SIGNAL: ", "processes terminated badly", "assert (!closed) failed", "[error_sighandler]", "[child_handler] MPI process",
	// Cray's PALS and ALPS.
	"died from signal", "_pmiu_daemon(SIGCHLD)", "initiated application termination", "OOM killer terminated",
	// Slurm.
	"srun: Job step aborted", "srun: Force Terminated", "srun: forcing job termination", ": Terminating StepId", "srun: Terminating ", " CANCELLED AT ",
	"oom-kill event", "oom_kill event", "Exceeded job memory limit", "error: execve()", "memory limit at some point", "), being killed",
	"has exceeded its time limit", "srun: sending Ctrl-C",
	// PBS, LSF, Flux and pdsh.
	"PBS: job killed", ": job killed ", "User defined signal 2", "job.exception", "flux-job: task(s) ", "ssh exited with exit code",
	" and exit-timeout=", "ssh: Could not resolve hostname", "Host key verification failed",
	// UCX, NCCL and UCC.
	"Caught signal", "UCX  FATAL", "==== backtrace", "Transport retry count exceeded", "unhandled timeout error",
	"Test NCCL failure", "Test CUDA failure", "Test HIP failure", "Test timeout (", "Benchmark failed with status",
	// perftest.
	"Completion with error", "Failed to complete run_iter", "Failed to exchange", "Failed to close connection", "Failed to negotiate",
	"Unable to init the socket connection", "Unable to set up socket connection", "Couldn't listen to port", "Unable to perform rdma_",
	"Unable to find the Infiniband", "Did not detect devices", "Couldn't get context for the device", "Couldn't create IB resources",
	"Unable to Connect the HCA", "Failed to modify QP", "Parser function exited with Error", "is below bw limit", "is below msg_rate limit",
	"Error occurred while running infinitely", "VALIDATION: ERROR", " times ADDR_ERROR", "Unexpected CM event", "Couldn't allocate MR",
	// ctest.
	"The following tests FAILED:",
	// OSU.
	"This test requires exactly", "This test requires at least", "This test requires an even",
	"Could Not Allocate Memory", "Error allocating memory on Rank", "Error allocating host memory", "MPI call '", "CUDA call '",
}

// crashPatterns are signs that need more than a phrase. Each is tried only on
// lines that hold its hint, since a log may have a million lines.
var crashPatterns = []struct {
	hint    string
	pattern lazy.Regexp
}{
	{"Killed", killed}, {"Aborted", killed}, {"zsh: ", lazy.Compile(`^zsh: (?:killed|abort|segmentation fault|bus error) `)},
	{"Terminated", killed}, {"Hangup", killed}, {"Alarm clock", killed}, {"Quit", killed}, {"Broken pipe", killed},
	{"Killed process ", lazy.Compile(`Killed process \d+ \(`)},
	{"segfault at ", lazy.Compile(`\[\d+\]: segfault at `)},
	{"OOMKilled", lazy.Compile(`OOMKilled(?:$|\s|\W+true)`)},
	{"Test failure", lazy.Compile(`Test failure \S+:\d`)},
	{"Abort(", lazy.Compile(`Abort\(\d+\) on node`)},
	{"TERM_", lazy.Compile(`^TERM_[A-Z_]+: `)},
	{"flux-shell[", lazy.Compile(`: (?:FATAL|ERROR: oom): `)},
	{"clush: ", lazy.Compile(`: (?:exited with exit code|command timeout)`)},
	{"pdsh@", lazy.Compile(`: (?:command timeout|connect: )`)},
	{"ssh: connect to host", lazy.Compile(`(?:No route to host|timed out|unreachable)$`)}, // a script may wait out a refusal
	{"Assertion ", lazy.Compile("Assertion .* failed")},
	{" Fatal: ", lazy.Compile(`\.(?:c|h|inl):\d+ +Fatal: `)},                  // UCX
	{"exited with code", lazy.Compile(`\d exited with code [1-9]`)},           // PALS, docker compose
	{"Application ", lazy.Compile(`Application \S+ exit (?:codes|signals):`)}, // ALPS
	{"Exited with ", lazy.Compile(`^Exited with (?:exit code [1-9]|signal)`)}, // LSF
	{" ON ", lazy.Compile(`\*\*\* (?:JOB|STEP) \S+ ON \S+ (?:CANCELLED|FAILED|UNCORRECTABLE)`)},
	{"***", lazy.Compile(`Test +#\d+: .*\*\*\*(?:Exception|Timeout|Failed|Not Run +\d)`)}, // ctest
	{"Test Failed.", lazy.Compile(`^Test Failed\.$`)},                                     // its LastTest.log
	{"FAIL ", mesonFailure}, {"TIMEOUT ", mesonFailure}, {"ERROR ", mesonFailure},
	{"Couldn't connect to ", lazy.Compile(`Couldn't connect to \S+:\d+`)},
	{"Port number", lazy.Compile(`Port number \d+ state is `)},
	{"IB device", lazy.Compile(`IB device \S+ not found`)},
	{"pingpong.c:", lazy.Compile(`^(?:\S*pingpong\.c:\d+ *: |.*\(\): \S*pingpong\.c:\d+ *, ret=-)`)},
	{" option", misusedLauncher}, {"unrecognized argument", lazy.Compile(`^match_arg `)}, // the second is MPICH's
	{"not found", missingProgram}, {"No such file", missingProgram}, {"Permission denied", missingProgram}, {"cannot execute", missingProgram},
}

const (
	shellReport = `^(?:\S+: |\[\d+\][-+ ] +|.*(?:line |: )\d+:? +(?:\d+ )?)?`
	launchers   = `(?:mpirun|mpiexec|oshrun)\S*|srun|jsrun|aprun|lrun|prun|ibrun|flux`
)

// killed matches how a shell reports a signal, and helper how it reports the end
// of a monitor or a server that the script itself stopped.
var (
	killed = lazy.Compile(shellReport + `(?:Killed|Terminated|Aborted|Hangup|Alarm clock|Quit|Broken pipe)(?:$|  |: \d)`)
	helper = lazy.Compile(`Terminated  +(?:\S*/)?(?:nvidia-smi|rocm-smi|dcgmi|[a-z]+stat|sar|tail|sleep|watch|top|tcpdump|ib_\w+|qperf|sockperf s|iperf3 -s)`)
)

var mesonFailure = lazy.Compile(`^\d+/\d+ .* (?:FAIL|TIMEOUT|ERROR) +[\d.]+s\b`)

var misusedLauncher = lazy.Compile(`^(?:\S*/)?(?:` + launchers + `): (?:Error: )?(?:unknown|unrecognized|invalid) option`)

var missingProgram = lazy.Compile(
	`\b(?:osu_\w+|ib_[a-z]+_(?:bw|lat)|\w+_perf|uc[xc]_perftest|IMB-\w+|fi_\w+|` + launchers + `)['’]?: (?:(?:command )?not found|No such file|Permission denied|cannot execute)`)

// harmlessSrun lists what srun calls an error and then carries on from.
var harmlessSrun = []string{
	"ioctl(", "WARNING", "Warning", "TMPDIR", "Ignoring", "ignoring", "x11", "X11", "going to /tmp", "TIOCGWINSZ", "retrying", "_half_duplex",
	// It tries each plugin, and says something else if it needed one that failed.
	"plugin_load_from_file", "Couldn't load specified plugin", "Cannot create context for", "can not load PMIx library",
}

// complaintSigns may explain a run that is already known to be unfinished. On
// their own they prove nothing: libraries log errors that they recover from.
var complaintSigns = []string{
	"error", "fail", "fatal", "panic", "couldn't", "could not", "cannot", "can't", "unable to", "refused",
	"timed out", "not found", "no such", "denied", "invalid", "unsupported", "not supported", "requires",
	"did not detect", "no ib devices", "server down", "waiting for client",
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// onlyQuotes is for lines that may hold any words when all is well: JSON, the
// text of a job script, and what a Go test logs.
func onlyQuotes(text string) bool {
	return isQuoted(text) || strings.Contains(text, "_test.go:")
}

func isQuoted(text string) bool {
	return text[0] == '{' || text[0] == '"' ||
		slices.ContainsFunc([]string{"+ ", "++ ", "echo ", "grep "}, func(p string) bool { return strings.HasPrefix(text, p) })
}

func isCrash(l line) bool {
	if len(l.text) < len("Killed") || onlyQuotes(l.text) {
		return false
	}
	if strings.Contains(l.text, "srun: error: ") || strings.Contains(l.text, "srun: fatal: ") {
		return !containsAny(l.text, harmlessSrun)
	}
	for _, c := range crashPatterns {
		if strings.Contains(l.text, c.hint) && c.pattern().MatchString(l.text) {
			return !helper().MatchString(l.text)
		}
	}
	return containsAny(l.text, crashSigns)
}

// complaint gives the line most likely to say what went wrong, or nil.
func complaint(lines []line) *line {
	var warning *line
	for i, l := range lines {
		text := strings.ToLower(l.text)
		switch {
		case strings.ContainsAny(text[:1], "#+") || strings.HasPrefix(text, "benchmark") || !containsAny(text, complaintSigns):
		case !isWarning(l):
			return &lines[i]
		case warning == nil:
			warning = &lines[i]
		}
	}
	return warning
}

func isWarning(l line) bool {
	return containsAny(strings.ToLower(l.text), []string{"warn", " info ", " diag "}) || containsAny(l.text, harmlessSrun)
}
