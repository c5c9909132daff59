package sandbox_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/schema"
)

func call(t *testing.T, server *sandbox.Server, method, path, form, password string) *http.Response {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+server.MgmtAddr()+path, strings.NewReader(form))
	require.NoError(t, err)
	request.SetBasicAuth(user, password)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := (&http.Client{Timeout: patience}).Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// manage calls a route under /pools/default/buckets and returns the body.
func manage(t *testing.T, server *sandbox.Server, method, path, form string, wantStatus int) string {
	t.Helper()
	response := call(t, server, method, "/pools/default/buckets"+path, form, password)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, wantStatus, response.StatusCode, string(body))
	return string(body)
}

func TestKeyspacesOverHTTP(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	for _, step := range []struct {
		method, path, form string
		status             int
		body               string
	}{
		{"POST", "", "name=my.logs&ramQuota=100", 202, ""},
		{"POST", "", "name=my.logs", 400, `{"errors":{"name":"Bucket with given name already exists"}}`},
		{"POST", "", "name=a/b", 400, "letters, digits"},
		{"POST", "", "name=fast&bucketType=memcached", 400, "no other type"},
		{"POST", "/my.logs/scopes", "name=app", 200, `{"uid":"1"}`},
		{"POST", "/my.logs/scopes", "name=app", 400, `Scope with name \"app\" already exists`},
		{"POST", "/my.logs/scopes", "name=_app", 400, "not start with _"},
		{"POST", "/my.logs/scopes/app/collections", "name=lines&maxTTL=60", 200, `{"uid":"2"}`},
		{"POST", "/my.logs/scopes/none/collections", "name=lines", 404, `Scope with name \"none\" is not found`},
		{"GET", "/my.logs/scopes", "", 200, `{"history":false,"maxTTL":60,"name":"lines","uid":"8"}`},
		{"DELETE", "/my.logs/scopes/app/collections/none", "", 404, `Collection with name \"none\" is not found`},
		{"DELETE", "/my.logs/scopes/_default", "", 400, "cannot be dropped"},
		{"GET", "/none/scopes", "", 404, "not found"},
	} {
		require.Contains(t, manage(t, server, step.method, step.path, step.form, step.status), step.body)
	}
	var buckets []struct{ Name string }
	require.NoError(t, json.Unmarshal([]byte(manage(t, server, "GET", "", "", 200)), &buckets))
	require.Equal(t, []struct{ Name string }{{"my.logs"}, {bucket}}, buckets)

	require.Equal(t, http.StatusUnauthorized, call(t, server, "GET", "/pools/default/buckets", "", "wrong").StatusCode)
	require.ErrorContains(t, server.CreateKeyspace(schema.NewKeyspace(bucket, "*", "*")), `scope "*" must be`)
}

func TestMaxTTLCapsExpiry(t *testing.T) {
	t.Parallel()
	server, c := start(t)
	manage(t, server, "PATCH", "/shop/scopes/_default/collections/_default", "maxTTL=100", 200)
	for asked, want := range map[uint32]int64{0: 100, 40: 40, 1000: 100} {
		c.setExpiring("a", "1", asked)
		at, err := strconv.ParseInt(c.xattr("a", "$document.exptime"), 10, 64)
		require.NoError(t, err)
		require.InDelta(t, time.Now().Unix()+want, at, patience.Seconds())
	}
}

func TestConfigStreamFollowsTheManifest(t *testing.T) {
	t.Parallel()
	server := open(t, sandbox.Options{})
	configs := json.NewDecoder(call(t, server, "GET", "/pools/default/bs/shop", "", password).Body)
	var before, after struct {
		Rev                    int
		CollectionsManifestUID string
	}
	require.NoError(t, configs.Decode(&before))
	manage(t, server, "POST", "/shop/scopes", "name=app", 200)
	require.NoError(t, configs.Decode(&after))
	require.Greater(t, after.Rev, before.Rev)
	require.Equal(t, "1", after.CollectionsManifestUID)
	require.NoError(t, server.Close(), "an open config stream does not hold up Close")
}
