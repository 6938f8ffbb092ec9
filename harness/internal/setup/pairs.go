package setup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	serverName = lazy.Compile(`\b(local|server|serv|srv|svr|recv|receiver|rx|sink|listener|responder|pong|sub|subscriber|consumer)\b`)
	clientName = lazy.Compile(`\b(remote|client|cli|send|sender|tx|source|dialer|requester|ping|pub|publisher|producer)\b`)
	nameGap    = lazy.Compile(`[\W_]+`)
)

// role gives the end that a program is, and the rest of its name. What its address is
// for counts for more than its name: a publisher may listen, or connect.
func (e end) role() (r role, rest string) {
	rest = strings.ToLower(nameGap().ReplaceAllString(camelCase().ReplaceAllString(e.name, "$1 $2"), " "))
	switch isServer, isClient := serverName().MatchString(rest), clientName().MatchString(rest); {
	case isServer && !isClient:
		r = server
	case isClient && !isServer:
		r = client
	default:
		return either, e.name
	}
	rest = strings.Join(strings.Fields(clientName().ReplaceAllString(serverName().ReplaceAllString(rest, ""), "")), "_")
	// A client may bind too, and then has a second address.
	addresses := slices.DeleteFunc(slices.Clone(e.form), func(a argument) bool { return a.optional || a.meaning != address && a.meaning != hostName })
	if len(addresses) == 1 {
		r = cmp.Or(addresses[0].role, r)
	}
	return r, rest
}

// benchmarksOf pairs each client with its server. A server that has no client is no benchmark.
func benchmarksOf(programs []program) (all []benchmark, lonely []program) {
	var ends, servers []end
	for _, b := range programs {
		e := end{b, readUsage(b.usage)[0]}
		if r, _ := e.role(); r == server && b.framework == nil {
			servers = append(servers, e)
		} else {
			ends = append(ends, e)
		}
	}
	paired := make(map[string]bool)
	for _, e := range ends {
		b := withItself(e)
		if at := partnerOf(e, servers); at >= 0 && b.server == nil {
			b.server, paired[servers[at].name] = &servers[at], true
			_, rest := e.role()
			if rest != "" && !slices.ContainsFunc(programs, func(p program) bool { return p.name == rest }) &&
				!slices.ContainsFunc(all, func(other benchmark) bool { return other.name == rest }) {
				b.name = rest
			}
		}
		all = append(all, b)
	}
	for _, e := range servers {
		switch b := withItself(e); {
		case paired[e.name]:
		case b.server != nil || !e.form.has(address, hostName, portNumber) && !strings.Contains(e.name, "server"):
			all = append(all, b) // such as recv_bench
		default:
			lonely = append(lonely, e.program)
		}
	}
	return all, lonely
}

// partnerOf finds the server that is named like a client or, if it needs one, the only server.
func partnerOf(e end, servers []end) int {
	r, rest := e.role()
	at := slices.IndexFunc(servers, func(s end) bool { _, other := s.role(); return r == client && other == rest })
	if at < 0 && len(servers) == 1 && e.form.has(address, hostName, portNumber) && (r == client || servers[0].name == "server") {
		return 0
	}
	return at
}

// withItself gives the benchmark of one program, which may be its own server.
func withItself(e end) benchmark {
	b := benchmark{name: e.name, client: e}
	forms := readUsage(e.usage)
	connects := func(a argument) bool { return a.meaning == address || a.meaning == hostName }
	serving := slices.IndexFunc(forms, func(f form) bool { return f.has(asServer) })
	if calling := slices.IndexFunc(forms, func(f form) bool { return f.has(asClient) || slices.ContainsFunc(f, connects) && !f.has(asServer) }); calling >= 0 {
		b.client.form = forms[calling]
	}
	// A program that serves unless it is given a host is common too.
	hostIfClient := slices.ContainsFunc(e.form, func(a argument) bool { return a.meaning == hostName && a.optional && a.flag == "" })
	r, _ := e.role()
	switch {
	case serving >= 0:
		b.server = &end{e.program, forms[serving]}
	case e.form.has(asClient), r == either && (hostIfClient || len(forms) > 1 && !slices.ContainsFunc(e.form, connects) && slices.ContainsFunc(b.client.form, connects)):
		b.server = &e
	}
	return b
}
