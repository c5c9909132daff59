package webcall

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

func TestCompressionAndTheSizeCap(t *testing.T) {
	// The path is FORMAT/SIZE, and a negative size never ends.
	c := bind(t, schema.URLBinding{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		format, number, _ := strings.Cut(r.URL.Path[1:], "/")
		size, _ := strconv.Atoi(number)
		var out io.Writer = w
		switch format {
		case "gzip":
			out = gzip.NewWriter(w)
		case "zlib":
			out, format = zlib.NewWriter(w), "deflate"
		case "deflate":
			out, _ = flate.NewWriter(w, flate.BestSpeed)
		}
		w.Header().Set("Content-Encoding", format)
		for size < 0 {
			if _, err := out.Write(make([]byte, 1<<16)); err != nil || r.Context().Err() != nil {
				return
			}
		}
		_, _ = fmt.Fprint(out, strings.Repeat("x", size))
		if closer, ok := out.(io.Closer); ok {
			_ = closer.Close()
		}
	}).URL})
	for _, format := range []string{"identity", "gzip", "zlib", "deflate"} {
		assert.Equal(t, strings.Repeat("x", testMaxBytes), c.text("GET", fmt.Sprint(format, "/", testMaxBytes)), format)
		assert.Empty(t, c.text("HEAD", format+"/1"), format)
		assert.True(t, c.failure("GET", fmt.Sprint(format, "/", testMaxBytes+1)).TooLarge, format)
		assert.True(t, c.failure("GET", format+"/-1").TooLarge, format)
	}
}

func TestFailuresNameTheCauseAndNoSecret(t *testing.T) {
	for reply, want := range map[string]string{
		"":                             "Server returned nothing",
		"GET /?token=hunter2 \r\n\r\n": "Weird server reply",
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort":                         "Transferred a partial file",
		"HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n":                       "curl_max_allowed_resp_size",
		"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nthis is not gzip":         "bad HTTP Content",
		"HTTP/1.1 302 Found\r\nLocation: /%zz?hunter2\r\nConnection: close\r\n\r\n": "redirected to something other",
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { hangUp(w, reply) })
		assert.ErrorContains(t, bind(t, schema.URLBinding{URL: server.URL}).failure("GET", "hunter2"), want)
	}

	stalled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	c := bind(t, schema.URLBinding{URL: strings.Replace(stalled.URL, "//", "//me:hunter2@", 1)})
	assert.True(t, c.failure("GET", "", func(r *Request) { r.Timeout = 50 * time.Millisecond }).TimedOut)
	assert.ErrorContains(t, bind(t, schema.URLBinding{URL: strings.Replace(stalled.URL, "http", "https", 1)}).failure("GET", ""), "does not speak TLS")

	selfSigned := httptest.NewUnstartedServer(http.NotFoundHandler())
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	assert.ErrorContains(t, bind(t, schema.URLBinding{URL: selfSigned.URL, ValidateCertificate: true}).failure("GET", ""), "unknown authority")
}

func TestASwitchOfProtocolsHasNoBodyToWaitFor(t *testing.T) {
	c := bind(t, schema.URLBinding{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		connection, _, _ := w.(http.Hijacker).Hijack()
		defer func() { _ = connection.Close() }()
		_, _ = fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nframe")
		_ = connection.SetDeadline(time.Now().Add(5 * time.Second))
		_, _ = io.Copy(io.Discard, connection)
	}).URL})
	assert.Empty(t, c.text("GET", "", func(r *Request) { r.Timeout = time.Second }))
}

func hangUp(w http.ResponseWriter, lastWords string) {
	connection, _, _ := w.(http.Hijacker).Hijack()
	_, _ = fmt.Fprint(connection, lastWords)
	_ = connection.Close()
}

func TestOnlyIdempotentCallsAreRepeatedOnABrokenConnection(t *testing.T) {
	for method, repeated := range map[string]bool{"GET": true, "PUT": true, "DELETE": true, "POST": false, "PATCH": false} {
		var arrivals atomic.Int32
		c := bind(t, schema.URLBinding{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.NotContains(t, r.Header, "Idempotency-Key")
			_, _ = io.Copy(io.Discard, r.Body)
			if arrivals.Add(1) == 2 {
				hangUp(w, "")
			}
		}).URL})
		c.text("GET", "")
		_, err := c.try(method, "")
		assert.Equal(t, repeated, err == nil, method)
		assert.Equal(t, repeated, arrivals.Load() == 3, method)
	}
}

func TestAPostSurvivesAConnectionThatClosedWhileIdle(t *testing.T) {
	var arrivals atomic.Int32
	server := serve(t, func(http.ResponseWriter, *http.Request) { arrivals.Add(1) })
	c := bind(t, schema.URLBinding{URL: server.URL})
	c.text("GET", "")
	// The server closes after the connection has left the pool, and before it is written to.
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if got.Reused {
			server.CloseClientConnections()
			assert.Eventually(t, func() bool { return got.Conn.SetDeadline(time.Time{}) != nil }, 10*time.Second, time.Millisecond)
		}
	}})
	_, err := c.Do(ctx, &Request{Method: "POST", URL: &c.endpoint.base, Body: []byte("body"), Timeout: 20 * time.Second})
	assert.NoError(t, err)
	assert.EqualValues(t, 2, arrivals.Load())
}

func TestConnectionsAreReusedByManyCallers(t *testing.T) {
	var arrived, finished sync.WaitGroup
	var mu sync.Mutex
	peers := map[string]bool{}
	c := bind(t, schema.URLBinding{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		peers[r.RemoteAddr] = true
		mu.Unlock()
		arrived.Done()
		arrived.Wait()
		_, _ = fmt.Fprint(w, "ok")
	}).URL})
	c.transport.IdleConnTimeout = 0
	for range 2 {
		arrived.Add(idleConnections)
		for range idleConnections {
			finished.Go(func() {
				_, err := c.try("GET", "")
				assert.NoError(t, err)
			})
		}
		finished.Wait()
	}
	assert.Len(t, peers, idleConnections)
}
