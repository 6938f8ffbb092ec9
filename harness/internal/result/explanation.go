package result

// Explanation says why a case is slower than in the base build.
type Explanation struct {
	Functions   []Function `json:"functions"` // the largest rise first
	Syscalls    []Syscall  `json:"syscalls"`
	Differences []string   `json:"differences"` // what differs besides the code
}

// Function is the time that one function took for each operation, in seconds.
type Function struct {
	Name      string  `json:"name"`
	Library   string  `json:"library"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
}

// Syscall is how often one system call was made for each operation.
type Syscall struct {
	Name      string  `json:"name"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
}
