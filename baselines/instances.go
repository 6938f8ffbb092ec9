package baselines

import (
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// packInstances says whose the launches are. It has a line for each stretch of them
// that is of one instance: their number, and its quoted name. It is empty if none has a name.
func packInstances(samples []record.Sample) string {
	var text []byte
	from := 0
	for i, s := range samples {
		if i+1 < len(samples) && samples[i+1].Instance == s.Instance {
			continue
		}
		if from == 0 && i+1 == len(samples) && s.Instance == "" {
			return ""
		}
		text = strconv.AppendInt(text, int64(i+1-from), 10)
		text = strconv.AppendQuote(append(text, ' '), s.Instance)
		text = append(text, '\n')
		from = i + 1
	}
	return string(text)
}

// nameInstances gives a series' launches their instances. They may be all its
// launches, or its first part.
func (s Summary) nameInstances(samples []record.Sample) error {
	stride := 1
	if len(samples) < s.Launches {
		stride = partCount(s.Launches)
	}
	next, end := 0, 0
	for line := range strings.Lines(s.instances) {
		count, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		launches, countErr := strconv.Atoi(count)
		name, nameErr := strconv.Unquote(quoted)
		if countErr != nil || nameErr != nil {
			return damagedSamples(s)
		}
		for end += launches; next < len(samples) && next*stride < end; next++ {
			samples[next].Instance = name
		}
	}
	if s.instances != "" && end != s.Launches {
		return damagedSamples(s)
	}
	return nil
}
