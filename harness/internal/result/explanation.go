package result

// Explanation says why a case is slower than in the base build. Its launches
// are not among the case's samples, and have no part in the verdict.
type Explanation struct {
	Lines []string `json:"lines"` // the finding, in one to three sentences
	// Per is what every figure is given for: a message, an operation, a megabyte
	// or, where operations cannot be told apart, a launch.
	Per string `json:"per"`
	// Slowdown is the time that the run measured to be added, in seconds. It is zero
	// if none was, or if that cannot be told for each Per. The parts that functions
	// and counters account for never add up to more.
	Slowdown  float64    `json:"slowdown,omitempty"`
	Functions []Function `json:"functions"` // the largest part first
	// Waiting lists the functions that only waited longer for a peer, which is a
	// symptom and no cause.
	Waiting     []Function `json:"waiting,omitempty"`
	Syscalls    []Syscall  `json:"syscalls"` // those that rose, the largest rise first
	Counters    []Counter  `json:"counters,omitempty"`
	Differences []string   `json:"differences"`     // what differs besides the code
	Hints       []string   `json:"hints,omitempty"` // what could not be seen, and what would help
	Launches    int        `json:"launches"`        // how many of each build were sampled
	Commands    Commands   `json:"commands"`
	Profiles    Profiles   `json:"profiles,omitzero"`
	Flame       *Frame     `json:"flame,omitempty"`
}

// Function is the time that one function took for each operation, in seconds,
// without that of the functions it called. Both ends are added up.
type Function struct {
	Name      string  `json:"name"`
	Library   string  `json:"library"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	Part
	Place
	Callers
	End string `json:"end,omitempty"` // client or server, if it rose at only one of two
}

// Part is how much of the slowdown something accounts for.
type Part struct {
	Accounts float64 `json:"accounts_for,omitempty"` // in seconds
	// AtMost is set if much of the rise only displaces other work, as in a loop that
	// polls. The part is then only what the other causes leave over.
	AtMost bool `json:"at_most,omitempty"`
}

// Place is the line of a function at which most of a rise lies, or a line on the
// way to the rise that the change under test edited.
type Place struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Inlined string `json:"inlined,omitempty"` // the inlined function that the line belongs to
	// Edited is set if the change under test edited this line, and Touched if it
	// edited any of the function's.
	Edited  bool `json:"edited,omitempty"`
	Touched bool `json:"touched,omitempty"`
	// Changed is set if its machine code differs from the base's,
	// which can be told without any source.
	Changed bool `json:"changed,omitempty"`
}

// Callers says how a rise was reached.
type Callers struct {
	Caller *Caller `json:"caller,omitempty"` // the nearest
	// Origin is one further out whose call the change edited, if nothing nearer was edited.
	Origin *Caller `json:"origin,omitempty"`
}

// Caller is a function through which most of a rise came.
type Caller struct {
	Name    string `json:"name"`
	Library string `json:"library"`
	Place
}

// Syscall is how often one system call was made for each operation.
type Syscall struct {
	Name      string  `json:"name"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	AtLeast   bool    `json:"at_least,omitempty"` // tracing stopped before the loop did
	Waiting   bool    `json:"waiting,omitempty"`  // the calls are those of a peer that polls
	Within    string  `json:"within,omitempty"`   // the runtime's function, among Functions, that holds its time
	Callers
}

// Counter is a count or a time for each operation, such as page faults.
type Counter struct {
	Name      string  `json:"name"`
	Unit      string  `json:"unit"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	Rose      bool    `json:"rose,omitempty"`    // beyond the noise between launches
	Waiting   bool    `json:"waiting,omitempty"` // the rise is that of a peer that waits
	Part
}

// Commands holds the shell lines that launch each build, a server's first.
type Commands struct {
	Base      []string `json:"base"`
	Candidate []string `json:"candidate"`
}

// Profiles names the files for pprof, within the folder of the reports.
type Profiles struct {
	Base      string `json:"base"`
	Candidate string `json:"candidate"`
}

// Frame is a box of a flame graph: a function's time for each operation, in
// seconds, with that of the functions it called.
type Frame struct {
	Name      string  `json:"name"`
	Library   string  `json:"library,omitempty"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	Trend     Trend   `json:"trend,omitempty"`
	Calls     []Frame `json:"calls,omitempty"`
}

// Trend says how a frame's time changed. It is empty within the noise.
type Trend string

// The trends.
const (
	Slower       Trend = "slower"
	Faster       Trend = "faster"
	WaitedLonger Trend = "waiting"
)
