// Package webcall makes the HTTP calls of curl, and keeps them and their
// credentials inside a URL binding.
package webcall

import (
	"context"
	"crypto/tls"
	"net/http"
	"time"

	"github.com/icholy/digest"

	"millrace/schema"
)

const (
	idleConnections = 512
	// idleTimeout is under the 5 seconds of Node and Apache. A POST that crosses the
	// server's close cannot be repeated, so it is better for this side to close first.
	idleTimeout = 4 * time.Second
	// handshakeTimeout ends a handshake that its call has stopped waiting for.
	handshakeTimeout = time.Minute
	maxHeaderBytes   = 1 << 20
)

// Client holds the connections and credentials of one binding. It is safe for concurrent use.
type Client struct {
	endpoint  Endpoint
	transport *http.Transport
	maxBytes  int64

	authorization string
	digest        *digest.Transport
	// unusable is set if the credentials cannot be right.
	unusable *Error
}

// NewClient makes a client that refuses responses over maxBytes, unless that is 0.
func NewClient(binding schema.URLBinding, maxBytes int64) (*Client, error) {
	endpoint, err := NewEndpoint(binding.URL)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: endpoint, maxBytes: maxBytes, transport: &http.Transport{
		// This never sends loopback through a proxy.
		Proxy:                  http.ProxyFromEnvironment,
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: !binding.ValidateCertificate}, //nolint:gosec // The binding's choice.
		TLSHandshakeTimeout:    handshakeTimeout,
		MaxIdleConnsPerHost:    idleConnections,
		MaxIdleConns:           2 * idleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
	}}
	c.takeCredentials(binding)
	return c, nil
}

// Do makes a call. Its error is always an *Error.
func (c *Client) Do(ctx context.Context, request *Request) (*Response, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	response, err := c.follow(ctx, *request)
	if err != nil {
		return nil, explain(ctx, err)
	}
	return response, nil
}

// follow goes from hop to hop. Trust that is lost does not come back, or another
// server could choose which of the binding's URLs is called with its credentials.
func (c *Client) follow(ctx context.Context, hop Request) (*Response, error) {
	trusted := true
	for range maxRedirects + 1 {
		if trusted && !c.endpoint.sameOrigin(hop.URL) {
			trusted, hop.Header, hop.Cookies = false, harmlessHeaders(hop.Header), nil
		}
		answer, err := c.send(ctx, &hop, trusted)
		if err != nil {
			return nil, err
		}
		if !hop.Redirect || !redirects(answer) {
			return c.read(answer)
		}
		release(answer.Body)
		if err := hop.redirect(answer); err != nil {
			return nil, err
		}
	}
	return nil, errTooManyRedirects
}

func (c *Client) send(ctx context.Context, hop *Request, trusted bool) (answer *http.Response, err error) {
	for again := true; again; again = closedWhileIdle(err) {
		request := hop.outgoing(ctx)
		if trusted && request.Header["Authorization"] == nil {
			answer, err = c.sendAuthorized(request)
		} else {
			answer, err = c.transport.RoundTrip(request)
		}
	}
	if err == nil && hop.Cookies != nil {
		hop.Cookies.SetCookies(hop.URL, answer.Cookies())
	}
	return answer, err
}

// closedWhileIdle recognises an error that net/http does not export. It means that
// a kept connection ended before the request was put on it, so even a POST may go again.
func closedWhileIdle(err error) bool {
	return err != nil && err.Error() == "http: server closed idle connection"
}
