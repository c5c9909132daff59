package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Ours reports whether a stream is millrace's. An account may hold others.
func Ours(stream string) bool {
	return strings.HasPrefix(strings.TrimPrefix(stream, "KV_"), "millrace_")
}

// replicated gives every stream and bucket that is made through it the same number of copies.
type replicated struct {
	jetstream.JetStream
	replicas int
}

// CreateStream accepts a stream that was made under another count.
func (r replicated) CreateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = r.replicas
	stream, err := r.JetStream.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		if old, unread := r.Stream(ctx, config.Name); unread == nil && old.CachedInfo().Config.Replicas != r.replicas {
			return old, nil
		}
	}
	return stream, err
}

func (r replicated) CreateOrUpdateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = r.replicas
	if old, err := r.Stream(ctx, config.Name); err == nil {
		config.Replicas = max(r.replicas, old.CachedInfo().Config.Replicas)
	}
	return r.JetStream.CreateOrUpdateStream(ctx, config)
}

func (r replicated) CreateKeyValue(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	config.Replicas = r.replicas
	if _, err := r.JetStream.CreateKeyValue(ctx, config); err != nil && !errors.Is(err, jetstream.ErrBucketExists) {
		return nil, err
	}
	return r.KeyValue(ctx, config.Bucket)
}

// KeyValue returns a bucket that only its leader answers for: a direct get may be served by a
// follower that lacks the last write. That holds for one copy too, so that more can be added later.
func (r replicated) KeyValue(ctx context.Context, bucket string) (jetstream.KeyValue, error) {
	stream, err := r.Stream(ctx, "KV_"+bucket)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, jetstream.ErrBucketNotFound
	} else if err != nil {
		return nil, err
	}
	if config := stream.CachedInfo().Config; config.AllowDirect {
		config.AllowDirect = false
		if _, err := r.UpdateStream(ctx, config); err != nil {
			return nil, err
		}
	}
	return r.JetStream.KeyValue(ctx, bucket)
}

// Replicate adds copies to the streams that have too few. It takes none away,
// or one process with a forgotten setting would do so for all.
func Replicate(ctx context.Context, js jetstream.JetStream, replicas int, logger *slog.Logger) error {
	var fewer []jetstream.StreamConfig
	more := 0
	streams := js.ListStreams(ctx)
	for info := range streams.Info() {
		if config := info.Config; Ours(config.Name) && config.Replicas < replicas {
			fewer = append(fewer, config)
		} else if Ours(config.Name) && config.Replicas > replicas {
			more++
		}
	}
	if err := streams.Err(); err != nil {
		return fmt.Errorf("list streams: %w", err)
	}
	for _, config := range fewer {
		config.Replicas = replicas
		if _, err := js.UpdateStream(ctx, config); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("give stream %s %d replicas: %w", config.Name, replicas, err)
		}
	}
	if len(fewer) > 0 {
		logger.Info("raised the replica count of existing streams", "streams", len(fewer), "replicas", replicas)
	}
	if more > 0 {
		logger.Warn("some streams have more replicas than nats.replicas, and keep them; new streams get fewer", "streams", more, "replicas", replicas)
	} else if replicas == 1 && js.Conn().ConnectedClusterName() != "" {
		logger.Warn("NATS is a cluster, but nats.replicas is 1: each stream is lost with its server")
	}
	return nil
}
