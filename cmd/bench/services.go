package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"millrace/schema"
)

// serviceWidth is the concurrency that the functions which call out are given.
const serviceWidth = 32

func widen(fn *schema.Function) {
	fn.Settings = schema.Settings{"worker_count": serviceWidth, "cpp_worker_thread_count": 1}
}

var curlCase = callCase{name: "curl", width: serviceWidth,
	code: `if (curl("POST", echo, {path: "/orders", body: doc}).body.id !== doc.id) throw "wrong result";`,
	prepare: func(_ context.Context, r *rig, fn *schema.Function, _ load) (bareCall, error) {
		server := httptest.NewServer(http.HandlerFunc(echo))
		r.onClose(server.Close)
		widen(fn)
		fn.Config.URLs = []schema.URLBinding{{Alias: "echo", URL: server.URL}}
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: serviceWidth}}
		return func(_ int, body []byte) error {
			response, err := client.Post(server.URL+"/orders", "application/json", bytes.NewReader(body))
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()
			if echoed, err := io.ReadAll(response.Body); err != nil || len(echoed) != len(body) {
				return fmt.Errorf("%d of %d bytes came back: %v", len(echoed), len(body), err)
			}
			return nil
		}, nil
	},
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // The caller checks what comes back.
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}
