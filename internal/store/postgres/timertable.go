package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// timerTable is the store.Timers of a metadata keyspace, which is a table of millrace's own.
type timerTable struct {
	store    *Store
	keyspace schema.Keyspace
	// name is quoted, and channel needs no quotes.
	name, channel string
}

// Timers implements store.TimerKeeper.
func (s *Store) Timers(metadata schema.Keyspace) store.Timers {
	name := pgsql.Quoted(metadata.Scope, metadata.Collection)
	sum := sha256.Sum256([]byte(name))
	return &timerTable{s, metadata, name, fmt.Sprintf("millrace_timers_%x", sum[:8])}
}

type rowQuerier interface {
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
}

// comment is empty if the table is missing, and an error if it is somebody else's.
func (t *timerTable) comment(ctx context.Context, db rowQuerier) (comment string, err error) {
	if len(t.keyspace.Scope) > maxNameBytes || len(t.keyspace.Collection) > maxNameBytes {
		return "", refusal(invalidArgument, "PostgreSQL's names have at most %d bytes", maxNameBytes)
	}
	err = db.QueryRow(ctx, `SELECT coalesce(obj_description(c.oid, 'pg_class'), '') FROM pg_class c
		JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1::text AND relname = $2::text`,
		t.keyspace.Scope, t.keyspace.Collection).Scan(&comment)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return "", nil
	case err != nil:
		return "", t.store.unavailable(err)
	case !strings.HasPrefix(comment, schema.TimerTableComment):
		return "", refusal(invalidArgument, "%s is not a table of timers: as the metadata keyspace, name a table that does not exist, and millrace makes it", t.name)
	}
	_, _, err = schema.TimerMigrations(comment)
	return comment, err
}

func (t *timerTable) Check(ctx context.Context) error {
	pool, err := t.store.tablePool()
	if err == nil {
		_, err = t.comment(ctx, pool)
	}
	return err
}

// Prepare makes the table or migrates it, in one transaction.
func (t *timerTable) Prepare(ctx context.Context) error {
	pool, err := t.store.tablePool()
	if err != nil {
		return err
	}
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error { return t.migrate(ctx, tx) })
	if pgsql.InState(err, "42501") {
		return refusal(invalidArgument, "the table of timers %s cannot be made: %s. Run: CREATE SCHEMA IF NOT EXISTS %s; GRANT USAGE, CREATE ON SCHEMA %[3]s TO %s",
			t.name, err, pgsql.Quoted(t.keyspace.Scope), pgsql.Quoted(pool.Config().ConnConfig.User))
	}
	return err
}

func (t *timerTable) migrate(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", schema.TimerTableComment); err != nil {
		return err
	}
	before, err := t.comment(ctx, tx)
	if err != nil {
		return err
	}
	steps, after, err := schema.TimerMigrations(before)
	if len(steps) == 0 {
		return err
	}
	// IF NOT EXISTS needs the privilege even when there is nothing to make.
	var hasSchema bool
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1::text)", t.keyspace.Scope).Scan(&hasSchema); err != nil {
		return err
	} else if !hasSchema {
		steps = append([]string{"CREATE SCHEMA {schema}"}, steps...)
	}
	if steps = append(steps, "COMMENT ON TABLE {table} IS '"+after+"'"); before == "" {
		// A scheduler may know of timers in an earlier table of this name.
		steps = append(steps, "NOTIFY {channel}")
	}
	names := strings.NewReplacer("{schema}", pgsql.Quoted(t.keyspace.Scope), "{table}", t.name, "{channel}", t.channel)
	_, err = tx.Exec(ctx, names.Replace(strings.Join(steps, ";\n")))
	return err
}

func (t *timerTable) Each(ctx context.Context, deployment string, visit func(schema.TimerID, []byte) error) error {
	pool, err := t.store.queryPool()
	if err != nil {
		return err
	}
	if comment, err := t.comment(ctx, pool); comment == "" || err != nil {
		if _, foreign := errors.AsType[*store.Refusal](err); foreign {
			return nil
		}
		return err
	}
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0"); err != nil {
			return err
		}
		var id, record []byte
		rows, _ := tx.Query(ctx, "SELECT id, record FROM "+t.name+" WHERE deployment = $1 AND length(id) = $2", deployment, len(schema.TimerID{}))
		_, err := pgx.ForEachRow(rows, []any{&id, &record}, func() error { return visit(schema.TimerID(id), record) })
		return err
	})
}
