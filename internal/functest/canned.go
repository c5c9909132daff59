package functest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"millrace/internal/outline"
	"millrace/internal/store"
	"millrace/internal/webcall"
	"millrace/schema"
)

// reply answers the calls that have its method, and its text in their URL.
type reply struct {
	Method, URL, Error string
	Response           webcall.Response
}

// answer is for the statements that have its text.
type answer struct {
	Statement, Error string
	Rows             [][]byte
}

func readReply(node outline.Node) reply {
	node.Only("method", "url", "status", "headers", "body", "error")
	r := reply{Method: node.Get("method").Text(), URL: node.Get("url").Text(), Error: node.Get("error").Text(),
		Response: webcall.Response{Status: http.StatusOK, Header: http.Header{}, Body: node.Get("body").JSON()}}
	if status := node.Get("status"); status.Given() {
		if r.Response.Status, _ = strconv.Atoi(status.Text()); r.Response.Status < 100 || r.Response.Status > 599 {
			status.Failf("this must be an HTTP status, from 100 to 599")
		}
	}
	if body := r.Response.Body; len(body) > 0 && body[0] == '"' {
		r.Response.Body = []byte(node.Get("body").Text())
		r.Response.Header.Set("Content-Type", "text/plain")
	} else if len(body) > 0 {
		r.Response.Header.Set("Content-Type", "application/json")
	}
	for _, header := range node.Get("headers").Pairs() {
		r.Response.Header.Set(header.Name, header.Value.Text())
	}
	return r
}

func readAnswer(node outline.Node) answer {
	node.Only("statement", "rows", "error")
	return answer{oneLine(node.Get("statement").Text()), node.Get("error").Text(), each(node.Get("rows"), func(row outline.Node) []byte { return row.JSON() })}
}

func oneLine(statement string) string { return strings.Join(strings.Fields(statement), " ") }

// canned gives out each value that matches once, in order, and then repeats the last.
type canned[T any] struct {
	values []T
	used   map[int]bool
}

func (c canned[T]) next(matches func(*T) bool) (found *T) {
	for i := range c.values {
		if matches(&c.values[i]) {
			if found = &c.values[i]; !c.used[i] {
				c.used[i] = true
				break
			}
		}
	}
	return found
}

// Curl implements consumer.World.
func (w *world) Curl(request *webcall.Request) (*webcall.Response, error) {
	address := *request.URL
	address.User = nil
	url, headers := address.String(), map[string]any{}
	for name := range request.Header {
		headers[strings.ToLower(name)] = request.Header.Get(name)
	}
	call := map[string]any{"method": request.Method, "url": url, "headers": headers, "body": nil}
	if strings.Contains(request.Header.Get("Content-Type"), "json") && json.Valid(request.Body) {
		call["body"] = decoded(request.Body)
	} else if len(request.Body) > 0 {
		call["body"] = string(request.Body)
	}
	w.note(calls, call)
	found := w.replies.next(func(r *reply) bool {
		return (r.Method == "" || strings.EqualFold(r.Method, request.Method)) && strings.Contains(url, r.URL)
	})
	if found == nil {
		w.stop(fmt.Errorf("no reply is given for %s %s: add one under given.curl", request.Method, url))
		found = &reply{Error: "no reply is given"}
	}
	if found.Error != "" {
		return nil, &webcall.Error{Message: found.Error}
	}
	return &webcall.Response{Status: found.Response.Status, Header: found.Response.Header.Clone(), Body: found.Response.Body}, nil
}

// Queries implements store.Store.
func (w *world) Queries(context.Context, schema.Keyspace) (store.Queries, error) { return w, nil }

// Offers implements store.Queries.
func (*world) Offers(store.QueryService) bool { return true }

// Query implements store.Queries. A statement that may write needs no answer, since its rows are seldom read.
func (w *world) Query(_ context.Context, q *store.Query) (store.Rows, error) {
	var parameters any = q.Named
	if q.Positional != nil {
		parameters = q.Positional
	}
	encoded, _ := json.Marshal(parameters) // The runtime has made each of them JSON.
	statement := oneLine(q.Text)
	w.note(queries, map[string]any{"statement": statement, "params": decoded(encoded)})
	found := w.answers.next(func(a *answer) bool { return strings.Contains(statement, a.Statement) })
	if found == nil {
		if found = new(answer); !q.MayWrite {
			w.stop(fmt.Errorf("no rows are given for %s: add them under given.queries", statement))
		}
	}
	if found.Error != "" {
		return nil, &store.QueryError{Message: found.Error}
	}
	return rows(found.Rows), nil
}

type rows [][]byte

func (r rows) Next() ([][]byte, error) { return append([][]byte{}, r...), io.EOF }
func (rows) Close()                    {}
