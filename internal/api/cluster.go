package api

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"

	"millrace/internal/sandbox/topology"
)

// clusterRoutes are what couchbase-cli asks a management port before it talks to Eventing.
func clusterRoutes() routes {
	type object = topology.Object
	showing := func(body func(*http.Request) object) methods {
		return methods{"GET": func(w http.ResponseWriter, r *http.Request) error { return reply(w, body(r)) }}
	}
	return routes{
		"/pools": showing(func(*http.Request) object { return topology.Pools() }),
		"/pools/default": showing(func(r *http.Request) object {
			return object{"name": "default", "nodes": []object{{"hostname": r.Host, "version": topology.Version, "services": []string{"eventing"}}}}
		}),
		"/pools/default/nodeServices": showing(func(r *http.Request) object {
			// The port that the client dialled is right behind a port mapping too.
			port, _ := strconv.Atoi(cmp.Or((&url.URL{Host: r.Host}).Port(), "80"))
			return object{"rev": 1, "nodesExt": []object{{"thisNode": true, "services": object{"mgmt": port, topology.EventingService: port}}}}
		}),
	}
}
