package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/certs"
	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// Examine implements store.Examiner.
func (s *Store) Examine(ctx context.Context, use store.Use) schema.Findings {
	findings, err := s.examine(ctx, use)
	if err != nil {
		findings = append(findings, schema.Finding{Severity: schema.Failed, Cause: lastCause(err), Advice: s.adviceOn(err)})
	}
	for i := range findings {
		findings[i].Cause = s.String() + ": " + findings[i].Cause
	}
	return findings
}

func (s *Store) examine(ctx context.Context, use store.Use) (findings schema.Findings, err error) {
	own := func(all []schema.Keyspace) []schema.Keyspace {
		return slices.DeleteFunc(slices.Clone(all), func(k schema.Keyspace) bool { return k.Bucket != s.connection.Name })
	}
	pooled, shared, err := s.findPooler(ctx)
	if err != nil {
		return nil, err
	}
	if findings, err = s.database().Examine(ctx, own(use.Sources), use.Readers[s.connection.Name], pooled); err != nil {
		return findings, err
	}
	for _, metadata := range own(use.Timers) {
		cause, advice, err := s.examineTimers(ctx, metadata, shared)
		if err != nil {
			return findings, err
		} else if cause != "" {
			findings = append(findings, schema.Finding{Severity: schema.Failed, Cause: fmt.Sprintf("%s cannot hold timers: %s", metadata, cause), Advice: advice})
		}
	}
	return findings, nil
}

// lastCause leaves out each attempt's address if the server itself has answered.
func lastCause(err error) string {
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = failure
	}
	return explain(err)
}

func (s *Store) adviceOn(err error) string {
	config, unusable := s.poolConfig()
	switch {
	case unusable != nil:
		return "mend the URL"
	case pgsql.InState(err, "28P01"):
		return fmt.Sprintf("check the user and password in the URL, with any punctuation escaped; or set one: ALTER ROLE %s LOGIN PASSWORD '...';", pgsql.Quoted(config.ConnConfig.User))
	case pgsql.InState(err, "28"):
		return "check the user in the URL, and that pg_hba.conf admits it from this host with this sslmode"
	case pgsql.InState(err, "3D000"):
		return fmt.Sprintf("check the database in the URL; or make it: CREATE DATABASE %s OWNER %s;", pgsql.Quoted(config.ConnConfig.Database), pgsql.Quoted(config.ConnConfig.User))
	case pgsql.InState(err, "53300"):
		return "close some connections, or raise max_connections or the role's CONNECTION LIMIT"
	}
	return cmp.Or(certs.Advice(err, caSetting), "check the URL, and that the server is up and can be reached from this machine")
}

// findPooler reports whether a pooler is in the way, and whether it shares sessions between its clients.
// A pooler makes up the process id that it gives a client.
func (s *Store) findPooler(ctx context.Context) (pooled, shared bool, err error) {
	err = s.withConn(ctx, func(first *pgconn.PgConn) error {
		return s.lend(ctx, s.queryPool, func(second *pgconn.PgConn) error {
			backendOf := map[*pgconn.PgConn]string{}
			// In this order, neither taking turns nor reusing the last session keeps the two apart.
			for _, conn := range []*pgconn.PgConn{first, first, second, first, second, second} {
				result := conn.ExecParams(ctx, "SELECT pg_backend_pid()", nil, nil, nil, nil).Read()
				if result.Err != nil {
					return result.Err
				}
				backend := string(result.Rows[0][0])
				pooled = pooled || backend != fmt.Sprint(conn.PID())
				shared = shared || backendOf[conn] != "" && backendOf[conn] != backend
				backendOf[conn] = backend
			}
			shared = shared || backendOf[first] == backendOf[second]
			return nil
		})
	})
	return pooled, shared, err
}

// timerGrantQuery returns the statements that the role needs to make a table of timers, or to use the one that is there.
const timerGrantQuery = `SELECT CASE
	WHEN n.oid IS NULL THEN CASE WHEN NOT has_database_privilege(current_database(), 'CREATE')
		THEN format('CREATE SCHEMA %I AUTHORIZATION %I;', $1::text, current_user) END
	WHEN c.oid IS NULL THEN CASE WHEN NOT (has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE'))
		THEN format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', $1::text, current_user) END
	WHEN NOT has_schema_privilege(n.oid, 'USAGE') OR EXISTS (SELECT FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p WHERE NOT has_table_privilege(c.oid, p))
		THEN format('GRANT USAGE ON SCHEMA %1$I TO %3$I; ALTER TABLE %1$I.%2$I OWNER TO %3$I;', $1::text, $2::text, current_user) END
	FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = $1::text LEFT JOIN pg_class c ON relnamespace = n.oid AND relname = $2::text`

func (s *Store) examineTimers(ctx context.Context, metadata schema.Keyspace, shared bool) (cause, advice string, err error) {
	if shared {
		return "the connection goes through a transaction pooler, where LISTEN hears nothing", "connect to the server itself, or set pool_mode = session", nil
	}
	if err := s.Timers(metadata).Check(ctx); errors.Is(err, store.ErrUnavailable) {
		return "", "", err
	} else if err != nil {
		return err.Error(), "", nil
	}
	rows, err := s.rows(ctx, timerGrantQuery, []byte(metadata.Scope), []byte(metadata.Collection))
	if err != nil || rows[0][0] == nil {
		return "", "", err
	}
	return "the role may not make or use the table", string(rows[0][0]), nil
}
