package couchbase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
)

// manage makes one call to the management service: a GET, which tries each node, or with a form a POST.
func (c *cluster) manage(ctx context.Context, path string, form url.Values) ([]byte, error) {
	agent, err := c.managers.get("", func() (*gocbcore.Agent, error) { return c.dial(ctx, "", c.signIn()) })
	if err != nil {
		return nil, err
	}
	nodes := agent.MgmtEps()
	err = fmt.Errorf("%w: no node offers management", store.ErrUnavailable)
	for range nodes {
		turn := c.managerTurn.Load()
		var body []byte
		if body, err = manageOn(ctx, agent, nodes[int(turn)%len(nodes)], path, form); !errors.Is(err, store.ErrUnavailable) {
			return body, err
		}
		if c.managerTurn.CompareAndSwap(turn, turn+1); form != nil || ctx.Err() != nil {
			break
		}
	}
	if c.seeking.CompareAndSwap(false, true) {
		go func() {
			defer c.seeking.Store(false)
			c.dropIfMoved(agent)
		}()
	}
	return nil, err
}

// dropIfMoved gives up a manager whose nodes are no longer those that the URL leads to. gocbcore ignores
// the config of a cluster that was built anew, whose revisions start over. While the URL leads nowhere
// the manager stays, since it may know nodes that joined after the URL's had left.
func (c *cluster) dropIfMoved(manager *gocbcore.Agent) {
	fresh, err := c.dial(context.Background(), "", c.signIn())
	if err != nil {
		return
	}
	defer hangUp(fresh) //nolint:errcheck // Nothing more is wanted of it.
	if !slices.Equal(fresh.MgmtEps(), manager.MgmtEps()) {
		c.managers.drop("", manager)
	}
}

func manageOn(ctx context.Context, agent *gocbcore.Agent, node, path string, form url.Values) ([]byte, error) {
	request := &gocbcore.HTTPRequest{Service: gocbcore.MgmtService, Endpoint: node, Method: http.MethodGet, Path: path, Deadline: deadline()}
	if form != nil {
		request.Method, request.Body = http.MethodPost, []byte(form.Encode())
		request.ContentType = "application/x-www-form-urlencoded"
	}
	// An answer that nobody waited for would never be closed.
	response, err := await(context.WithoutCancel(ctx), func(done func(*gocbcore.HTTPResponse, error)) (gocbcore.PendingOp, error) {
		return agent.DoHTTPRequest(request, done)
	})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // The body is only read.
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("the store answered %d: %s", response.StatusCode, body)
	}
	return body, err
}
