// Package console serves the web console. Its source is in ui, and the bundle made from that in dist.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed dist
var bundle embed.FS

// policy lets the page run its own files, talk to its own server, and turn no text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Files returns a handler for each of the console's paths. They hold no data, so anyone may have them.
func Files() map[string]http.Handler {
	entries, _ := bundle.ReadDir("dist") // It is embedded.
	files := map[string]http.Handler{"/": file("index.html")}
	for _, entry := range entries {
		files["/"+entry.Name()] = file(entry.Name())
	}
	return files
}

func file(name string) http.Handler {
	load := sync.OnceValues(func() (content []byte, tag string) {
		content, _ = bundle.ReadFile(path.Join("dist", name))
		// The tag is weak, as it stands for the compressed bytes too.
		return content, fmt.Sprintf(`W/"%.16x"`, sha256.Sum256(content))
	})
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, tag := load()
		for header, value := range map[string]string{
			"ETag": tag, "Cache-Control": "no-cache", "Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "no-referrer", "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(header, value)
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}))
}
