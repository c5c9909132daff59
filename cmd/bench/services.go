package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/api/wire"
	"millrace/internal/sandbox/querytest"
	"millrace/schema"
)

// serviceWidth is how many calls to a service are in flight.
const serviceWidth = 32

var curlCase = callCase{name: "curl", width: serviceWidth,
	code: `if (curl("POST", echo, {path: "/orders", body: doc}).body.id !== doc.id) throw "wrong result";`,
	prepare: func(_ context.Context, r *rig, fn *schema.Function, _ load) (bareCall, error) {
		server := httptest.NewServer(http.HandlerFunc(echo))
		r.onClose(server.Close)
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

// queryCase has a stand-in service send a bound parameter back as the only row.
var queryCase = callCase{name: "query", width: serviceWidth,
	code: `
		let id;
		const rows = SELECT RAW $doc;
		for (const row of rows) id = row.id;
		if (id !== doc.id) throw "wrong result";`,
	prepare: func(_ context.Context, r *rig, _ *schema.Function, _ load) (bareCall, error) {
		server, err := querytest.Start(querytest.Options{User: wire.User, Password: r.password, Unrecorded: true,
			Answer: func(request *querytest.Request) querytest.Reply {
				return querytest.Rows(string(request.Fields["$doc"]))
			}})
		if err != nil {
			return nil, err
		}
		r.onClose(server.Close)
		r.Sandbox.AdvertiseQueries(server.Port())
		agent, err := r.bareAgent()
		return func(_ int, body []byte) error { return bareQuery(agent, body) }, err
	},
}

func bareQuery(agent *gocbcore.Agent, body []byte) error {
	rows, err := call(func(done func(*gocbcore.N1QLRowReader, error)) (gocbcore.PendingOp, error) {
		payload := fmt.Appendf(nil, `{"statement":"SELECT RAW $doc","$doc":%s}`, body)
		return agent.N1QLQuery(gocbcore.N1QLQueryOptions{Payload: payload, Deadline: time.Now().Add(time.Minute)}, done)
	})
	if err != nil {
		return err
	}
	if rows.NextRow() == nil || rows.NextRow() != nil {
		return errors.Join(errors.New("the query did not give one row"), rows.Err())
	}
	return rows.Err()
}
