package webcall

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
)

// Error is a call that gave no response, which a handler may catch. Its message
// never holds a credential, a path, a query, or anything that the server sent.
type Error struct {
	Message            string
	TimedOut, TooLarge bool
}

func (e *Error) Error() string { return e.Message }

var (
	errTooManyRedirects = failure("Number of redirects hit maximum amount")
	errBadRedirect      = failure("The server redirected to something other than an http or https URL")
)

func refusal(format string, arguments ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, arguments...)}
}

func failure(cause string) *Error { return refusal("Unable to perform the request: %s", cause) }

func tooLarge(maxBytes int64) *Error {
	err := failure(fmt.Sprintf("The response is larger than curl_max_allowed_resp_size (%d bytes)", maxBytes))
	err.TooLarge = true
	return err
}

func explain(ctx context.Context, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if ctx.Err() != nil {
		late := failure("Timeout was reached")
		late.TimedOut = true
		return late
	}
	return failure(describe(err))
}

// describe starts with libcurl's words, which handlers compare. It quotes only
// errors of known types: net/http's own can hold a URL or the server's reply.
func describe(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "Couldn't resolve host name: " + lookup.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "SSL peer certificate or SSH remote key was not OK: " + certificate.Err.Error()
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "SSL connect error: the server does not speak TLS"
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		if network.Op == "dial" || network.Op == "proxyconnect" {
			return "Couldn't connect to server: " + network.Error()
		}
		return "Failure when receiving data from the peer: " + network.Error()
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case corrupt, is(gzip.ErrHeader), is(gzip.ErrChecksum), is(zlib.ErrHeader), is(zlib.ErrChecksum):
		return "Unrecognized or bad HTTP Content or Transfer-Encoding"
	case is(io.ErrUnexpectedEOF):
		return "Transferred a partial file"
	case is(io.EOF):
		return "Server returned nothing (no headers, no data)"
	}
	return "Weird server reply"
}
