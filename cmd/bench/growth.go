package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"millrace/internal/client"
	"millrace/internal/store"
	"millrace/schema"
)

// job is some work on count documents of about size bytes.
type job struct {
	count, size int
	// units is how much work one document counts as, if not 1.
	units int
	code  string
	// spell rewrites each document.
	spell   func([]byte) []byte
	deletes bool
}

const (
	// renameAndWrite reads text from the document, and has the rest of it copied.
	renameAndWrite = `function OnUpdate(doc, meta) { doc.label = doc.note + doc.customer.city; dst[meta.id] = doc; }`
	mirror         = `function OnUpdate(doc, meta) { dst[meta.id] = doc; } function OnDelete(meta) { delete dst[meta.id]; }`
	logDocument    = `function OnUpdate(doc, meta) { log(doc); }`
)

// perKB is a job on 200 MB of documents, whose rate is in kilobytes.
func perKB(kilobytes int, code string) job {
	return job{count: 200_000 / kilobytes, size: kilobytes * 1000, units: kilobytes, code: code}
}

func spelled(spell func([]byte) []byte) job {
	return job{count: 20_000, size: 10_000, code: renameAndWrite, spell: spell}
}

// perLine is a job whose rate is in lines.
func perLine(lines int) job {
	return job{count: 2_000_000 / lines, size: 300, units: lines,
		code: fmt.Sprintf(`function OnUpdate(doc, meta) { for (let i = 0; i < %d; i++) log(meta.id, i); }`, lines)}
}

// growthCases each set a job against one of a tenth of the size, or of a plainer shape. A ratio of 1 means that neither matters.
var growthCases = append([]benchCase{
	growth("size-1kb", job.backlog, job{count: 200_000, spell: shortened, code: renameAndWrite}, job{count: 200_000, size: 1000, units: 10, code: renameAndWrite}),
	growth("size-50kb", job.backlog, perKB(5, renameAndWrite), perKB(50, renameAndWrite)),
	growth("size-5mb", job.backlog, perKB(500, renameAndWrite), perKB(5000, renameAndWrite)),
	growth("pretty", job.backlog, spelled(nil), spelled(indented)),
	growth("utf8", job.backlog, spelled(nil), spelled(translated(inUTF8))),
	growth("escapes", job.backlog, spelled(nil), spelled(translated(inEscapes))),
	growth("hot-key", job.hotKey, job{count: 3000, size: 300, code: mirror}, job{count: 30_000, size: 300, code: mirror}),
	growth("deletes", job.backlog, job{count: 100_000, size: 300, code: mirror}, job{count: 100_000, code: mirror, deletes: true}),
	growth("log-lines", job.backlog, perLine(100), perLine(1000)),
	growth("log-size", job.backlog, perKB(20, logDocument), perKB(200, logDocument)),
	growth("load", job.load, job{count: 40_000, size: 1000}, job{count: 400_000, size: 1000}),
	growth("load-size", job.load, perKB(500, ""), perKB(5000, "")),
}, realCases()...)

// growth runs the baseline first, so the other job finds its documents.
func growth(name string, measure func(job, context.Context, *rig) (cost, error), baseline, grown job) benchCase {
	return benchCase{"growth-" + name, func(ctx context.Context, r *rig) (result, error) {
		var costs [2]cost
		for i, j := range []job{baseline, grown} {
			var err error
			j.count = r.scaled(j.count)
			if costs[i], err = measure(j, ctx, r); err != nil {
				return result{}, err
			}
		}
		return against(costs[1], costs[0]), nil
	}}
}

func (j job) amount() int { return j.count * max(j.units, 1) }

func (j job) deploy(ctx context.Context, r *rig, paused bool) error {
	if err := r.save(ctx, j.code); err != nil {
		return err
	}
	return r.client.Deploy(ctx, functionName, client.DeployOptions{Boundary: "from_now", Paused: paused})
}

func (j job) change(n int) store.Write {
	if j.deletes {
		return store.Write{Op: store.Delete, Key: key(n)}
	}
	body := document(n, j.size)
	if j.spell != nil {
		body = j.spell(body)
	}
	return store.Write{Key: key(n), Body: body}
}

// backlog measures the function as it works off what gathered during a pause.
func (j job) backlog(ctx context.Context, r *rig) (measured cost, err error) {
	documents, err := r.Store.Documents(ctx, source)
	if err != nil {
		return measured, err
	}
	write := func(n int) error { _, err := documents.Write(ctx, j.change(n)); return err }
	work := func() error { return r.resumeAndWait(ctx) }
	success := schema.UpdateSuccess
	if j.deletes {
		success = schema.DeleteSuccess
	}
	const bytesInFlight = 16 << 20
	err = steps(
		func() error { return j.deploy(ctx, r, true) },
		func() error { return inParallel(min(writers, bytesInFlight/max(j.size, 1)), j.count, write) },
		func() (err error) { measured, err = meter(ctx, j.amount(), work); return err },
		func() error { return r.checkCounted(ctx, success, j.count) },
		func() error { return r.client.Undeploy(ctx, functionName) })
	return measured, err
}

// hotKey measures a running function while one document is written again and again.
func (j job) hotKey(ctx context.Context, r *rig) (measured cost, err error) {
	documents, err := r.Store.Documents(ctx, source)
	if err != nil {
		return measured, err
	}
	write := func(n int) error {
		_, err := documents.Write(ctx, store.Write{Key: key(0), Body: document(n, j.size)})
		return err
	}
	work := func() error {
		return errors.Join(inParallel(1, j.count, write), r.client.Wait(ctx, functionName))
	}
	err = steps(
		func() error { return j.deploy(ctx, r, false) },
		func() (err error) { measured, err = meter(ctx, j.count, work); return err },
		func() error { return r.checkStored(ctx, destination, key(0), document(j.count-1, j.size)) },
		func() error { return r.client.Undeploy(ctx, functionName) })
	return measured, err
}

// load measures what doc load does with a file.
func (j job) load(ctx context.Context, r *rig) (cost, error) {
	file, err := os.Create(filepath.Join(r.dir, "load.jsonl"))
	if err != nil {
		return cost{}, err
	}
	defer file.Close() //nolint:errcheck // It goes with the rig.
	lines := bufio.NewWriter(file)
	for n := range j.count {
		_, _ = fmt.Fprintf(lines, "{\"id\":%q,\"doc\":%s}\n", key(n), document(n, j.size)) // Flush has the error.
	}
	if err := steps(lines.Flush, file.Sync, func() error { _, err := file.Seek(0, 0); return err }); err != nil {
		return cost{}, err
	}
	measured, err := meter(ctx, j.amount(), func() error { _, err := r.client.Load(ctx, source.String(), file); return err })
	return measured, errors.Join(err, r.checkStored(ctx, source, key(j.count-1), document(j.count-1, j.size)))
}

func (r *rig) checkStored(ctx context.Context, keyspace schema.Keyspace, key, want []byte) error {
	got, _, err := r.client.GetDocument(ctx, keyspace.String(), string(key))
	if err == nil && !bytes.Equal(got, want) {
		err = fmt.Errorf("%s in %s is %.80s, not %.80s", key, keyspace, got, want)
	}
	return err
}
