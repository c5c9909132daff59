package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/stack"
)

const (
	defaultHealthListen = "127.0.0.1:8097"
	probePatience       = 3 * time.Second
)

// listenForHealth gives the default port to the first process on a machine, so that several can share a config.
func listenForHealth(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(address, defaultHealthListen))
	if address == "" && errors.Is(err, syscall.EADDRINUSE) {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("health.listen: %v", err) //nolint:errorlint // The command line's advice is about dev's flags.
	}
	return listener, nil
}

// process is how far this process has come. Its answers need no password, so they name nothing.
type process struct {
	serving context.Context
	waiting atomic.Bool
	started atomic.Pointer[started]
}

type started struct {
	*stack.Stack
	api http.Handler
}

func (p *process) waitingFor(error) { p.waiting.Store(true) }

// state is about this process alone: a stalled function must not take the API out of a load balancer.
func (p *process) state() (text string, ready bool) {
	switch s := p.started.Load(); {
	case p.serving.Err() != nil:
		return "draining", false
	case s == nil && p.waiting.Load():
		return "waiting for NATS", false
	case s == nil:
		return "starting", false
	case !s.JetStream.Conn().IsConnected():
		return "NATS is unreachable", false
	case s.Lease != nil && s.Lease.Held():
		return "ok: active producer", true
	case s.Lease != nil:
		return "ok: standby producer", true
	}
	return "ok", true
}

func (p *process) health() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if text, ready := p.state(); ready {
			_, _ = fmt.Fprintln(w, text)
		} else {
			http.Error(w, "not ready: "+text, http.StatusServiceUnavailable)
		}
	})
	return mux
}

// apiOnceStarted says meanwhile what the API is waiting for.
func (p *process) apiOnceStarted() http.Handler {
	health := p.health()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch s := p.started.Load(); {
		case s != nil:
			s.api.ServeHTTP(w, r)
		case r.URL.Path == "/healthz" || r.URL.Path == "/readyz":
			health.ServeHTTP(w, r)
		default:
			text, _ := p.state()
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(wire.StoreUnavailable.HTTPStatus())
			_ = json.NewEncoder(w).Encode(wire.Errorf(wire.StoreUnavailable, "the server is not ready: %s", text))
		}
	})
}

// Probe asks the process that listens at health.listen whether it is ready, and returns its answer.
func Probe(ctx context.Context, listen string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+Dialable(cmp.Or(listen, defaultHealthListen))+"/readyz", nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: probePatience, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	text := strings.TrimSpace(string(body))
	if response.StatusCode != http.StatusOK {
		return "", errors.New(cmp.Or(text, response.Status))
	}
	return text, err
}
