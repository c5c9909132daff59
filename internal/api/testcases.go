package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/functest"
	"millrace/internal/outline"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	// maxTestBytes has room for the largest definition and its cases.
	maxTestBytes = 2 << 20
	// testPatience covers all of a request's cases, and the wait for its turn.
	testPatience = 45 * time.Second
)

var errTestSlow = errors.New("a request's cases may take " + testPatience.String() + " in all")

func (s *server) testRoutes() routes {
	turn := make(chan struct{}, 1)
	run := func(w http.ResponseWriter, r *http.Request) error { return s.runCases(w, r, turn) }
	return routes{
		"/api/v1/test":     {"POST": anyManager.may(run).relaying().taking(maxTestBytes)},
		function + "/test": {"POST": manager.may(run).relaying().taking(maxTestBytes)},
	}
}

// runCases lets one request run at a time.
func (s *server) runCases(w http.ResponseWriter, r *http.Request, turn chan struct{}) error {
	suite, err := s.readSuite(w, r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), testPatience, errTestSlow)
	defer cancel()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return wire.NewError(wire.StoreUnavailable, "the server is busy with other requests' cases: try again")
	}
	results, _ := suite.Run(ctx, functest.DefaultTimeout, func(string) bool { return true }) // Each case that was stopped says why.
	return reply(w, results)
}

// readSuite takes a file of cases as JSON, with a definition where that has a path.
func (s *server) readSuite(w http.ResponseWriter, r *http.Request) (*functest.Suite, error) {
	text, err := readText(w, r)
	if err == nil {
		err = checkShape(text, maxValues)
	}
	if err != nil {
		return nil, err
	}
	var body struct {
		Function *schema.Function `json:"function"`
	}
	if err := usertext.DecodeJSON(text, &body); err != nil {
		return nil, wire.NewError(wire.MalformedBody, err.Error())
	}
	if stored := r.PathValue("name") != ""; stored == (body.Function != nil) {
		return nil, wire.NewError(wire.InvalidRequest, `give either a definition as "function", to /api/v1/test, or a stored function's name in the URL`)
	} else if stored {
		record, err := s.record(r)
		if err != nil {
			return nil, err
		}
		body.Function = new(record.Published())
	}
	root, err := outline.Parse("request.json", text)
	var suite *functest.Suite
	if err == nil {
		suite, err = functest.Parse(root, *body.Function)
	}
	if err == nil {
		err = suite.Bound()
	}
	if _, refusal := errors.AsType[*wire.Error](err); err != nil && !refusal {
		err = wire.NewError(wire.InvalidRequest, err.Error())
	}
	return suite, err
}
