package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/client"
)

const deployRounds, deployDocuments = 10, 10_000

// deploy times a deploy request, with no log or worker yet, until the first
// handler's log line has come back through the REST API. Its event is one whole
// round: the deploy, the backfill and the undeploy.
func deploy(ctx context.Context, r *rig) (result, error) {
	if err := steps(
		func() error { return r.load(ctx, source, r.scaled(deployDocuments), 500) },
		func() error { return r.save(ctx, `function OnUpdate(doc, meta) { log(meta.id); }`) },
	); err != nil {
		return result{}, err
	}
	var milliseconds []float64
	rounds := r.scaled(deployRounds)
	ours, err := meter(ctx, rounds, func() error {
		for range rounds {
			delay, err := timeDeploy(ctx, r)
			if err != nil {
				return err
			}
			milliseconds = append(milliseconds, inMilliseconds(delay))
		}
		return nil
	})
	if err != nil {
		return result{}, err
	}
	return result{cost: ours, delays: summarise(milliseconds)}, nil
}

var errFirstLine = errors.New("the first line has come")

type firstLine struct{}

func (firstLine) Write([]byte) (int, error) { return 0, errFirstLine }

func timeDeploy(ctx context.Context, r *rig) (delay time.Duration, err error) {
	group, deploying := errgroup.WithContext(ctx)
	lines, err := r.client.Log(deploying, functionName, 0, true)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	group.Go(func() error {
		return r.client.Deploy(deploying, functionName, client.DeployOptions{Boundary: "everything"})
	})
	group.Go(func() error {
		if err := lines.CopyTo(firstLine{}); !errors.Is(err, errFirstLine) {
			return errors.Join(errors.New("the log ended with no line"), err)
		}
		delay = time.Since(began)
		return nil
	})
	err = steps(group.Wait,
		func() error { return r.client.Wait(ctx, functionName) },
		func() error { return r.client.Undeploy(ctx, functionName) })
	return delay, err
}
