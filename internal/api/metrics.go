package api

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"millrace/internal/deployment"
	"millrace/internal/metrics"
)

// scrapePatience is well inside the 10 seconds that Prometheus waits.
const scrapePatience = 3 * time.Second

func (s *server) metricsRoutes() routes {
	meter := &deployment.Meter{Manager: s.Deployments, Patience: scrapePatience}
	route := func(page metrics.Page, more ...prometheus.Collector) methods {
		scrape := metrics.Handler(meter.Read, page, more...)
		return methods{"GET": viewerOfAll.may(func(w http.ResponseWriter, r *http.Request) error {
			scrape.ServeHTTP(w, r)
			return nil
		})}
	}
	return routes{
		"/metrics":                route(metrics.Millrace, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})),
		"/_prometheusMetrics":     route(metrics.CouchbaseLow),
		"/_prometheusMetricsHigh": route(metrics.CouchbaseHigh),
	}
}
