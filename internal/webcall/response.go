package webcall

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
)

// Response is a server's answer, of any status. Body is decompressed. It is all the caller's to keep and change.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

func (c *Client) read(answer *http.Response) (*Response, error) {
	defer func() { _ = answer.Body.Close() }()
	if answer.TransferEncoding != nil {
		answer.Header["Transfer-Encoding"] = answer.TransferEncoding
	}
	response := &Response{Status: answer.StatusCode, Header: answer.Header}
	// After a 101 the body is the connection itself, which no timeout closes.
	if answer.Body == http.NoBody || answer.StatusCode == http.StatusSwitchingProtocols {
		return response, nil
	}
	encoding := strings.ToLower(answer.Header.Get("Content-Encoding"))
	if c.maxBytes > 0 && encoding == "" && answer.ContentLength > c.maxBytes {
		return nil, tooLarge(c.maxBytes)
	}
	decoded, err := decompress(answer.Body, encoding)
	if err != nil {
		return nil, err
	}
	if c.maxBytes > 0 {
		decoded = io.LimitReader(decoded, c.maxBytes+1)
	}
	if response.Body, err = io.ReadAll(decoded); err != nil {
		return nil, err
	}
	if c.maxBytes > 0 && int64(len(response.Body)) > c.maxBytes {
		return nil, tooLarge(c.maxBytes)
	}
	if encoding == "deflate" {
		// Its reader stops short of the body's end.
		release(answer.Body)
	}
	return response, nil
}

// decompress leaves an encoding that it does not know as it is.
func decompress(body io.Reader, encoding string) (io.Reader, error) {
	if encoding != "gzip" && encoding != "x-gzip" && encoding != "deflate" {
		return body, nil
	}
	buffered := bufio.NewReader(body)
	start, err := buffered.Peek(2)
	switch {
	case len(start) == 0 && err == io.EOF:
		return http.NoBody, nil
	case err != nil:
		return nil, err
	case encoding != "deflate":
		return gzip.NewReader(buffered)
	case start[0]&0x0f == 8 && binary.BigEndian.Uint16(start)%31 == 0:
		// Some servers leave out this header, which RFC 1950 defines.
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}

// release reads the rest of a short body, so that its connection can be used again.
func release(body io.ReadCloser) {
	_, _ = io.CopyN(io.Discard, body, 4<<10)
	_ = body.Close()
}
