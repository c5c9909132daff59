// Package metrics serves a server's readings to Prometheus, under our names and under Couchbase's.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"millrace/internal/deployment"
)

// A Page turns readings into the samples of one route.
type Page func(out samples, r *deployment.Readings)

// Handler serves a page, with new readings for each scrape.
func Handler(read func() *deployment.Readings, page Page, more ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(more, collector{read, page})...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct {
	read func() *deployment.Readings
	page Page
}

// Describe says nothing, since the registry would take readings to find out.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c.page(out, c.read()) }

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

type samples chan<- prometheus.Metric

func (s samples) add(m metric, value float64, labels ...string) {
	sample, err := prometheus.NewConstMetric(m.desc, m.kind, value, labels...)
	if err != nil {
		sample = prometheus.NewInvalidMetric(m.desc, err)
	}
	s <- sample
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
