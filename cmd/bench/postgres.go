package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/store/postgres"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const (
	connectionName = "postgres"
	// rowsAtOnce go in a transaction.
	rowsAtOnce, rowSize = 500, 500
)

var postgresCases = []benchCase{
	{"postgres-wal", onPostgres((*database).drainWAL)},
	{"postgres-write", onPostgres((*database).write)},
	{"postgres-timer-create", withTimersOnPostgres(timerStore.create)},
	{"postgres-timer-fire", withTimersOnPostgres(timerStore.fire)},
	{"postgres-timer-lateness", withTimersOnPostgres(timerStore.lateness)},
}

// database is on a server of its own, which syncs its commits. It has one table, orders.
type database struct {
	*pgxpool.Pool
	server *pgtest.Server
	url    string
}

const databaseName = "bench"

// onPostgres puts a rig with a connection to a new database in the place of the one that a case is given.
func onPostgres(run func(*database, context.Context, *rig) (result, error)) func(context.Context, *rig) (result, error) {
	return func(ctx context.Context, idle *rig) (_ result, err error) {
		db := &database{}
		if db.server, err = pgtest.Launch("fsync=on"); err != nil {
			return result{}, err
		}
		defer db.server.Close()
		if db.url, err = db.server.CreateDatabase(databaseName); err != nil {
			return result{}, err
		}
		if db.Pool, err = pgxpool.New(ctx, db.url); err != nil {
			return result{}, err
		}
		defer db.Close()
		if err := errors.Join(idle.Close(), db.exec(ctx, "CREATE TABLE orders (id text PRIMARY KEY, doc jsonb)")); err != nil {
			return result{}, err
		}
		r, err := newRig(ctx, idle.scale, postgres.Connection{Name: connectionName, URL: db.url})
		if err != nil {
			return result{}, err
		}
		defer func() { err = errors.Join(err, r.close()) }()
		return run(db, ctx, r)
	}
}

func withTimersOnPostgres(run func(timerStore, context.Context, *rig) (result, error)) func(context.Context, *rig) (result, error) {
	return onPostgres(func(db *database, ctx context.Context, r *rig) (result, error) {
		plainWrites := func(ctx context.Context, r *rig, count int) (cost, error) {
			return db.writeByBinding(ctx, r, count, timerDocumentSize)
		}
		return run(timerStore{schema.NewKeyspace(connectionName, "millrace", "timers"), plainWrites}, ctx, r)
	})
}

func (db *database) exec(ctx context.Context, sql string, arguments ...any) error {
	_, err := db.Exec(ctx, sql, arguments...)
	return err
}

// empty leaves no row, and nothing for the server to write out during the next pass.
func (db *database) empty(ctx context.Context) error {
	return errors.Join(db.exec(ctx, "TRUNCATE orders"), db.server.Admin(databaseName, "CHECKPOINT"))
}

// batch is the arrays of one statement.
type batch struct{ keys, docs []string }

func batches(count, size int) (all []batch) {
	for n := range count {
		if n%rowsAtOnce == 0 {
			all = append(all, batch{})
		}
		last := &all[len(all)-1]
		last.keys, last.docs = append(last.keys, string(key(n))), append(last.docs, string(document(n, size)))
	}
	return all
}

func (db *database) upsert(ctx context.Context, all []batch, connections int) error {
	return inParallel(connections, len(all), func(n int) error {
		return db.exec(ctx, "INSERT INTO orders SELECT * FROM unnest($1::text[], $2::jsonb[]) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc", all[n].keys, all[n].docs)
	})
}

// checkRows fails unless the table has each of the first count documents. It then empties it.
func (db *database) checkRows(ctx context.Context, count, size int) error {
	for _, b := range batches(count, size) {
		var found int
		const matching = "SELECT count(*) FROM unnest($1::text[], $2::jsonb[]) wanted(id, doc) WHERE doc = (SELECT doc FROM orders WHERE id = wanted.id)"
		if err := db.QueryRow(ctx, matching, b.keys, b.docs).Scan(&found); err != nil {
			return err
		} else if found != len(b.keys) {
			return fmt.Errorf("of the %d rows from %s, %d are missing or wrong", len(b.keys), b.keys[0], len(b.keys)-found)
		}
	}
	return db.empty(ctx)
}

// writeByBinding has a function copy a backlog from the sandbox to the table.
func (db *database) writeByBinding(ctx context.Context, r *rig, count, size int) (cost, error) {
	fn := define(`function OnUpdate(doc, meta) { orders[meta.id] = {doc: doc}; }`)
	fn.Config.Buckets = []schema.BucketBinding{{Alias: "orders", Bucket: connectionName, Scope: "public", Collection: "orders", Access: "rw"}}
	var measured cost
	err := steps(
		func() error { return r.fillLog(ctx, fn, count, size) },
		// Every timed load follows another, whose buffers, WAL files and cached pages it reuses.
		func() error { return errors.Join(db.upsert(ctx, batches(count, size), 2), db.empty(ctx)) },
		func() (err error) { measured, err = r.drainFilled(ctx, count); return err },
		func() error { return db.checkRows(ctx, count, size) })
	return measured, err
}

// write compares a binding with the better of two loads by hand, whose batches are made before the clock starts.
func (db *database) write(ctx context.Context, r *rig) (result, error) {
	count := r.scaled(500_000)
	all := batches(count, rowSize)
	ours, err := db.writeByBinding(ctx, r, count, rowSize)
	var best cost
	for connections := 1; connections <= 2 && err == nil; connections++ {
		var byHand cost
		if byHand, err = meter(ctx, count, func() error { return db.upsert(ctx, all, connections) }); err == nil {
			err = db.checkRows(ctx, count, rowSize)
		}
		fmt.Fprintf(os.Stderr, "bench: postgres-write by hand, %d at a time: %.0f/s\n", connections, byHand.Rate)
		if byHand.Rate > best.Rate {
			best = byHand
		}
	}
	return against(ours, best), err
}
