package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/broker"
	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/schema"
)

// A stream is named millrace_KIND_ID, and then _LANE if it has one.
const (
	logKind        = "log"
	queueKind      = "queue"
	appLogKind     = "applog"
	deadLetterKind = "dead"
)

// census is the size of every stream, and who there is to own one.
type census struct {
	total uint64
	// bytes are by kind, and then by the id of a log, a deployment or a function.
	bytes     map[string]map[string]uint64
	logs      []schema.LogRecord
	functions []schema.FunctionRecord
}

func (c *census) sum(kind string) (total uint64) {
	for _, size := range c.bytes[kind] {
		total += size
	}
	return total
}

func (k *Keeper) count(ctx context.Context) (*census, error) {
	c := &census{bytes: map[string]map[string]uint64{logKind: {}, queueKind: {}, appLogKind: {}, deadLetterKind: {}}}
	streams := k.JetStream.ListStreams(ctx)
	for info := range streams.Info() {
		if !broker.Ours(info.Config.Name) {
			continue
		}
		c.total += info.State.Bytes
		if name := strings.Split(info.Config.Name, "_"); len(name) > 2 && name[0] == "millrace" && c.bytes[name[1]] != nil {
			c.bytes[name[1]][name[2]] += info.State.Bytes
		}
	}
	if err := streams.Err(); err != nil {
		return nil, fmt.Errorf("list streams: %w", err)
	}
	logs, err := k.Catalog.Logs.List(ctx, catalog.All)
	if err != nil {
		return nil, err
	}
	for _, entry := range logs {
		if entry.Value.Ready && len(entry.Value.Deployments) > 0 {
			c.logs = append(c.logs, entry.Value)
		}
	}
	functions, err := k.Catalog.Functions.List(ctx, catalog.All)
	for _, entry := range functions {
		c.functions = append(c.functions, entry.Value)
	}
	return c, err
}

// Usage tells who stores how much.
func (k *Keeper) Usage(ctx context.Context) (wire.Storage, error) {
	c, err := k.count(ctx)
	if err != nil {
		return wire.Storage{}, err
	}
	problems, warnings := k.Health()
	usage := wire.Storage{
		Bytes: c.total, OtherBytes: c.total, Budget: k.budget(), MaxLogSize: k.Limits.LogSize, ReplayWindow: k.Limits.Window.Seconds(),
		Disk: k.Disk.usage(),
		Logs: []wire.LogUsage{}, Functions: []wire.FunctionUsage{},
		Problems: append([]string{}, problems...), Warnings: append([]string{}, warnings...),
	}
	slices.SortFunc(c.functions, func(a, b schema.FunctionRecord) int {
		return strings.Compare(a.Function.PrintedName(), b.Function.PrintedName())
	})
	for _, record := range c.functions {
		function := wire.FunctionUsage{Name: record.Function.PrintedName(), LogBytes: c.bytes[appLogKind][record.ID], DeadLetterBytes: c.bytes[deadLetterKind][record.ID]}
		if record.Deployment != nil {
			function.QueueBytes = c.bytes[queueKind][record.Deployment.ID]
		}
		usage.Functions = append(usage.Functions, function)
		usage.OtherBytes -= function.QueueBytes + function.LogBytes + function.DeadLetterBytes
	}
	for _, record := range c.logs {
		log := wire.LogUsage{Source: record.Source.String(), Functions: c.readersOf(record), Bytes: c.bytes[logKind][record.ID]}
		if log.ReplayFrom, err = eventlog.Earliest(ctx, k.JetStream, k.Catalog, record.Log); errors.Is(err, eventlog.ErrMissing) {
			continue // Its last function has just been undeployed.
		} else if err != nil {
			return wire.Storage{}, err
		}
		usage.Logs = append(usage.Logs, log)
		usage.OtherBytes -= log.Bytes
	}
	slices.SortFunc(usage.Logs, func(a, b wire.LogUsage) int { return strings.Compare(a.Source, b.Source) })
	return usage, nil
}

// usage has no folder for an account, and no size for one without a limit.
func (d *Disk) usage() wire.Disk {
	space := d.space.Load()
	if space.size == unlimited {
		return wire.Disk{}
	}
	dir, _ := d.volume.(folder)
	return wire.Disk{Dir: string(dir), Size: space.size, Free: space.free}
}

func (c *census) readersOf(log schema.LogRecord) []string {
	names := []string{}
	for _, record := range c.functions {
		if record.Deployment != nil && slices.Contains(log.Deployments, record.Deployment.ID) {
			names = append(names, record.Function.PrintedName())
		}
	}
	return names
}
