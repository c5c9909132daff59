package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
)

// InProcess returns a client with no credentials that calls a handler directly. Answers come whole, so it cannot follow a log.
func InProcess(handler http.Handler) *Client {
	c := New("http://millrace", "", "")
	c.http.Transport = direct{handler}
	return c
}

type direct struct{ handler http.Handler }

// RoundTrip survives a handler's panic, as a server does.
func (d direct) RoundTrip(r *http.Request) (response *http.Response, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the request was broken off: %v", cause)
		}
	}()
	served, answer := r.Clone(r.Context()), httptest.NewRecorder()
	if served.Body == nil {
		served.Body = http.NoBody
	}
	d.handler.ServeHTTP(answer, served)
	response = answer.Result()
	response.Request = r
	return response, nil
}
