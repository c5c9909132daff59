// Package api serves Couchbase Eventing's REST routes, and our own for the command line.
package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"millrace/docs"
	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
)

// Options is what the API serves. Every field is required.
type Options struct {
	Catalog     *catalog.Catalog
	Store       store.Store
	Deployments *deployment.Manager
	// Password is that of wire.User.
	Password string
	Logger   *slog.Logger
}

type server struct {
	Options
	functions   *lifecycle.Service
	crossOrigin *http.CrossOriginProtection
}

// A handler returns an error only if it has not begun its response.
type handler func(w http.ResponseWriter, r *http.Request) error

// methods is one route's handlers, by HTTP method.
type methods map[string]handler

type routes map[string]methods

const function = "/api/v1/functions/{name}"

// New returns the handler of every route.
func New(o Options) http.Handler {
	s := &server{o, lifecycle.New(o.Catalog, o.Store, o.Deployments), http.NewCrossOriginProtection()}
	mux := http.NewServeMux()
	all, open := s.routes()
	for pattern, route := range all {
		mux.Handle(pattern, s.serve(s.guarded(s.mindingDisk(route.dispatch))))
	}
	for pattern, route := range open {
		mux.Handle(pattern, s.serve(route.dispatch))
	}
	unknown := s.serve(s.guarded(noRoute))
	mux.Handle("/", unknown)
	return alsoUnder("/_p/event", exactPaths(mux, unknown))
}

// routes returns those that want the password, and those that do not. docs/openapi.yaml describes each.
func (s *server) routes() (all, open routes) {
	all = routes{
		"/api/v1/functions":            {"GET": s.listFunctions, "POST": s.saveFunctions, "DELETE": s.deleteFunctions},
		"/api/v1/import":               {"POST": s.importFunctions},
		"/api/v1/export":               {"GET": s.exportFunctions},
		function:                       {"GET": s.showing(definition), "POST": s.saveFunction, "DELETE": s.deleteFunction},
		function + "/deploy":           {"POST": s.deploy},
		function + "/undeploy":         {"POST": s.beginning(lifecycle.Undeploy, "undeploying")},
		function + "/pause":            {"POST": s.beginning(lifecycle.Pause, "Pausing")},
		function + "/resume":           {"POST": s.beginning(lifecycle.Resume, "Resuming")},
		function + "/settings":         {"GET": s.showing(settings), "POST": s.saveSettings},
		function + "/config":           {"GET": s.showing(config), "POST": s.saveConfig},
		function + "/appcode":          {"GET": s.showingText(code), "POST": s.saveCode},
		function + "/appcode/checksum": {"GET": s.showingText(checksum)},
		"/api/v1/config":               {"GET": s.showServerConfig, "POST": s.saveServerConfig, "DELETE": s.deleteServerConfig},
		"/api/v1/backup":               {"GET": s.backUpDefinitions, "POST": s.restoreDefinitions},
		"/api/v1/list/functions":       {"GET": s.listNames},
		"/api/v1/list/functions/query": {"GET": s.listNames},
		"/getAppLog":                   {"GET": s.appLog},

		// Couchbase has none of the rest.
		function + "/revise": {"POST": s.revise},
		function + "/wait":   {"GET": s.wait},
		function + "/log":    {"GET": s.log},
		"/api/v1/storage":    {"GET": s.storageUsage},
		"/api/v1/keyspaces":  {"GET": s.listKeyspaces, "POST": s.createKeyspace},
		"/api/v1/document":   {"GET": s.getDocument, "PUT": s.putDocument, "DELETE": s.deleteDocument},
		"/api/v1/documents":  {"GET": s.dumpDocuments, "POST": s.loadDocuments},
		"/openapi.yaml":      {"GET": describe},
	}
	guarded, open := s.healthRoutes()
	for _, more := range []routes{guarded, s.deadLetterRoutes(), s.replayRoutes(), s.timerRoutes(), s.holdRoutes(), s.historyRoutes(), s.backupRoutes(), s.metricsRoutes()} {
		maps.Copy(all, more)
	}
	maps.Copy(all, clusterRoutes())
	return all, open
}

func describe(w http.ResponseWriter, _ *http.Request) error {
	return replyBytes(w, "application/yaml", docs.OpenAPI)
}

// alsoUnder serves every path with and without the prefix that Couchbase's management port puts before it.
func alsoUnder(prefix string, next http.Handler) http.Handler {
	stripped := http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.EscapedPath(), prefix+"/") {
			stripped.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// exactPaths tolerates a trailing slash, and keeps the mux from redirecting paths
// with dots: deleting the function "." must not become deleting every function.
func exactPaths(next, unknown http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		escaped := r.URL.EscapedPath()
		trimmed := strings.TrimSuffix(escaped, "/")
		if trimmed != path.Clean(escaped) {
			unknown.ServeHTTP(w, r)
			return
		}
		if trimmed != escaped {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), trimmed
		}
		next.ServeHTTP(w, r)
	})
}

func noRoute(_ http.ResponseWriter, r *http.Request) error {
	return wire.Errorf(wire.RouteNotFound, "there is no route %s", r.URL.EscapedPath())
}

func (m methods) dispatch(w http.ResponseWriter, r *http.Request) error {
	if handle, ok := m[r.Method]; ok {
		return handle(w, r)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	return wire.Errorf(wire.MethodNotAllowed, "this route takes %s, not %s", allowed, r.Method)
}

// guarded wants the password, and refuses changes that another site's page has
// made a browser send with a remembered one.
func (s *server) guarded(next handler) handler {
	// Digests have one length, so comparing them does not time the password's.
	want := sha256.Sum256([]byte(wire.User + ":" + s.Password))
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.crossOrigin.Check(r); err != nil {
			return wire.NewError(wire.Forbidden, err.Error())
		}
		user, password, _ := r.BasicAuth()
		got := sha256.Sum256([]byte(user + ":" + password))
		if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || password == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="millrace", charset="UTF-8"`)
			return wire.Errorf(wire.Unauthenticated, "the user or password is missing or wrong")
		}
		return next(w, r)
	}
}
