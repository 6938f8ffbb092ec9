package publish

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

const token = "s3cret-t0ken"

type note struct {
	id           int
	author, body string
}

// standIn plays GitHub, GitLab or Gitea, with one pull request, 7 of team/frame. Like
// them, it pages, limits a comment's length and lets a token edit anybody's.
// GitHub refuses to name the owner of a job's token, and GitLab lists the newest first.
type standIn struct {
	*httptest.Server
	kind Server

	mu       sync.Mutex
	head     string
	more     string // GitLab's other fields of the merge request
	notes    []note
	statuses []map[string]string
	// trouble, if set, may answer in the server's place.
	trouble func(w http.ResponseWriter, r *http.Request, serve http.Handler)
}

func newStandIn(t *testing.T, kind Server) *standIn {
	s := &standIn{kind: kind, head: strings.Repeat("a", 40), more: `"source_project_id": 1, "source_branch": "fast"`}
	repo, pull, list, one, edit := "/api/v3/repos/team/frame", "/pulls/7", "/issues/7/comments", "/issues/comments/{id}", "PATCH "
	mux := http.NewServeMux()
	if kind == GitLab {
		repo, pull, edit = "/api/v4/projects/team%2Fframe", "/merge_requests/7", "PUT "
		list, one = pull+"/notes", pull+"/notes/{id}"
	}
	if kind == Gitea {
		repo = "/api/v1/repos/team/frame"
	}
	mux.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
	})
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"username": "bot"}`) })
	mux.HandleFunc("GET "+repo+pull, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, map[Server]string{GitHub: `{"head": {"sha": %q}}`, Gitea: `{"head": {"sha": %q}}`, GitLab: `{"sha": %q, "target_project_id": 1, ` + s.more + `}`}[kind], s.head)
	})
	mux.HandleFunc("GET "+repo+list, s.list)
	mux.HandleFunc("POST "+repo+list, s.write)
	mux.HandleFunc(edit+repo+one, s.write)
	mux.HandleFunc("DELETE "+repo+one, func(_ http.ResponseWriter, r *http.Request) {
		s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return strconv.Itoa(n.id) == r.PathValue("id") })
	})
	mux.HandleFunc("POST "+repo+"/statuses/{sha}", s.mark)
	// The token may write to fork 2, and to no other.
	mux.HandleFunc("POST /api/v4/projects/{fork}/statuses/{sha}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("fork") != "2" {
			refuse(w, http.StatusForbidden, "403 Forbidden")
			return
		}
		s.mark(w, r)
	})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case kind == GitHub && r.Header.Get("Authorization") != "Bearer "+token, kind == GitLab && r.Header.Get("Private-Token") != token:
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		case s.trouble != nil:
			s.trouble(w, r, mux)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message": %q}`, message)
}

func (s *standIn) page() string {
	return s.URL + map[Server]string{GitHub: "/team/frame/pull/7", Gitea: "/team/frame/pulls/7", GitLab: "/team/frame/-/merge_requests/7"}[s.kind]
}

func (s *standIn) add(author, body string) {
	s.notes = append(s.notes, note{len(s.notes) + 1, author, body})
}

// ours gives the comments that the token has made.
func (s *standIn) ours() (bodies []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.notes {
		if n.author == "bot" {
			bodies = append(bodies, n.body)
		}
	}
	return bodies
}

func (s *standIn) list(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, page = min(cmp.Or(size, 20), 100), max(page, 1)
	all := slices.Clone(s.notes)
	if s.kind == GitLab {
		slices.Reverse(all)
	}
	if page*size < len(all) {
		w.Header().Set("Link", fmt.Sprintf(`<http://behind-a-proxy.invalid/c?page=1>; rel="first", <http://behind-a-proxy.invalid/c?per_page=%d&page=%d>; rel="next"`, size, page+1))
	}
	var items []string
	for _, n := range all[min((page-1)*size, len(all)):min(page*size, len(all))] {
		body, _ := json.Marshal(n.body)
		who := fmt.Sprintf(`"author": {"username": %q}`, n.author)
		if s.kind == GitHub {
			who = fmt.Sprintf(`"user": {"login": %q, "type": %q}`, n.author, map[bool]string{true: "Bot", false: "User"}[n.author == "bot"])
		}
		items = append(items, fmt.Sprintf(`{"id": %d, "body": %s, %s}`, n.id, body, who))
	}
	fmt.Fprintf(w, "[%s]", strings.Join(items, ","))
}

func (s *standIn) write(w http.ResponseWriter, r *http.Request) {
	var sent struct{ Body string }
	if json.NewDecoder(r.Body).Decode(&sent) != nil || s.kind == GitHub && utf8.RuneCountInString(sent.Body) > 65536 {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	at := slices.IndexFunc(s.notes, func(n note) bool { return strconv.Itoa(n.id) == r.PathValue("id") })
	switch {
	case r.Method == http.MethodPost:
		s.add("bot", sent.Body)
		w.WriteHeader(http.StatusCreated)
	case at < 0:
		refuse(w, http.StatusNotFound, "Not Found")
	default:
		s.notes[at].body = sent.Body
	}
}

func (s *standIn) mark(w http.ResponseWriter, r *http.Request) {
	status := map[string]string{"sha": r.PathValue("sha"), "fork": r.PathValue("fork")}
	_ = json.NewDecoder(r.Body).Decode(&status)
	switch {
	case status["sha"] != s.head && s.kind == GitHub:
		refuse(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+status["sha"])
	case status["sha"] != s.head && s.kind == Gitea:
		refuse(w, http.StatusInternalServerError, "")
	case status["sha"] != s.head:
		refuse(w, http.StatusNotFound, "404 Commit Not Found")
	case s.kind == GitLab && status["ref"] == "" && status["fork"] == "" && !strings.Contains(s.more, `"source_project_id": 1`):
		refuse(w, http.StatusNotFound, "404 References for commit Not Found")
	default:
		s.statuses = append(s.statuses, status)
	}
}

// refuseAt refuses every request whose path holds a text.
func (s *standIn) refuseAt(text string, status int) {
	s.trouble = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if strings.Contains(r.URL.Path, text) {
			refuse(w, status, "no")
			return
		}
		serve.ServeHTTP(w, r)
	}
}
