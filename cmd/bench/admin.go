package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"millrace/internal/client"
	"millrace/schema"
)

const (
	fewFunctions, manyFunctions = 50, 500
	// readRounds is how often a step that changes nothing runs. Its median counts.
	readRounds = 5
)

// chore is one thing that an operator does, timed with few functions and with ten times as many.
type chore struct {
	Name string  `json:"name"`
	Few  float64 `json:"few_ms"`
	Many float64 `json:"many_ms"`
}

func (c chore) String() string {
	return fmt.Sprintf("  %-24s %8.1f ms %8.1f ms %5.1fx", c.Name, c.Few, c.Many, c.Many/c.Few)
}

// admin times the executable and its REST API. Its event is one of the many functions, taken through every step.
func admin(ctx context.Context, r *rig) (result, error) {
	path, err := buildProgram(ctx, r.dir)
	if err != nil {
		return result{}, err
	}
	few, err := timeSteps(ctx, path, r.scaled(fewFunctions))
	if err != nil {
		return result{}, err
	}
	var many []timing
	ours, err := meter(ctx, r.scaled(manyFunctions), func() (err error) {
		many, err = timeSteps(ctx, path, r.scaled(manyFunctions))
		return err
	})
	measured := result{cost: ours}
	for i, t := range many {
		measured.Chores = append(measured.Chores, chore{t.name, few[i].milliseconds, t.milliseconds})
	}
	return measured, err
}

type timing struct {
	name         string
	milliseconds float64
}

type adminStep struct {
	// name is empty for a step that only prepares the next.
	name   string
	rounds int
	work   func() error
}

func timeSteps(ctx context.Context, path string, count int) (timings []timing, err error) {
	p := &program{path: path}
	if p.dir, err = os.MkdirTemp(filepath.Dir(path), "admin-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.stopDev()) }()
	functions := defineMany(`function OnUpdate(doc, meta) { if (doc.type === "order") dst[meta.id] = doc; }`, count)
	export, err := json.Marshal(functions)
	if err != nil {
		return nil, err
	}
	for _, step := range p.adminSteps(ctx, functions, export) {
		var milliseconds []float64
		for range step.rounds {
			began := time.Now()
			if err := step.work(); err != nil {
				return nil, fmt.Errorf("%s, with %d functions: %w", step.name, count, err)
			}
			milliseconds = append(milliseconds, inMilliseconds(time.Since(began)))
		}
		if step.name != "" {
			timings = append(timings, timing{step.name, summarise(milliseconds).P50})
		}
	}
	return timings, nil
}

// adminSteps reads functions that are paused: they have positions and statistics, and need no process each.
func (p *program) adminSteps(ctx context.Context, functions []schema.Function, export []byte) []adminStep {
	last := functions[len(functions)-1].Name
	showing := func(wanted string, ask func() ([]byte, error)) func() error {
		return func() error {
			answer, err := ask()
			if err == nil && !bytes.Contains(answer, []byte(wanted)) {
				err = fmt.Errorf("the answer lacks %q: %.500s", wanted, answer)
			}
			return err
		}
	}
	api := func(method, path string, body []byte, wanted string) func() error {
		return showing(wanted, func() ([]byte, error) { return p.request(ctx, method, path, body) })
	}
	cli := func(wanted string, args ...string) func() error {
		return showing(wanted, func() ([]byte, error) { return p.run(ctx, args...) })
	}
	start := func() error { return p.startDev(ctx) }
	deployPaused := func(ctx context.Context, name string) error {
		return p.client.Deploy(ctx, name, client.DeployOptions{Boundary: schema.BoundaryFromNow, Paused: true})
	}
	all := []adminStep{
		{"version", readRounds, cli("millrace", "version")},
		{"dev, fresh", 1, start},
		{"", 1, cli("", "keyspace", "create", source.String(), destination.String(), metadata.String())},
		{"REST import", 1, api(http.MethodPost, "/api/v1/import", export, last+" saved")},
		{"REST deploy each, paused", 1, func() error { return inTurn(ctx, functions, deployPaused) }},
	}
	for _, path := range []string{"/api/v1/functions", "/api/v1/export", "/api/v1/status", "/api/v1/stats", "/metrics"} {
		all = append(all, adminStep{"REST " + filepath.Base(path), readRounds, api(http.MethodGet, path, nil, last)})
	}
	return slices.Concat(all, []adminStep{
		{"CLI list", readRounds, cli(last, "function", "list")},
		{"CLI export", readRounds, cli(last, "function", "export")},
		{"CLI stats of one", readRounds, cli("paused", "function", "stats", last)},
		{"", 1, p.stopDev},
		{"dev, with them stored", 1, start},
		{"REST undeploy each", 1, func() error { return inTurn(ctx, functions, p.client.Undeploy) }},
		{"REST delete all", 1, api(http.MethodDelete, "/api/v1/functions", nil, last+" deleted")},
		{"", 1, func() error { return os.WriteFile(filepath.Join(p.dir, "export.json"), export, 0o600) }},
		{"CLI import", 1, cli(last+" imported", "function", "import", "export.json")},
		{"CLI delete of one", 1, cli("deleted", "function", "delete", last)},
	})
}
