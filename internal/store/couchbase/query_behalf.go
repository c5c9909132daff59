package couchbase

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
)

// behalfOf is the value of the header cb-on-behalf-of for a local user of the cluster.
func behalfOf(user string) string {
	if user == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(user + ":local"))
}

// checkBehalf has the cluster say whom it takes such a request to be from.
// One that ignored the header would run the query with all of our own rights.
func (s *queries) checkBehalf(ctx context.Context, q *store.Query) error {
	if q.OnBehalfOf == "" {
		return nil
	} else if _, checked := s.heeded.Load(q.OnBehalfOf); checked {
		return nil
	}
	response, err := s.post(ctx, &gocbcore.HTTPRequest{Service: gocbcore.MgmtService, Method: http.MethodGet, Path: "/whoami", User: behalfOf(q.OnBehalfOf)})
	if err != nil {
		return fmt.Errorf("%w: its management port: %w", store.ErrUnavailable, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%w: its management port did not say who is asking", store.ErrUnavailable)
	}
	var seen struct{ ID string }
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &seen) != nil || seen.ID != q.OnBehalfOf {
		return &store.QueryError{Message: fmt.Sprintf("The cluster does not let millrace act on behalf of its user %s, the function's owner, so the query was not sent", q.OnBehalfOf)}
	}
	s.heeded.Store(q.OnBehalfOf, true)
	return nil
}
