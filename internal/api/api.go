// Package api serves Couchbase Eventing's REST routes, and our own for the command line.
package api

import (
	"log/slog"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"millrace/docs"
	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
)

// Options is what the API serves. The fields after Logger are optional.
type Options struct {
	Catalog     *catalog.Catalog
	Store       store.Store
	Deployments *deployment.Manager
	// Password is that of wire.User, who without one cannot sign in.
	Password string
	Logger   *slog.Logger
	// Audit takes the audit lines in place of Logger.
	Audit *slog.Logger
	// AllowedHosts, if there are any, are the only names that requests may use besides addresses and localhost.
	AllowedHosts []string
	// SignInToken signs in to the console as wire.User.
	SignInToken string
	// AlwaysDebug turns the debugger on, whatever enable_debugger says.
	AlwaysDebug bool
}

type server struct {
	Options
	Users       *access.Users
	guesses     access.Guesses
	functions   *lifecycle.Service
	crossOrigin *http.CrossOriginProtection
	// mux also serves the requests that tools make inside the process.
	mux    *http.ServeMux
	bodies *semaphore.Weighted
	// realm is the catalog's, once it has been read.
	realm atomic.Pointer[string]
}

// A handler returns an error only if it has not begun its response.
type handler func(w http.ResponseWriter, r *http.Request) error

// methods is one route's endpoints, by HTTP method.
type methods map[string]endpoint

type routes map[string]methods

const function = "/api/v1/functions/{name}"

// New returns the handler of every route.
func New(o Options) http.Handler {
	s := &server{
		Options:     o,
		Users:       access.NewUsers(o.Catalog, o.Password),
		functions:   lifecycle.New(o.Catalog, o.Store, o.Deployments).ForCallers(),
		crossOrigin: http.NewCrossOriginProtection(),
		bodies:      semaphore.NewWeighted(bodyBudget),
	}
	mux := http.NewServeMux()
	s.mux = mux
	for pattern, route := range s.routes() {
		mux.Handle(pattern, s.serve(s.dispatch(route)))
	}
	unknown := s.serve(func(w http.ResponseWriter, r *http.Request) error { return s.guard(anyUser.may(noRoute), w, r) })
	mux.Handle("/", unknown)
	return s.withConsole(alsoUnder("/_p/event", exactPaths(mux, unknown)))
}

// routes returns every route. docs/openapi.yaml describes each.
func (s *server) routes() routes {
	all := routes{
		"/api/v1/functions":            {"GET": anyUser.may(s.listFunctions), "POST": anyManager.may(s.saveFunctions), "DELETE": anyManager.may(s.deleteFunctions)},
		"/api/v1/import":               {"POST": anyManager.may(s.importFunctions)},
		"/api/v1/export":               {"GET": anyUser.may(s.exportFunctions)},
		function:                       {"GET": viewer.may(s.showing(definition)), "POST": anyManager.may(s.saveFunction), "DELETE": manager.may(s.deleteFunction)},
		function + "/deploy":           {"POST": manager.may(s.deploy)},
		function + "/undeploy":         {"POST": manager.may(s.beginning(lifecycle.Undeploy, "undeploying"))},
		function + "/pause":            {"POST": manager.may(s.beginning(lifecycle.Pause, "Pausing"))},
		function + "/resume":           {"POST": manager.may(s.beginning(lifecycle.Resume, "Resuming"))},
		function + "/settings":         {"GET": viewer.may(s.showing(settings)), "POST": manager.may(s.saveSettings)},
		function + "/config":           {"GET": viewer.may(s.showing(config)), "POST": manager.may(s.saveConfig)},
		function + "/appcode":          {"GET": viewer.may(s.showingText(code)), "POST": manager.may(s.saveCode)},
		function + "/appcode/checksum": {"GET": viewer.may(s.showingText(checksum))},
		"/api/v1/config":               {"GET": viewer.may(s.showServerConfig), "POST": eventingAdmin.may(s.saveServerConfig), "DELETE": eventingAdmin.may(s.deleteServerConfig)},
		"/api/v1/backup":               {"GET": anyUser.may(s.backUpDefinitions), "POST": anyManager.may(s.restoreDefinitions)},
		"/api/v1/list/functions":       {"GET": anyUser.may(s.listNames)},
		"/api/v1/list/functions/query": {"GET": anyUser.may(s.listNames)},
		"/getAppLog":                   {"GET": inspector.may(s.appLog)},

		// Couchbase has none of the rest.
		function + "/revise": {"POST": anyManager.may(s.revise)},
		function + "/wait":   {"GET": viewer.may(s.wait)},
		function + "/log":    {"GET": inspector.may(s.log)},
		"/api/v1/storage":    {"GET": viewerOfAll.may(s.storageUsage)},
		"/api/v1/keyspaces":  {"GET": anyUser.may(s.listKeyspaces), "POST": eventingAdmin.may(s.createKeyspace)},
		"/api/v1/document":   {"GET": reader.may(s.getDocument), "PUT": writer.may(s.putDocument).taking(maxDocumentBytes), "DELETE": writer.may(s.deleteDocument)},
		"/api/v1/documents":  {"GET": reader.may(s.dumpDocuments), "POST": writer.may(s.loadDocuments).taking(streamed)},
		"/openapi.yaml":      {"GET": anyUser.may(describe)},
	}
	for _, more := range []routes{
		s.backupRoutes(),
		clusterRoutes(),
		s.consoleRoutes(),
		s.deadLetterRoutes(),
		s.healthRoutes(),
		s.historyRoutes(),
		s.holdRoutes(),
		s.mcpRoutes(),
		s.metricsRoutes(),
		s.replayRoutes(),
		s.testRoutes(),
		s.timerRoutes(),
		s.trialRoutes(),
		s.userRoutes(),
	} {
		maps.Copy(all, more)
	}
	return all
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
