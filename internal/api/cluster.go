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
		return methods{"GET": anyUser.may(func(w http.ResponseWriter, r *http.Request) error { return reply(w, body(r)) })}
	}
	return routes{
		"/pools": showing(func(*http.Request) object { return topology.Pools() }),
		"/pools/default": showing(func(r *http.Request) object {
			return object{"name": "default", "nodes": []object{{"hostname": r.Host, "version": topology.Version, "services": []string{"eventing"}}}}
		}),
		"/pools/default/nodeServices": showing(func(r *http.Request) object {
			return object{"rev": 1, "nodesExt": []object{{"thisNode": true, "services": servicesAsDialled(r)}}}
		}),
	}
}

// servicesAsDialled are right behind a port mapping, or a proxy that adds TLS, too.
func servicesAsDialled(r *http.Request) topology.Object {
	at := func(usual string) topology.Object {
		port, _ := strconv.Atoi(cmp.Or((&url.URL{Host: r.Host}).Port(), usual))
		return topology.Object{"mgmt": port, topology.EventingService: port}
	}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return topology.OverTLS(at("443"))
	}
	return at("80")
}
