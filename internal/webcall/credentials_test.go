package webcall

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icholy/digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

var challenge = &digest.Challenge{Realm: "test", Nonce: "abc", QOP: []string{"auth"}}

func TestAuthorization(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.Header.Get("Authorization")) })
	withUser := strings.Replace(server.URL, "//", "//u:p%40@", 1)
	for want, binding := range map[string]schema.URLBinding{
		"":               {URL: server.URL, Auth: "no-auth", Username: "unused", Password: schema.SecretMask},
		"Basic YTpi":     {URL: withUser, Auth: "basic", Username: "a", Password: "b"},
		"Basic dTpwQA==": {URL: withUser, Auth: "no-auth"},
		"Bearer key":     {URL: server.URL, Auth: "bearer", BearerKey: "key\n"},
	} {
		c := bind(t, binding)
		assert.Equal(t, want, c.text("GET", ""))
		assert.Equal(t, "own", c.text("GET", "", func(r *Request) { r.Header.Set("Authorization", "own") }))
	}
	for key, want := range map[string]string{schema.SecretMask: "in place of its secret", "hunter2\nA: b": "control character"} {
		assert.ErrorContains(t, bind(t, schema.URLBinding{URL: server.URL, Auth: "bearer", BearerKey: key}).failure("GET", ""), want)
	}
}

func TestDigestRemembersItsChallenge(t *testing.T) {
	var requests atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if given, err := digest.ParseCredentials(r.Header.Get("Authorization")); err == nil {
			want, _ := digest.Digest(challenge, digest.Options{
				Method: r.Method, URI: r.RequestURI, Count: given.Nc, Cnonce: given.Cnonce, Username: "me", Password: "right"})
			if given.Response == want.Response {
				_, _ = io.Copy(w, r.Body)
				return
			}
		}
		if r.URL.Path != "/unexplained" {
			w.Header().Set("WWW-Authenticate", challenge.String())
		}
		http.Error(w, "no", http.StatusUnauthorized)
	})
	c := bind(t, schema.URLBinding{URL: server.URL, Auth: "digest", Username: "me", Password: "right"})
	for range 3 {
		assert.Equal(t, "body", c.text("POST", "x"))
	}
	assert.EqualValues(t, 4, requests.Load())

	for _, path := range []string{"x", "unexplained"} {
		response, err := bind(t, schema.URLBinding{URL: server.URL, Auth: "digest", Username: "me", Password: "wrong"}).try("GET", path)
		require.NoError(t, err)
		assert.Equal(t, http.StatusUnauthorized, response.Status)
	}
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	show := func(w http.ResponseWriter, r *http.Request) { _ = r.Header.Write(w) }
	var home *httptest.Server
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/back" {
			http.Redirect(w, r, home.URL+"/show", http.StatusFound)
			return
		}
		w.Header().Set("WWW-Authenticate", challenge.String())
		w.WriteHeader(http.StatusUnauthorized)
		show(w, r)
	})
	routes := map[string]string{"/near": "/show", "/away": other.URL, "/round": other.URL + "/back"}
	home = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/show":
			show(w, r)
		case r.Header.Get("Authorization") == "":
			w.Header().Set("WWW-Authenticate", challenge.String())
			w.WriteHeader(http.StatusUnauthorized)
		default:
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
			http.Redirect(w, r, routes[r.URL.Path], http.StatusTemporaryRedirect)
		}
	}))
	defer home.Close()
	secrets := func(r *Request) {
		r.Header.Set("X-Api-Key", "hunter2")
		r.Header.Set("Accept", "text/plain")
		r.Cookies, _ = cookiejar.New(nil)
	}
	for _, binding := range []schema.URLBinding{
		{URL: home.URL, Auth: "basic", Username: "me", Password: "pw"},
		{URL: home.URL, Auth: "digest", Username: "me", Password: "pw"},
		{URL: home.URL, Auth: "bearer", BearerKey: "key"},
		{URL: strings.Replace(home.URL, "//", "//me:pw@", 1)},
	} {
		c := bind(t, binding)
		assert.Regexp(t, `(?s)Authorization: .*Cookie: session=1.*X-Api-Key: hunter2`, c.text("GET", "near", secrets))
		for _, path := range []string{"away", "round"} {
			assert.Equal(t, "Accept: text/plain\r\nAccept-Encoding: deflate, gzip\r\nUser-Agent: millrace\r\n", c.text("GET", path, secrets), binding.Auth)
		}
	}
}

func TestRedirects(t *testing.T) {
	c := bind(t, schema.URLBinding{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(r.URL.Path[1:])
		switch {
		case err == nil:
			http.Redirect(w, r, "/end?a b", status)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, r.RequestURI, http.StatusFound)
		case r.URL.Path == "/bad":
			http.Redirect(w, r, "unknown:hunter2", http.StatusFound)
		default:
			body, _ := io.ReadAll(r.Body)
			_, _ = fmt.Fprint(w, r.Method, " ", string(body))
		}
	}).URL})
	for call, want := range map[string]string{
		"POST 301": "GET ", "POST 302": "GET ", "PUT 302": "PUT body", "PUT 303": "GET ", "POST 307": "POST body", "POST 308": "POST body", "POST 304": "",
	} {
		method, status, _ := strings.Cut(call, " ")
		assert.Equal(t, want, c.text(method, status), call)
	}
	response, err := c.try("GET", "302", func(r *Request) { r.Redirect = false })
	require.NoError(t, err)
	assert.Equal(t, http.StatusFound, response.Status)
	assert.EqualError(t, c.failure("GET", "loop"), "Unable to perform the request: Number of redirects hit maximum amount")
	assert.Equal(t, errBadRedirect, c.failure("GET", "bad"))
}
