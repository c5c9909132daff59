package webcall

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/schema"
)

const testMaxBytes = 1 << 16

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

type caller struct {
	*Client
	t *testing.T
}

func bind(t *testing.T, binding schema.URLBinding) caller {
	client, err := NewClient(binding, testMaxBytes)
	require.NoError(t, err)
	return caller{client, t}
}

// try sends a body with every method but GET and HEAD, and a query that no error may show.
func (c caller) try(method, path string, edits ...func(*Request)) (*Response, error) {
	target, err := c.endpoint.Resolve(path, "token=hunter2")
	if err != nil {
		return nil, err
	}
	request := &Request{Method: method, URL: target, Header: http.Header{}, Timeout: 20 * time.Second, Redirect: true}
	if method != http.MethodGet && method != http.MethodHead {
		request.Body = []byte("body")
	}
	for _, edit := range edits {
		edit(request)
	}
	return c.Do(c.t.Context(), request)
}

func (c caller) text(method, path string, edits ...func(*Request)) string {
	c.t.Helper()
	response, err := c.try(method, path, edits...)
	require.NoError(c.t, err)
	return string(response.Body)
}

func (c caller) failure(method, path string, edits ...func(*Request)) *Error {
	c.t.Helper()
	_, err := c.try(method, path, edits...)
	var failure *Error
	require.ErrorAs(c.t, err, &failure)
	require.NotContains(c.t, failure.Message, "hunter2")
	return failure
}
