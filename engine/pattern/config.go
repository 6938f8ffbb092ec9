package pattern

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
)

// Write prints a plan as a config: a round a line, as
// "server,client;server,client".
func Write(w io.Writer, plan Plan) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var line []byte
	for round := range plan {
		line = line[:0]
		for i, pair := range round {
			if i > 0 {
				line = append(line, ';')
			}
			line = strconv.AppendInt(line, int64(pair.Server), 10)
			line = append(line, ',')
			line = strconv.AppendInt(line, int64(pair.Client), 10)
		}
		line = append(line, '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Parse reads the lines of a config for the given number of hosts. It allows
// spaces, blank lines and # comments. All lines are checked before Parse
// returns, and an error reads "name:line: cause".
func Parse(name string, lines iter.Seq[string], hosts int) (Plan, error) {
	var rounds packed
	number := 0
	for line := range lines {
		number++
		round, err := parseRound(line, hosts)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		if len(round) > 0 {
			rounds.add(round)
		}
	}
	if len(rounds) == 0 {
		return nil, fmt.Errorf("%s: no pairs; write a round a line, as in 0,1;2,3", name)
	}
	return rounds.all, nil
}

func parseRound(line string, hosts int) (Round, error) {
	line, _, _ = strings.Cut(line, "#")
	round := make(Round, 0, strings.Count(line, ","))
	for field := range strings.SplitSeq(line, ";") {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		pair, err := parsePair(field, hosts)
		if err != nil {
			return nil, err
		}
		round = append(round, pair)
	}
	return round, nil
}

func parsePair(field string, hosts int) (Pair, error) {
	first, second, found := strings.Cut(field, ",")
	if !found || strings.Contains(second, ",") {
		return Pair{}, fmt.Errorf("%.40q is not a pair; write server,client and put ; between pairs, as in 0,1;2,3", field)
	}
	server, err := parseIndex(first, hosts)
	if err != nil {
		return Pair{}, err
	}
	client, err := parseIndex(second, hosts)
	if err != nil {
		return Pair{}, err
	}
	if server == client {
		return Pair{}, fmt.Errorf("host %d is paired with itself", server)
	}
	return Pair{Server: server, Client: client}, nil
}

func parseIndex(text string, hosts int) (int, error) {
	text = strings.TrimSpace(text)
	index, err := strconv.Atoi(text)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%.40q is not a host index; hosts are numbered from 0, in the hostfile's order", text)
	case err != nil || index < 0 || index >= hosts:
		return 0, fmt.Errorf("host index %.40s is out of range: the %d hosts are numbered 0 to %d", text, hosts, hosts-1)
	}
	return index, nil
}
