package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/client"
	"millrace/internal/store"
	"millrace/schema"
)

const (
	// peerStream holds a peer's backlog, one document a message.
	peerStream = "bench"
	// sampleStream holds the first sampleCount documents, each under its key as the subject.
	sampleStream, sampleCount = "sample", 100
)

// peer is another program that runs a handler on each message of a stream, with the subject as meta.id.
type peer interface {
	// drain works off peerStream.
	drain(ctx context.Context, code string, count int) (cost, error)
	// sample returns the handler's results for sampleStream as JSON values, in any order.
	sample(ctx context.Context, code string) ([]byte, error)
}

// fillStream publishes the first count documents, on each of the subjects in turn.
func (r *rig) fillStream(ctx context.Context, name string, subjects []string, count, size int) error {
	js := r.JetStream
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: subjects})
	if err != nil {
		return err
	}
	for n := range count {
		if _, err := js.PublishAsync(subjects[n%len(subjects)], document(n, size)); err != nil {
			return err
		}
		if n%1024 == 0 || n == count-1 {
			<-js.PublishAsyncComplete()
		}
	}
	info, err := stream.Info(ctx)
	if err == nil && info.State.Msgs != uint64(count) {
		err = fmt.Errorf("the baseline's stream holds %d of %d messages", info.State.Msgs, count)
	}
	return err
}

// compareResults fails unless the handler gives every peer what it gives us, for the first documents.
func (d drain) compareResults(ctx context.Context, r *rig, peers []peer) error {
	keys := make([]string, sampleCount)
	for n := range keys {
		keys[n] = string(key(n))
	}
	calling := func(use string) string {
		return strings.Replace(d.code, "OnUpdate", "handle", 1) +
			"\nfunction OnUpdate(doc, meta) { " + use + " {key: meta.id, result: handle(doc, meta) || null}; }"
	}
	if err := r.fillStream(ctx, sampleStream, keys, sampleCount, d.size); err != nil {
		return err
	}
	ours, err := byKey(r.sample(ctx, calling("dst[meta.id] ="), d.size))
	if err != nil {
		return fmt.Errorf("the function's sample: %w", err)
	}
	for _, p := range peers {
		theirs, err := byKey(p.sample(ctx, calling("return")))
		if err != nil {
			return fmt.Errorf("the sample of %T: %w", p, err)
		}
		for _, key := range keys {
			if !reflect.DeepEqual(ours[key], theirs[key]) {
				return fmt.Errorf("for %s the function gives %v, and %T gives %v", key, ours[key], p, theirs[key])
			}
		}
	}
	return nil
}

// sample returns what a function writes to dst for the first documents.
func (r *rig) sample(ctx context.Context, code string, size int) (output []byte, err error) {
	err = steps(
		func() error { return r.save(ctx, code) },
		func() error { return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now"}) },
		func() error { return r.load(ctx, source, sampleCount, size) },
		func() error { return r.client.Wait(ctx, functionName) },
		func() error { return r.client.Undeploy(ctx, functionName) },
		func() error {
			return store.Dump(ctx, r.Store, destination, func(doc *schema.Change) error {
				output = append(output, doc.Body...)
				return nil
			})
		})
	return output, err
}

func byKey(output []byte, err error) (map[string]any, error) {
	results := map[string]any{}
	for values := json.NewDecoder(bytes.NewReader(output)); err == nil && values.More(); {
		var line struct {
			Key    string
			Result any
		}
		err = values.Decode(&line)
		results[line.Key] = line.Result
	}
	if err == nil && len(results) != sampleCount {
		err = fmt.Errorf("it has %d of %d results", len(results), sampleCount)
	}
	return results, err
}
