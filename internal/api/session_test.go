package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/catalog"
	"millrace/schema"
)

// peer is another process of the same installation.
func (h harness) peer(o Options) harness {
	o.Catalog, o.Store, o.Deployments, o.Logger = h.services.Catalog, h.services.Store, h.services.Deployments, slog.New(slog.DiscardHandler)
	h.Handler = New(o)
	return h
}

// asConsole also sends the admin's password, as a browser that remembers it would.
func (h harness) asConsole(request, body string, cookie *http.Cookie, edits ...func(*http.Request)) *httptest.ResponseRecorder {
	return h.send(request, strings.NewReader(body), append([]func(*http.Request){func(r *http.Request) {
		r.Host = "localhost"
		r.Header.Set(consoleHeader, "1")
		if cookie != nil {
			r.AddCookie(cookie)
		}
	}}, edits...)...)
}

func (h harness) signIn(body string, edits ...func(*http.Request)) *http.Cookie {
	response := h.asConsole("POST /api/v1/session", body, nil, edits...)
	require.Equal(h.t, http.StatusOK, response.Code, "%s", response.Body)
	cookie, err := http.ParseSetCookie(response.Header().Get("Set-Cookie"))
	require.NoError(h.t, err)
	return cookie
}

func (h harness) admits(cookie *http.Cookie, edits ...func(*http.Request)) bool {
	code := h.asConsole("GET /api/v1/overview", "", cookie, edits...).Code
	require.Contains(h.t, []int{http.StatusOK, http.StatusUnauthorized}, code)
	return code == http.StatusOK
}

func TestSessions(t *testing.T) {
	h := start(t)
	other := h.peer(Options{Password: password, SignInToken: "link"})
	const admin, ann = `{"user": "admin", "password": "` + password + `"}`, `{"user": "ann", "password": "first password"}`

	assert.JSONEq(t, `{"user": null}`, h.asConsole("GET /api/v1/session", "", nil).Body.String())
	for _, wrong := range []string{`{}`, `{"token": "link"}`, `{"user": "admin", "password": "no"}`} {
		refused := h.asConsole("POST /api/v1/session", wrong, nil)
		assert.Equal(t, http.StatusUnauthorized, refused.Code, wrong)
		assert.Empty(t, refused.Header().Get("Set-Cookie"))
	}
	assert.Empty(t, h.asConsole("GET /api/v1/overview", "", nil).Header().Get("WWW-Authenticate"), "no browser may prompt")

	cookie := other.signIn(`{"token": "link"}`)
	assert.True(t, cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode && cookie.MaxAge > 0 && !cookie.Secure, cookie.Raw)
	assert.True(t, h.signIn(admin, withHeader("Origin", "https://localhost")).Secure)
	assert.JSONEq(t, `{"user": "admin", "roles": ["admin"]}`, h.asConsole("GET /api/v1/session", "", cookie).Body.String())
	assert.False(t, h.admits(cookie, withHeader(consoleHeader, ""), withHeader("Authorization", "")), "a link carries the cookie too")
	assert.False(t, h.peer(Options{Password: "another"}).admits(cookie))
	for _, value := range []string{"", "x", ":admin", "x:*", "x:" + strings.Repeat("a", 5000)} {
		assert.False(t, h.admits(&http.Cookie{Name: cookie.Name, Value: value}))
	}
	for _, request := range []string{"POST /api/v1/session", "DELETE /api/v1/session", "DELETE /api/v1/functions"} {
		assert.Equal(t, http.StatusForbidden, h.asConsole(request, admin, cookie, withHeader("Sec-Fetch-Site", "same-site")).Code, request)
	}

	second := h.signIn(admin)
	require.True(t, other.admits(cookie))
	assert.Contains(t, h.asConsole("DELETE /api/v1/session", "", cookie).Header().Get("Set-Cookie"), "Max-Age=0")
	assert.False(t, other.admits(cookie))
	require.True(t, other.admits(second))
	_, err := h.services.Catalog.Sessions().Modify(t.Context(), catalog.TextKey("admin"), func(sessions *schema.Sessions, _ bool) error {
		sessions.Open[len(sessions.Open)-1].Expires = time.Now()
		return nil
	})
	require.NoError(t, err)
	assert.False(t, h.admits(second))

	h.play([]step{{"POST /api/v1/users/ann", `{"password": "first password", "roles": ["read_only"]}`, 200, ""}})
	cookie = h.signIn(ann)
	assert.Equal(t, http.StatusForbidden, other.asConsole("GET /api/v1/keys?keyspace=in", "", cookie).Code)
	assert.False(t, h.admits(&http.Cookie{Name: cookie.Name, Value: strings.Replace(cookie.Value, ":ann", ":admin", 1)}))
	h.play([]step{{"PATCH /api/v1/users/ann", `{"password": "second password"}`, 200, ""}})
	assert.False(t, other.admits(cookie))
	cookie = h.signIn(strings.Replace(ann, "first", "second", 1))
	require.True(t, other.admits(cookie))
	h.play([]step{{"DELETE /api/v1/users/ann", "", 200, ""}})
	assert.False(t, other.admits(cookie))

	t.Run("hosts", func(t *testing.T) {
		h.t = t
		listing := h.peer(Options{Password: password, AllowedHosts: []string{"Millrace", "*.example.com"}})
		for _, c := range []struct {
			server          harness
			request, header string
			status          int
		}{
			{h, "GET http://api.millrace.svc:8096/api/v1/status", "", 200},
			{h, "GET http://[::1]:8096/", "", 200},
			{h, "GET http://LOCALHOST.:1/", "", 200},
			{h, "GET https://other.test/", "", 200},
			{h, "GET http://other.test/", "", 403},
			{h, "GET http://127.0.0.1.other.test/", "", 403},
			{h, "GET http://other.test/api/v1/session", consoleHeader, 403},
			{h, "GET http://other.test/api/v1/status", "Origin", 403},
			{listing, "GET http://millrace:8096/", "", 200},
			{listing, "GET http://a.example.com/", "", 200},
			{listing, "GET http://10.0.0.1/metrics", "", 200},
			{listing, "GET http://other.test/healthz", "", 200},
			{listing, "GET http://other.test/api/v1/status", "", 403},
			{listing, "GET https://notexample.com/", "", 403},
		} {
			assert.Equal(t, c.status, c.server.send(c.request, nil, withHeader(c.header, "http://other.test")).Code, "%s %s", c.request, c.header)
		}
	})
}
