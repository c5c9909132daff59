// Package mgmt serves the part of Couchbase's management API that SDKs need to
// connect and to manage buckets, scopes and collections.
package mgmt

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/topology"
)

const maxRequestSize = 64 << 10

type object = topology.Object

// API is what the routes work on.
type API struct {
	Engine *engine.Engine
	Node   topology.Node
	// Partitions is the number of vBuckets in a new bucket.
	Partitions int
	// OnBehalfOf are the users that a request may be made on behalf of.
	OnBehalfOf []string
	Authorize  func(user, password string) bool
}

// handler routes requests that carry the right password.
func (a *API) handler() http.Handler {
	const bucket = "/pools/default/buckets/{bucket}"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /pools", a.pools)
	mux.HandleFunc("GET /whoami", a.whoAmI)
	mux.HandleFunc("GET /pools/default", a.pool)
	mux.HandleFunc("GET /pools/default/nodeServices", a.nodeServices)
	mux.HandleFunc("GET /pools/default/buckets", a.listBuckets)
	mux.HandleFunc("POST /pools/default/buckets", a.createBucket)
	for pattern, serve := range map[string]bucketHandler{
		"GET " + bucket:                                                 a.getBucket,
		"DELETE " + bucket:                                              changeBucket((*engine.Bucket).Drop),
		"POST " + bucket + "/controller/doFlush":                        changeBucket((*engine.Bucket).Flush),
		"GET /pools/default/b/{bucket}":                                 a.getBucket,
		"GET /pools/default/bs/{bucket}":                                a.streamConfigs,
		"GET /pools/default/bucketsStreaming/{bucket}":                  a.streamConfigs,
		"GET " + bucket + "/scopes":                                     getManifest,
		"POST " + bucket + "/scopes":                                    changeManifest(createScope),
		"DELETE " + bucket + "/scopes/{scope}":                          changeManifest(dropScope),
		"POST " + bucket + "/scopes/{scope}/collections":                changeManifest(createCollection),
		"PATCH " + bucket + "/scopes/{scope}/collections/{collection}":  changeManifest(updateCollection),
		"DELETE " + bucket + "/scopes/{scope}/collections/{collection}": changeManifest(dropCollection),
	} {
		mux.HandleFunc(pattern, a.withBucket(serve))
	}
	protected := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxRequestSize))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); !a.Authorize(user, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="millrace sandbox"`)
			http.Error(w, "wrong user or password", http.StatusUnauthorized)
			return
		}
		protected.ServeHTTP(w, r)
	})
}

type bucketHandler func(http.ResponseWriter, *http.Request, *engine.Bucket)

func (a *API) withBucket(serve bucketHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		bucket, err := a.Engine.Bucket(r.PathValue("bucket"))
		if err != nil {
			// SDKs look for these words.
			http.Error(w, "Requested resource not found.", http.StatusNotFound)
			return
		}
		serve(w, r, bucket)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// fieldError refuses a form field's value.
type fieldError struct{ field, problem string }

func (e fieldError) Error() string { return e.field + " " + e.problem }

// writeError words each refusal so that SDKs, which match on the text, recognise it.
func writeError(w http.ResponseWriter, err error) {
	status, field, text := http.StatusInternalServerError, "_", err.Error()
	if bad, ok := errors.AsType[fieldError](err); ok {
		status, field = http.StatusBadRequest, bad.field
	} else if named, ok := errors.AsType[*engine.NameError](err); ok {
		kind := strings.ToUpper(named.Kind[:1]) + named.Kind[1:]
		status, text = http.StatusBadRequest, fmt.Sprintf("%s with name %q %v", kind, named.Name, named.Cause)
		switch {
		case errors.Is(err, engine.ErrNotFound):
			status = http.StatusNotFound
		case !errors.Is(err, engine.ErrExists):
			field = "name"
		case named.Kind == "bucket":
			field, text = "name", "Bucket with given name already exists"
		}
	}
	writeJSON(w, status, object{"errors": object{field: text}})
}
