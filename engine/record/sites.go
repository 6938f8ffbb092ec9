package record

// Sites says where the counts of a launch arose. It is a tree: each site is one
// instruction, as reached through one chain of calls.
type Sites struct {
	Files []Library `json:"files"`
	Sites []Site    `json:"sites"` // a caller comes before what it calls
}

// Site is one instruction, with what it did for each message.
type Site struct {
	File   int    `json:"file"`   // an index of Files
	Offset uint64 `json:"offset"` // of the instruction's first byte, in that file
	// Caller is the call instruction that led here, as an index of Sites plus one.
	// It is 0 in the outermost function.
	Caller int `json:"caller,omitempty"`

	Instructions float64 `json:"instructions,omitempty"`
	Atomics      float64 `json:"atomics,omitempty"`
	Syscalls     float64 `json:"syscalls,omitempty"`
	// Allocations is counted at the first instruction of malloc and its like. One
	// that is called from within another is not counted again.
	Allocations float64 `json:"allocations,omitempty"`
	// Syscall is the number of the system call, where Syscalls is not 0. An
	// instruction that makes several kinds has a site for each.
	Syscall int `json:"syscall,omitempty"`
}

// OrFewer gives whichever of two launches ran fewer instructions, since work that a
// timer starts only adds some. Either may be nil.
func (s *Sites) OrFewer(other *Sites) *Sites {
	if s == nil || other != nil && other.instructions() < s.instructions() {
		return other
	}
	return s
}

func (s *Sites) instructions() (sum float64) {
	for _, site := range s.Sites {
		sum += site.Instructions
	}
	return sum
}
