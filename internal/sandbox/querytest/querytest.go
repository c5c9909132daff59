// Package querytest stands in for Couchbase's query, analytics and search services in
// tests and the benchmark. It follows their REST APIs, and runs no query: a function scripts each reply.
package querytest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// The services.
const (
	Query     = "query"
	Analytics = "analytics"
	Search    = "search"
)

// Options configures a Server.
type Options struct {
	// Port is on 127.0.0.1; 0 picks a free one.
	Port           int
	User, Password string
	// Answer is called concurrently.
	Answer func(*Request) Reply
	// Unrecorded keeps no requests.
	Unrecorded bool
}

// Request is one call of a service.
type Request struct {
	Service string
	// Statement is what is to run, whether it came as text, after PREPARE or by a prepared name.
	Statement string
	// Index is what a search looks in.
	Index string
	// Fields are the body's, as they were sent: "$name", "args", "scan_consistency" and so on.
	Fields map[string]json.RawMessage
	// OnBehalfOf is the header cb-on-behalf-of.
	OnBehalfOf string
	// Client is the address of the connection.
	Client string
	// Done is closed when the reply is complete or the client has hung up.
	Done <-chan struct{}
}

// Text returns a field that is a string, or "".
func (r *Request) Text(field string) (text string) {
	_ = json.Unmarshal(r.Fields[field], &text)
	return text
}

// Server has all three services on one port.
type Server struct {
	options Options
	port    int
	http    *http.Server

	mu       sync.Mutex
	requests []*Request
	// plans has the statement behind each prepared name.
	plans    map[string]string
	prepared int
}

// Start listens. Give Port to the sandbox's AdvertiseQueries.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", options.Port))
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, port: listener.Addr().(*net.TCPAddr).Port, plans: map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /query/service", s.handler(Query))
	mux.HandleFunc("POST /analytics/service", s.handler(Analytics))
	mux.HandleFunc("POST /api/index/{index}/query", s.handler(Search))
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Port is where the server listens.
func (s *Server) Port() int { return s.port }

// Close drops every connection.
func (s *Server) Close() { _ = s.http.Close() }

// Requests returns those that had the right password and a JSON body, oldest first.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ForgetPlans drops the prepared statements, as a restart does.
func (s *Server) ForgetPlans() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.plans)
}

func (s *Server) handler(service string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := &Request{Service: service, Index: r.PathValue("index"), OnBehalfOf: r.Header.Get("cb-on-behalf-of"), Client: r.RemoteAddr, Done: r.Context().Done()}
		reply, plan := s.answer(request, r)
		reply.write(w, request, plan)
	}
}

// answer also returns the name of the statement that it prepared, if it did.
func (s *Server) answer(request *Request, r *http.Request) (reply Reply, plan string) {
	if user, password, _ := r.BasicAuth(); user != s.options.User || password != s.options.Password {
		return Refuse(http.StatusUnauthorized, 10000, "Authentication Failed"), ""
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &request.Fields) != nil {
		return Refuse(http.StatusBadRequest, 1040, "Error processing JSON request body"), ""
	}
	plan = s.resolve(request)
	switch {
	case request.Service == Search:
	case request.Statement == "" && request.Fields["prepared"] != nil:
		return Refuse(http.StatusNotFound, 4040, "No such prepared statement: "+request.Text("prepared")), ""
	case request.Statement == "":
		return Refuse(http.StatusBadRequest, 1050, "No statement or prepared value"), ""
	case plan != "" && string(request.Fields["auto_execute"]) != "true":
		return Rows(`{"name":"` + plan + `","encoded_plan":""}`), ""
	}
	return s.options.Answer(request), plan
}

// resolve finds the request's statement, prepares it if that is asked for, and records the request.
func (s *Server) resolve(request *Request) (plan string) {
	statement, preparing := strings.CutPrefix(request.Text("statement"), "PREPARE ")
	name := request.Text("prepared")
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Statement = statement; preparing {
		s.prepared++
		plan = fmt.Sprint("plan", s.prepared)
		s.plans[plan] = statement
	} else if name != "" {
		request.Statement = s.plans[name]
	}
	if !s.options.Unrecorded {
		s.requests = append(s.requests, request)
	}
	return plan
}
