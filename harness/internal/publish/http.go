package publish

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	attempts      = 4
	requestLimit  = 15 * time.Second
	maxReplyBytes = 128 << 20 // a page of the longest comments that GitLab allows
)

// firstPause is the wait before a second attempt. It doubles each time.
var firstPause = time.Second

// client speaks to the API of one server.
type client struct {
	Destination
	token string
}

// refusal is an answer other than success.
type refusal struct {
	status  int
	message string
	limited bool          // the server wants fewer requests
	wait    time.Duration // for how long, if it says
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", r.status, http.StatusText(r.status), r.message), ": ")
}

// denied reports whether the token may not do what was asked. Servers answer
// 404 for what a token may not see.
func denied(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && !r.limited && (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || r.status == http.StatusNotFound)
}

// permanent is an error that trying again would not cure.
type permanent struct{ error }

func (f permanent) Unwrap() error { return f.error }

// retry calls try again after a failure that may pass.
func retry(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if err == nil || errors.As(err, new(permanent)) {
			return err
		}
		pause := firstPause << (attempt - 1)
		r, refused := errors.AsType[*refusal](err)
		if refused {
			pause = max(pause, r.wait)
		}
		if attempt == attempts || refused && !r.limited && r.status < http.StatusInternalServerError {
			return permanent{err}
		}
		if end, ok := ctx.Deadline(); ok && time.Until(end) < pause {
			return permanent{fmt.Errorf("%w; --timeout leaves no time to wait %v and try again", err, pause.Round(time.Second))}
		}
		select {
		case <-ctx.Done():
			return permanent{err}
		case <-time.After(pause):
		}
	}
}

// fields is the body of a request.
type fields map[string]string

// send makes a request that does no harm if it is repeated.
func (c *client) send(ctx context.Context, method, path string, body fields) (reply []byte, header http.Header, err error) {
	err = retry(ctx, func() (err error) {
		reply, header, err = c.sendOnce(ctx, method, path, body)
		return err
	})
	return reply, header, err
}

// get reads a reply into a T.
func get[T any](ctx context.Context, c *client, path string) (value T, header http.Header, err error) {
	reply, header, err := c.send(ctx, http.MethodGet, path, nil)
	if err == nil && json.Unmarshal(reply, &value) != nil {
		err = permanent{fmt.Errorf("%s does not answer like the API of %s; name the right address with --api", c.API, c.Server)}
	}
	return value, header, err
}

func (c *client) sendOnce(ctx context.Context, method, path string, body fields) ([]byte, http.Header, error) {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // strings always can be
	}
	req, err := http.NewRequestWithContext(ctx, method, c.API+path, bytes.NewReader(text))
	if err != nil {
		return nil, nil, permanent{err}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "wiregauge/"+record.Version())
	switch c.Server {
	case GitHub:
		req.Header.Set("Authorization", "Bearer "+c.token)
	case GitLab:
		req.Header.Set("Private-Token", c.token)
	case Gitea:
		req.Header.Set("Authorization", "token "+c.token)
	}
	response, err := (&http.Client{Timeout: requestLimit, CheckRedirect: sameServerOnly}).Do(req)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, nil, permanent{fmt.Errorf("%w; SSL_CERT_FILE can name your own authority's certificate", err)}
	}
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode >= http.StatusMultipleChoices {
		err = refusalOf(response, reply)
	}
	return reply, response.Header, err
}

// sameServerOnly follows a redirect, as for a renamed repository, unless it would
// take the token to another server or turn a write into a read.
func sameServerOnly(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method || len(earlier) > 5 {
		return permanent{errors.New("the server redirects there; if that is its API's new address, name it with --api")}
	}
	return nil
}

func refusalOf(response *http.Response, reply []byte) *refusal {
	var said struct{ Message string }
	_ = json.Unmarshal(reply, &said) // a proxy's page says nothing of use
	r := &refusal{status: response.StatusCode, message: said.Message, limited: response.StatusCode == http.StatusTooManyRequests}
	after, afterErr := strconv.Atoi(response.Header.Get("Retry-After"))
	reset, resetErr := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case afterErr == nil:
		r.limited, r.wait = true, time.Duration(after)*time.Second
	case resetErr == nil && response.Header.Get("X-Ratelimit-Remaining") == "0":
		r.limited, r.wait = true, time.Until(time.Unix(reset, 0))
	case strings.Contains(said.Message, "secondary rate limit"):
		r.limited, r.wait = true, time.Minute // as GitHub asks
	}
	return r
}
