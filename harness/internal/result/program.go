package result

import "github.com/wiregauge/wiregauge/engine/record"

// Program is a binary that was launched.
type Program struct {
	Role      string           `json:"role"` // candidate or base
	Path      string           `json:"path"`
	BuildID   string           `json:"build_id,omitempty"`
	Version   string           `json:"version,omitempty"`
	Libraries []record.Library `json:"libraries,omitempty"`
}
