// Package client calls millrace's REST API. Functions go by their printed names,
// and a refusal is a *wire.Error.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/certs"
)

// ErrUnreachable is a server that gave no answer.
var ErrUnreachable = errors.New("cannot reach millrace")

// Client is one server. It is safe for concurrent use.
type Client struct {
	// OnStall, if set, hears once of each problem that holds up a wait.
	OnStall func(function, problem string)
	// OnWarning, if set, hears of each warning that a function has when it starts.
	OnWarning func(function, warning string)

	base, user, password string
	http                 *http.Client
}

// New returns a client of the server at baseURL.
func New(baseURL, user, password string) *Client {
	return &Client{base: strings.TrimRight(baseURL, "/"), user: user, password: password, http: &http.Client{
		// Following a redirect would turn a change into a GET that seems to succeed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Trust takes roots in place of the system's authorities. It must come before any request.
func (c *Client) Trust(roots *x509.CertPool) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	c.http.Transport = transport
}

// send returns the response if its status is 200. The caller closes its body.
func (c *Client) send(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(c.user, c.password)
	server := request.URL.Scheme + "://" + request.URL.Host
	response, err := c.http.Do(request)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		return nil, fmt.Errorf("%s does not speak TLS: use http://, or give the server a certificate", server)
	} else if advice := certs.Advice(err, "--ca-file or MILLRACE_CA_FILE"); advice != "" {
		return nil, fmt.Errorf("%s: %w: %s", server, errors.Unwrap(err), advice)
	} else if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, server, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	var refusal wire.Error
	if err := decode(response, &refusal); err != nil || refusal.Code == 0 {
		if response.StatusCode == http.StatusBadRequest && request.URL.Scheme == "http" {
			return nil, fmt.Errorf("%s answered %s: if it speaks TLS, use https://", server, response.Status)
		}
		return nil, fmt.Errorf("%s answered %s, and not in millrace's way: check the URL", server, response.Status)
	}
	return nil, &refusal
}

// call sends body, unless it is nil, as JSON, and decodes the answer into result, unless that is nil.
func (c *Client) call(ctx context.Context, method, path string, query url.Values, body, result any) error {
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return err
		}
	}
	return c.upload(ctx, method, path, query, &encoded, result)
}

func (c *Client) upload(ctx context.Context, method, path string, query url.Values, body io.Reader, result any) error {
	response, err := c.send(ctx, method, path, query, body)
	if err != nil {
		return err
	}
	if result == nil {
		result = &wire.Result{}
	}
	return decode(response, result)
}

func decode(response *http.Response, into any) error {
	body, err := readAll(response)
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("read the answer to %s: %w", response.Request.URL.Path, err)
	}
	return nil
}

func readAll(response *http.Response) ([]byte, error) {
	defer response.Body.Close() //nolint:errcheck // It is only read.
	return io.ReadAll(response.Body)
}

// Stream is an answer that is still arriving.
type Stream struct{ body io.ReadCloser }

// CopyTo writes the stream to w until it ends or its request's context does, and closes it.
func (s Stream) CopyTo(w io.Writer) error {
	defer s.body.Close() //nolint:errcheck // It is only read.
	_, err := io.Copy(w, s.body)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the server broke off its answer: it has stopped, or its output says why")
	}
	return err
}

func (c *Client) stream(ctx context.Context, path string, query url.Values) (Stream, error) {
	response, err := c.send(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return Stream{}, err
	}
	return Stream{response.Body}, nil
}
