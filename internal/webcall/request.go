package webcall

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Request is one call, without the binding's credentials. Making it does not change it.
type Request struct {
	Method string
	// URL comes from Endpoint.Resolve. Its path and query may be secret.
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Timeout covers all redirects and the whole body.
	Timeout  time.Duration
	Redirect bool
	// Cookies is nil for a binding that takes none.
	Cookies http.CookieJar
}

// SetHeader adds one of a handler's headers, unless it could pass for more than one or lead out of the binding.
func (r *Request) SetHeader(name, value string) error {
	value = strings.TrimSpace(value)
	if !httpguts.ValidHeaderFieldName(name) {
		// The name is not shown: it is often a whole header, with its secret.
		return refusal("A header's name may have only letters, digits and !#$%%&'*+-.^_`|~")
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return refusal("The value of the header %s has a line break or another control character", name)
	}
	// A proxy, or a server of many sites, would send the call and its credentials to that host.
	if strings.EqualFold(name, "Host") && !strings.EqualFold(value, r.URL.Host) && !strings.EqualFold(value, r.URL.Hostname()) {
		return refusal("The header Host may name only the binding's own host")
	}
	r.Header.Set(name, value)
	return nil
}

var defaultHeaders = http.Header{"Accept": {"*/*"}, "Accept-Encoding": {"deflate, gzip"}, "User-Agent": {"millrace"}}

func (r *Request) outgoing(ctx context.Context) *http.Request {
	header := make(http.Header, len(defaultHeaders)+len(r.Header)+1)
	if r.Method == http.MethodPut || r.Method == http.MethodDelete {
		// With no value this is not sent, but lets net/http repeat the call if a kept connection breaks.
		header["Idempotency-Key"] = nil
	}
	maps.Copy(header, defaultHeaders)
	maps.Copy(header, r.Header)
	request := &http.Request{Method: r.Method, URL: r.URL, Host: header.Get("Host"), Header: header}
	if len(r.Body) > 0 {
		body := r.Body
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(body))
	}
	if r.Cookies != nil {
		for _, cookie := range r.Cookies.Cookies(r.URL) {
			request.AddCookie(cookie)
		}
	}
	return request.WithContext(ctx)
}
