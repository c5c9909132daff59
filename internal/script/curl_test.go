package script

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/jsonscan"
	"millrace/internal/webcall"
	"millrace/schema"
)

type clientHost struct{ *webcall.Client }

func (h clientHost) Curl(ctx context.Context, _ int, request *webcall.Request) (*webcall.Response, error) {
	return h.Do(ctx, request)
}

// site is a server whose /base is bound as api.
type site struct {
	t       *testing.T
	binding schema.URLBinding
}

func newSite(t *testing.T, handler http.HandlerFunc) site {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return site{t, schema.URLBinding{Alias: "api", URL: server.URL + "/base", Auth: "bearer", BearerKey: "hunter2", AllowCookies: true}}
}

func (s site) compile(body string, options ...option) *Program {
	return compile(s.t, updating(body), append(options, func(fn *schema.Function) { fn.Config.URLs = []schema.URLBinding{s.binding} })...)
}

func (s site) start(program *Program) (*Runtime, *memoryHost) {
	client, err := webcall.NewClient(s.binding, 0)
	require.NoError(s.t, err)
	runtime, host := start(s.t, program)
	host.WebHost = clientHost{client}
	return runtime, host
}

// eval gives an expression's value, as text if it is a string, or the message of its CurlError.
func (s site) eval(expression string, options ...option) string {
	runtime, host := s.start(s.compile(`
		var value;
		try { value = `+expression+`; } catch (e) { if (!(e instanceof CurlError)) throw e; value = e.message; }
		dst.out = value;`, options...))
	require.NoError(s.t, runtime.Run(mutation(`{"id": 12345678901234567891}`)), expression)
	text := host.docs["out"].body
	if text[0] == '"' {
		return jsonscan.Unquote(text)
	}
	return text
}

func TestCurlBuildsURLs(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.RequestURI) })
	const pairs = `params: {k: "a@1", "p%41": "x=%20%"}`
	for request, want := range map[string]string{
		`undefined`: "/base",
		`{headers: {Host: "127.0.0.1", Count: 1}}`:                          "/base",
		`{params: {"a=b": "c@d=e&f+g#h %20"}, url_encode_version: "7.2.0"}`: "/base?a%3Db=c@d=e%26f%2Bg%23h%20%20",
		`{path: "/a/", params: null}`:                                       "/base/a/",
		`{path: "?a=1", params: {b: 2}}`:                                    "/base?a=1&b=2",
		`{path: "p@th é#1?k=v@1 2&j=a=b"}`:                                  "/base/p@th%20%C3%A9%231?k=v@1%202&j=a=b",
		`{params: {id: doc.id, list: ["a"], on: true, q: "a&admin=1"}}`:     "/base?id=12345678901234567891&list=%5B%22a%22%5D&on=true&q=a%26admin%3D1",
		`{` + pairs + `}`:                                                   "/base?k=a%401&p%41=x%3D%20%25",
		`{` + pairs + `, url_encode_version: "6.6.2"}`:                      "/base?k=a%401&p%2541=x%3D%2520%25",
		`{params: "k=v@1&j=a=b"}`:                                           "/base?k=v@1&j=a=b",
		`{params: "k=v@1&j=a=b", url_encode_version: "6.6.2"}`:              "/base?k%3Dv%401%26j%3Da%3Db",
		`{params: "k=v@1&j=a=b", url_encode_version: "7.1.0"}`:              "/base?k=v%401&j=a%3Db",
		`{path: "p@th/b?k=v@1=2", url_encode_version: "7.1.0"}`:             "/base/p%40th/b?k=v%401%3D2",
	} {
		assert.Equal(t, want, s.eval(`curl("GET", api, `+request+`).body`), request)
	}
	assert.Equal(t, "/base?k%3Dv", s.eval(`curl("GET", api, {params: "k=v"}).body`, setting("language_compatibility", "6.6.2")))
}

func TestCurlEncodesBodies(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %s", r.Method, r.Header.Get("Content-Type"), body)
	})
	for request, want := range map[string]string{
		`{}`:                                              " ",
		`{body: "é"}`:                                     "text/plain é",
		`{body: "é", encoding: "BINARY"}`:                 "application/octet-stream é",
		`{body: "a", encoding: "JSON"}`:                   `application/json "a"`,
		`{body: "", encoding: "JSON"}`:                    `application/json ""`,
		`{body: '{"a": 1}', encoding: "JSON"}`:            `application/json {"a": 1}`,
		`{body: {n: doc.id}}`:                             `application/json {"n":12345678901234567891}`,
		`{body: "a=b c&d=%2C", encoding: "FORM"}`:         "application/x-www-form-urlencoded a=b%20c&d=%2C",
		`{body: {a: "%2C&", b: {}}, encoding: "FORM"}`:    "application/x-www-form-urlencoded a=%252C%26&b=%7B%7D",
		`{body: new Uint8Array([104, 105]).buffer}`:       "application/octet-stream hi",
		`{body: [], headers: {"content-type": "my/own"}}`: "my/own []",
	} {
		assert.Equal(t, "PATCH "+want, s.eval(`curl("PATCH", api, `+request+`).body`), request)
	}
}

func TestCurlDecodesResponses(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = []string{r.Header.Get("Accept")}
		w.Header()["ETag"], w.Header()["Date"] = []string{"a", "b"}, nil
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, r.Body)
	})
	call := func(mediaType, body string) string {
		return fmt.Sprintf(`curl("POST", api, {headers: {Accept: %q}, body: %q})`, mediaType, body)
	}
	for expression, want := range map[string]string{
		call("text/csv", "é"):                                                       `{"status":418,"headers":{"Content-Length":"2","Content-Type":"text/csv","Etag":"a, b"},"body":"é"}`,
		call(jsonType, "") + ".body":                                                "null",
		call(formType, "a=b+c%26&d=") + ".body":                                     `{"a":"b c&","d":""}`,
		call(formType, "a%20b") + ".body":                                           "a b",
		call("image/png", "abc") + ".body.byteLength":                               "3",
		call("Application/JSON; charset=utf-8", `{"n":9007199254740993}`) + ".body": `{"n":9007199254740993}`,
		call(jsonType, `{"secret`):                                                  "The response, with status 418, says that it is JSON but is not valid UTF-8 JSON",
		`(h => [h.ETag, h.etag, "ETAG" in h, h.hasOwnProperty("ETag"), h.other === undefined])(curl("HEAD", api).headers)`: `["a, b","a, b",true,true,true]`,
	} {
		got, _, _ := strings.Cut(s.eval(expression), " of at most")
		assert.Equal(t, want, got, expression)
	}
	assert.Equal(t, `[" application/json\r\n",1]`,
		s.eval(`(r => [r.headers["Content-Type"], r.body])(`+call(jsonType, "1")+`)`, setting("language_compatibility", "6.6.2")))
}

func TestCurlRefusesBadArgumentsBeforeCalling(t *testing.T) {
	s := newSite(t, func(_ http.ResponseWriter, r *http.Request) { t.Error("called", r.RequestURI) })
	for arguments, want := range map[string]string{
		`"TRACE", api`:                                             "method should be one of DELETE, GET",
		`"GET", {}`:                                                "alias of a URL binding",
		`"GET", dst`:                                               "alias of a URL binding",
		`"GET", api, "/a"`:                                         "request should be an object",
		`"GET", api, {path: 1}`:                                    "'path' should be a string",
		`"GET", api, {path: "../a"}`:                               "climbs out",
		`"GET", api, {params: 1}`:                                  "'params' should be",
		`"GET", api, {timeout: "1"}`:                               "'timeout' should be a positive integer",
		`"GET", api, {timeout: -1}`:                                "'timeout' should be a positive integer",
		`"GET", api, {timeout: 1.5}`:                               "'timeout' should be a positive integer",
		`"GET", api, {redirect: "n"}`:                              "'redirect' should be a boolean",
		`"GET", api, {url_encode_version: "8"}`:                    "'url_encode_version' should be one of",
		`"GET", api, {headers: {host: "other.invalid"}}`:           "only the binding's own host",
		`"GET", api, {headers: ["a"]}`:                             "'headers' should be an object",
		`"GET", api, {headers: {Key: doc.missing}}`:                "header Key should be a string",
		`"GET", api, {headers: {Key: "hunter2\r\nAdmin: 1"}}`:      "header Key has a line break",
		`"GET", api, {headers: {"Key: hunter2": ""}}`:              "header's name",
		`"PUT", api, {body: {}, encoding: "TEXT"}`:                 "'encoding' should be JSON",
		`"PUT", api, {body: new ArrayBuffer(1), encoding: "JSON"}`: "'encoding' should be BINARY",
		`"PUT", api, {body: "", encoding: "XML"}`:                  "'encoding' should be one of",
		`"PUT", api, {body: log}`:                                  "'body' should be",
	} {
		message := s.eval("curl(" + arguments + ")")
		assert.Contains(t, message, want, arguments)
		assert.NotContains(t, message, "hunter2")
	}
	assert.Equal(t, `[{},[],"[object Object]"]`, s.eval(`[api, Reflect.ownKeys(api), String(api)]`))
}

func TestCookiesStayInTheirRuntime(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
		_, _ = fmt.Fprint(w, "sent:", r.Header.Get("Cookie"))
	})
	const twice = `log(curl("GET", api).body, curl("GET", api).body)`
	program := s.compile(twice)
	for range 2 {
		runtime, host := s.start(program)
		require.NoError(t, runtime.Run(mutation(`{}`)))
		assert.Equal(t, []string{`"sent:" "sent:session=1" `}, host.logs)
	}
	s.binding.AllowCookies = false
	assert.Equal(t, "sent:", s.eval(`(curl("GET", api), curl("GET", api).body)`))
}

func TestCurlTimeouts(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	short := setting("execution_timeout", 1.0)
	assert.Equal(t, "Unable to perform the request: Timeout was reached", s.eval(`curl("GET", api)`, short))

	runtime, host := s.start(s.compile(`try { curl("GET", api, {timeout: 1e300}); } catch (e) { log(e); }`, short))
	assert.ErrorIs(t, runtime.Run(mutation(`{}`)), ErrTimeout)
	assert.Empty(t, host.logs)
}
