package postgres

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"millrace/internal/store"
	"millrace/schema"
)

const (
	// quietFor is how long a listener waits before it checks its connection, and then for the answer.
	quietFor = 5 * time.Second
	// soon is how far ahead the timers lie that are read before the rest.
	soon = time.Minute
	// probe is a payload that tells of no timer.
	probe = "probe"
)

var (
	errEmptied    = fmt.Errorf("the table of timers has been emptied, or %w", store.ErrReplaced)
	errDeafListen = errors.New("LISTEN hears nothing on this connection: timers need a direct one, or a pooler in session mode")
)

// Follow listens before it reads. Notifications come in commit order, and never during a statement,
// so each timer's last is at least as new as its row was.
func (t *timerTable) Follow(ctx context.Context, sink store.TimerSink) error {
	config, err := t.store.poolConfig()
	if err != nil {
		return err
	}
	var heard bool
	var stale error
	config.ConnConfig.OnNotification = func(_ *pgconn.PgConn, notification *pgconn.Notification) {
		if heard = true; notification.Payload == "" {
			stale = errEmptied
		}
		tellOfTimers(sink, notification.Payload)
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return t.store.unavailable(err)
	}
	defer conn.Close(ctx) //nolint:errcheck // The socket is closed either way.

	if _, err := t.comment(ctx, conn); err != nil {
		return err
	}
	// The server keeps notifications for a listener that has frozen, until it gives up on it.
	if _, err := conn.Exec(ctx, "SET tcp_user_timeout = '30s'; SET statement_timeout = 0; LISTEN "+t.channel); err != nil {
		return err
	}
	if _, err := t.store.rows(ctx, "NOTIFY "+t.channel+", '"+probe+"'"); err != nil {
		return err
	}
	if err := awaitNotification(ctx, conn); err != nil {
		return err
	} else if !heard {
		return errDeafListen
	}
	if err := sink.Connected(); err != nil {
		return err
	}
	horizon := time.Now().Add(soon).UnixMilli()
	for _, which := range []string{"due <= $1 ORDER BY due", "due > $1"} {
		if err := t.load(ctx, conn, sink, which, horizon); err != nil {
			return err
		}
	}
	for sink.Loaded(); stale == nil; {
		if err := awaitNotification(ctx, conn); err != nil {
			return t.store.unavailable(err)
		}
	}
	return stale
}

// awaitNotification also returns nil if a connection that is alive has been quiet for a while.
func awaitNotification(ctx context.Context, conn *pgx.Conn) error {
	quiet, cancel := context.WithTimeout(ctx, quietFor)
	defer cancel()
	if err := conn.PgConn().WaitForNotification(quiet); err == nil || quiet.Err() == nil || ctx.Err() != nil {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, quietFor)
	defer cancel()
	return conn.Ping(ctx)
}

func (t *timerTable) load(ctx context.Context, conn *pgx.Conn, sink store.TimerSink, which string, horizon int64) error {
	var deployment, id pgtype.DriverBytes
	var due int64
	var claimed bool
	rows, _ := conn.Query(ctx, fmt.Sprintf("SELECT convert_to(deployment, 'UTF8'), id, due, claimed FROM %s WHERE length(id) = %d AND %s", t.name, len(schema.TimerID{}), which), horizon)
	_, err := pgx.ForEachRow(rows, []any{&deployment, &id, &due, &claimed}, func() error {
		sink.Set(deployment, schema.TimerID(id), due, claimed)
		return nil
	})
	return err
}

// tellOfTimers reads a payload as the migrations describe it.
func tellOfTimers(sink store.TimerSink, payload string) {
	const idSize, entrySize, claimed, gone = len(schema.TimerID{}), len(schema.TimerID{}) + 9, 1, 2
	name, encoded, _ := strings.Cut(payload, " ")
	deployment := []byte(name)
	entries, _ := base64.StdEncoding.DecodeString(encoded)
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		if id, state := schema.TimerID(entries), entries[entrySize-1]; state == gone {
			sink.Remove(deployment, id, false)
		} else {
			sink.Set(deployment, id, int64(binary.BigEndian.Uint64(entries[idSize:])), state == claimed)
		}
	}
}
