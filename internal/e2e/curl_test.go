package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestCurl(t *testing.T) {
	w := start(t)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer hunter2" || r.URL.Path == "/v1/missing":
			http.NotFound(out, r)
		case r.URL.Path == "/v1/large":
			_, _ = fmt.Fprint(out, strings.Repeat("x", 1<<20+1))
		case r.URL.Path == "/v1/slow":
			<-r.Context().Done()
		default:
			out.Header().Set("Content-Type", "application/json")
			body, _ := io.ReadAll(r.Body)
			_, _ = fmt.Fprintf(out, `{"got":%s,"before":%s}`, body, w.get(dst, "before"))
		}
	}))
	defer server.Close()
	w.put("echo", `{"n":12345678901234567891}`)
	for _, key := range []string{"missing", "large", "slow"} {
		w.put(key, `{}`)
	}
	w.deploy("f", `function OnUpdate(doc, meta) {
		log(api);
		if (doc.n) dst["before"] = true;
		var response = curl(doc.n ? "POST" : "GET", api, {path: meta.id, params: {key: "hunter" + 2}, body: doc.n && doc, timeout: meta.id === "slow" ? 1 : 30});
		dst[meta.id] = response.status === 200 ? response.body : response.status;
	}`, setting("curl_max_allowed_resp_size", 1.0), func(fn *schema.Function) {
		fn.Config.URLs = []schema.URLBinding{{Alias: "api", URL: server.URL + "/v1", Auth: "bearer", BearerKey: "hunter2"}}
	})
	counters := w.Wait("f")
	assert.Equal(t, map[string]string{"before": "true", "echo": `{"got":{"n":12345678901234567891},"before":true}`, "missing": "404"}, w.dump(dst))
	assert.Subset(t, counters, schema.Counters{
		schema.CurlGets: 3, schema.CurlPosts: 1, schema.CurlSuccesses: 2, schema.CurlNon200: 1,
		schema.CurlFailures: 2, schema.CurlTimeouts: 1, schema.CurlTooLarge: 1, schema.DeadLetters: 2,
	})
	var logged string
	w.Until("the failures are logged", func() bool {
		logged = strings.Join(w.Logged("f"), "\n")
		return strings.Contains(logged, "CurlError: Unable to perform the request: Timeout was reached")
	})
	assert.NotContains(t, logged, "hunter2")

	require.NoError(t, w.Catalog.EditServerConfig(w.Ctx, func(config *schema.ServerConfig) error {
		*config = schema.ServerConfig{"enable_curl": false}
		return nil
	}))
	w.Until("the running function is refused", func() bool {
		w.put("missing", `{}`)
		w.Wait("f")
		return strings.Contains(strings.Join(w.Logged("f"), "\n"), "CurlError: curl is turned off by the server setting enable_curl")
	})
}
