// Package catalog keeps millrace's small shared records in JetStream key-value buckets.
package catalog

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"millrace/schema"
)

// HeartbeatLife is how long a heartbeat counts after it was written.
const HeartbeatLife = 4 * time.Second

// All is the pattern that matches every key of a table.
const All = ">"

// Catalog is every table.
type Catalog struct {
	// Functions are keyed by TextKey of the printed name.
	Functions Table[schema.FunctionRecord]
	// server has one record.
	server Table[schema.ServerConfig]
	// Logs are keyed by TextKey of the source keyspace.
	Logs Table[schema.LogRecord]
	// Floors are keyed by LaneKey of the log's id.
	Floors Table[schema.Floor]
	// Trims hold the newest message that a lane has dropped, and are keyed like Floors.
	Trims Table[schema.Place]
	// Lanes are keyed by LaneKey of the deployment's id.
	Lanes Table[schema.LaneRecord]
	// Warnings are written by Warn.
	Warnings Table[schema.Warning]
	// Heartbeats are keyed by WorkerKey.
	Heartbeats Table[schema.Heartbeat]
}

// Open creates the buckets if they are missing. It fails with schema.ErrNewerFormat on a later release's data.
func Open(ctx context.Context, js jetstream.JetStream) (*Catalog, error) {
	var buckets []bucket
	for _, config := range []jetstream.KeyValueConfig{
		{Bucket: "millrace_catalog"},
		{Bucket: "millrace_positions"},
		{Bucket: "millrace_heartbeats", TTL: HeartbeatLife},
	} {
		// Opening one writes nothing, which a full disk allows.
		kv, err := js.KeyValue(ctx, config.Bucket)
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			kv, err = js.CreateKeyValue(ctx, config)
		}
		if err != nil {
			return nil, fmt.Errorf("open bucket %s: %w", config.Bucket, err)
		}
		buckets = append(buckets, bucket{kv, js})
	}
	definitions, positions, heartbeats := buckets[0], buckets[1], buckets[2]
	c := &Catalog{
		Functions:  Table[schema.FunctionRecord]{definitions, "function."},
		server:     Table[schema.ServerConfig]{definitions, "server."},
		Logs:       Table[schema.LogRecord]{definitions, "log."},
		Floors:     Table[schema.Floor]{positions, "floor."},
		Trims:      Table[schema.Place]{positions, "trim."},
		Lanes:      Table[schema.LaneRecord]{positions, "lane."},
		Warnings:   Table[schema.Warning]{positions, "warning."},
		Heartbeats: Table[schema.Heartbeat]{heartbeats, "worker."},
	}
	return c, c.checkFormat(ctx)
}

// Warn records a loss against a log's or a deployment's id, replacing the last of its kind.
func (c *Catalog) Warn(ctx context.Context, id, kind, text string) error {
	return c.Warnings.Put(ctx, id+"."+kind, schema.Warning{Time: time.Now(), Text: text})
}

// TextKey turns any text into one key token, so that it cannot act as a wildcard.
func TextKey(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

// LaneKey is the key of one lane of a log or a deployment.
func LaneKey(id string, lane int) string { return id + "." + strconv.Itoa(lane) }

// WorkerKey is the key of a worker's heartbeat.
func WorkerKey(deployment, worker string) string { return deployment + "." + worker }

// Under is the pattern that matches every lane, worker or warning of an id.
func Under(id string) string { return id + ".*" }
