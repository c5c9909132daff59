package cbtest

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

// ScopePrefix begins the name of every scope that a test makes.
const ScopePrefix = "millrace_test_"

// Scope is one that the test has made, and that is dropped when it ends.
type Scope struct {
	Name   string
	server *Server
}

// NewScope makes a scope with a random name.
func (s *Server) NewScope() Scope {
	s.t.Helper()
	scope := Scope{ScopePrefix + strings.ToLower(rand.Text()[:12]), s}
	s.manage(http.MethodPost, "/scopes", scope.Name)
	s.t.Cleanup(func() { s.manage(http.MethodDelete, "/scopes/"+scope.Name, "") })
	return scope
}

// Keyspace names a collection of the scope, or with a wildcard all of them.
func (s Scope) Keyspace(collection string) schema.Keyspace {
	return schema.NewKeyspace(s.server.Bucket, s.Name, collection)
}

// Create makes a collection, and returns once the data service knows it.
func (s Scope) Create(collection string) schema.Keyspace {
	s.server.t.Helper()
	s.server.manage(http.MethodPost, "/scopes/"+s.Name+"/collections", collection)
	s.await(collection, true)
	return s.Keyspace(collection)
}

// Drop removes a collection, and returns once the data service has.
func (s Scope) Drop(collection string) {
	s.server.t.Helper()
	s.server.manage(http.MethodDelete, "/scopes/"+s.Name+"/collections/"+collection, "")
	s.await(collection, false)
}

// ID returns a collection's id, or 0 if the data service does not know it.
func (s Scope) ID(collection string) uint32 {
	reply, err := Await(func(done func(*gocbcore.GetCollectionManifestResult, error)) (gocbcore.PendingOp, error) {
		return s.server.Agent.GetCollectionManifest(gocbcore.GetCollectionManifestOptions{Deadline: Deadline()}, done)
	})
	require.NoError(s.server.t, err)
	var manifest gocbcore.Manifest
	require.NoError(s.server.t, manifest.UnmarshalJSON(reply.Manifest))
	for _, scope := range manifest.Scopes {
		for _, listed := range scope.Collections {
			if scope.Name == s.Name && listed.Name == collection {
				return listed.UID
			}
		}
	}
	return 0
}

func (s Scope) await(collection string, exists bool) {
	for deadline := Deadline(); (s.ID(collection) != 0) != exists; time.Sleep(20 * time.Millisecond) {
		require.True(s.server.t, time.Now().Before(deadline), "the data service has not heard about %s", s.Keyspace(collection))
	}
}

// manage calls a route under the bucket's.
func (s *Server) manage(method, path, name string) []byte {
	s.t.Helper()
	request := &gocbcore.HTTPRequest{Service: gocbcore.MgmtService, Method: method, Deadline: Deadline(),
		Path: "/pools/default/buckets/" + url.PathEscape(s.Bucket) + path}
	if name != "" {
		request.Body, request.ContentType = []byte(url.Values{"name": {name}}.Encode()), "application/x-www-form-urlencoded"
	}
	response, err := Await(func(done func(*gocbcore.HTTPResponse, error)) (gocbcore.PendingOp, error) {
		return s.Agent.DoHTTPRequest(request, done)
	})
	require.NoError(s.t, err)
	defer response.Body.Close() //nolint:errcheck // The body is only read.
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Less(s.t, response.StatusCode, 300, "%s %s: %s", method, request.Path, body)
	return body
}
