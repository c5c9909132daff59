package couchbase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// maxPlans bounds the names kept for a handler that builds its statements from data.
	maxPlans = 1024
	// maxErrorBytes is how much of a refusal is read.
	maxErrorBytes = 64 << 10
	// resendAfter lets net/http notice which other kept connections are closed.
	resendAfter = 20 * time.Millisecond
	maxResends  = 3
)

// lostPlanCodes mean that the service does not have a prepared statement, or can no longer use it.
var lostPlanCodes = []int{4040, 4050, 4060, 4070, 4080, 4090}

// queries lets gocbcore pick the node, connect and authenticate, but does not use its query
// calls: they pass every parameter through a float64, and take a cut-off reply for a success.
type queries struct {
	follower
	// heeded has the users on whose behalf the cluster is known to act.
	heeded sync.Map

	mu sync.Mutex
	// plans has the name under which the service keeps each prepared statement.
	plans map[string]string
}

func (c *cluster) Queries(ctx context.Context, keyspace schema.Keyspace) (store.Queries, error) {
	s := &queries{plans: map[string]string{}}
	if err := s.follow(ctx, c, keyspace.Bucket); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *queries) Offers(service store.QueryService) bool {
	return len(services[service].endpoints(s.agent())) > 0
}

func (s *queries) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	if err := s.refresh(ctx); err != nil {
		return nil, err
	}
	// The service times the query itself, and gets a moment to say so.
	ctx, cancel := context.WithTimeoutCause(ctx, q.Timeout+min(q.Timeout/2, time.Second), errQueryTimeout)
	rows, err := s.start(ctx, q)
	if err != nil {
		cancel()
		return nil, err
	}
	rows.cancel = cancel
	return rows, nil
}

func (s *queries) start(ctx context.Context, q *store.Query) (*rowReader, error) {
	if err := s.checkBehalf(ctx, q); err != nil {
		return nil, err
	}
	if !q.Prepared || q.Service != store.SQL {
		return s.send(ctx, q, object{"statement": q.Text})
	}
	if name := s.plan(q.Text); name != "" {
		rows, err := s.send(ctx, q, object{"prepared": name})
		if refusal, ok := errors.AsType[*serviceError](err); !ok || !slices.Contains(lostPlanCodes, refusal.code) {
			return rows, err
		}
	}
	rows, err := s.send(ctx, q, object{"statement": "PREPARE " + q.Text, "auto_execute": true})
	if err == nil {
		var name string
		_ = json.Unmarshal(rows.fields["prepared"], &name) // Without a name, it is prepared again next time.
		s.keepPlan(q.Text, name)
	}
	return rows, err
}

func (s *queries) plan(statement string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.plans[statement]
}

func (s *queries) keepPlan(statement, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.plans) >= maxPlans {
		clear(s.plans)
	}
	s.plans[statement] = name
}

// send returns once the reply has a row or has ended. what says which statement to run.
func (s *queries) send(ctx context.Context, q *store.Query, what object) (*rowReader, error) {
	request, err := newRequest(q, what)
	if err != nil {
		return nil, &store.QueryError{Message: err.Error()}
	}
	request.User = behalfOf(q.OnBehalfOf)
	response, err := s.post(ctx, request)
	for resends := 0; resends < maxResends && isWorthResending(q, err) && tasks.Sleep(ctx, resendAfter) == nil; resends++ {
		response, err = s.post(ctx, request)
	}
	if err != nil {
		return nil, explainUnanswered(ctx, q.Service, err)
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status alone is a failure.
		if response.StatusCode == http.StatusServiceUnavailable {
			return nil, fmt.Errorf("%w: its %s service takes no requests", store.ErrUnavailable, q.Service)
		}
		return nil, newServiceError(response.StatusCode, body)
	}
	return readRows(ctx, response.Body, q.Service)
}

// post ties the request, and the reading of its reply, to ctx.
func (s *queries) post(ctx context.Context, request *gocbcore.HTTPRequest) (response *gocbcore.HTTPResponse, err error) {
	answered := make(chan struct{})
	op, unsent := s.agent().DoHTTPRequest(request, func(r *gocbcore.HTTPResponse, failure error) {
		response, err = r, failure
		close(answered)
	})
	if unsent != nil {
		return nil, unsent
	}
	context.AfterFunc(ctx, op.Cancel)
	<-answered
	return response, err
}

// isWorthResending is for a kept connection that was closed just as it was reused.
// A statement that may write is sent again only if the service cannot have had all of it.
func isWorthResending(q *store.Query, err error) bool {
	if err == nil || failedTo("dial", err) || errors.Is(err, gocbcore.ErrServiceNotAvailable) {
		return false
	}
	return !q.MayWrite || failedTo("write", err)
}

func failedTo(operation string, err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == operation
}

func explainUnanswered(ctx context.Context, service store.QueryService, err error) error {
	if errors.Is(err, gocbcore.ErrServiceNotAvailable) {
		return &store.QueryError{Message: fmt.Sprintf("The store of the function's source has no %s service", service)}
	}
	// gocbcore's wrapper prints as JSON.
	if wrapper, ok := errors.AsType[gocbcore.HTTPError](err); ok {
		err = wrapper.InnerError
	}
	if failedTo("dial", err) {
		return fmt.Errorf("%w: its %s service: %w", store.ErrUnavailable, service, err)
	}
	return explainBroken(ctx, err)
}
