package couchbase

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
)

type object = map[string]any

var services = map[store.QueryService]struct {
	kind      gocbcore.ServiceType
	endpoints func(*gocbcore.Agent) []string
	path      string
	// rowsField is the array of the reply that holds the rows.
	rowsField string
}{
	store.SQL:       {gocbcore.N1qlService, (*gocbcore.Agent).N1qlEps, "/query/service", "results"},
	store.Analytics: {gocbcore.CbasService, (*gocbcore.Agent).CbasEps, "/analytics/service", "results"},
	store.Search:    {gocbcore.FtsService, (*gocbcore.Agent).FtsEps, "/api/index/", "hits"},
}

// newRequest follows the REST API of q's service. For a statement, it adds to body.
func newRequest(q *store.Query, body object) (request *gocbcore.HTTPRequest, err error) {
	service := services[q.Service]
	request = &gocbcore.HTTPRequest{Service: service.kind, Method: http.MethodPost, Path: service.path, ContentType: "application/json"}
	if q.Service == store.Search {
		if strings.Trim(q.Index, ".") == "" {
			return nil, fmt.Errorf("%q is not the name of a search index", q.Index)
		}
		request.Path += url.PathEscape(q.Index) + "/query"
		request.Body, err = searchBody(q)
		return request, err
	}
	body["client_context_id"], body["timeout"] = q.ContextID, fmt.Sprint(q.Timeout.Milliseconds(), "ms")
	if q.Consistent {
		body["scan_consistency"] = "request_plus"
	}
	if q.ReadOnly {
		body["readonly"] = true
	}
	if len(q.Positional) > 0 {
		body["args"] = q.Positional
	}
	for name, value := range q.Named {
		body["$"+name] = value
	}
	request.Body, err = json.Marshal(body)
	return request, err
}

// searchBody adds the timeout, unless the request has its own.
func searchBody(q *store.Query) ([]byte, error) {
	var body, control map[string]json.RawMessage
	if err := json.Unmarshal([]byte(q.Text), &body); err != nil || body == nil {
		return nil, fmt.Errorf("a search request must be a JSON object, not %.40s", q.Text)
	}
	if body["ctl"] != nil && json.Unmarshal(body["ctl"], &control) != nil {
		return nil, fmt.Errorf("the search option ctl must be an object, not %.40s", body["ctl"])
	}
	merged := object{"timeout": q.Timeout.Milliseconds()}
	for name, value := range control {
		merged[name] = value
	}
	var failed error
	body["ctl"], failed = json.Marshal(merged)
	text, err := json.Marshal(body)
	return text, cmp.Or(failed, err)
}
