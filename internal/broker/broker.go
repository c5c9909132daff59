// Package broker embeds a NATS server with JetStream and connects to one.
package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/certs"
)

// Address is all that a process needs to reach NATS.
type Address struct {
	// URL may list several servers, with commas between.
	URL string
	// At most one of Token, User and CredentialsFile is set.
	Token, User, Password, CredentialsFile string
	// CAFile takes the place of the system's authorities, and Certificate is the client's.
	CAFile      string
	Certificate certs.Pair
	// Replicas is the number of copies of each stream. It is zero for an embedded server.
	Replicas int
	// SyncInterval is how long an external server may keep what it has acknowledged off its disk.
	SyncInterval time.Duration
}

// Connect dials NATS. The connection redials for ever; close it with Conn().Close.
func Connect(address Address, name string) (jetstream.JetStream, error) {
	options := []nats.Option{nats.Name(name), nats.Token(address.Token), nats.UserInfo(address.User, address.Password),
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS reports an error", "error", err) })}
	if address.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(address.CredentialsFile))
	}
	if address.Replicas > 0 {
		// By default, a server that has frozen or been cut off is given up only after minutes.
		options = append(options, nats.PingInterval(500*time.Millisecond), nats.MaxPingsOutstanding(3))
	}
	conn, err := nats.Connect(address.URL, append(options, address.tlsOptions()...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", explainTLS(err))
	}
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(10*time.Second), jetstream.WithPublishAsyncMaxPending(1<<16))
	if err != nil || address.Replicas == 0 {
		return js, err
	}
	return replicated{js, address.Replicas}, nil
}

// Embedded is a NATS server inside this process. Restart and Close must not overlap.
type Embedded struct {
	Address
	dir, key string
	port     int
	log      *serverLog
	server   *server.Server
}

// EmbedWithKey starts a server on a free loopback port, behind a random token, with its data in dir.
// The data is encrypted unless key is empty.
func EmbedWithKey(dir, key string, logger *slog.Logger) (*Embedded, error) {
	e := newEmbedded(dir, key, logger.With("service", "nats"))
	if err := e.open(); err != nil {
		return nil, err
	}
	e.URL, e.port = e.server.ClientURL(), e.server.Addr().(*net.TCPAddr).Port
	return e, nil
}

func newEmbedded(dir, key string, logger *slog.Logger) *Embedded {
	return &Embedded{Address: Address{Token: rand.Text()}, dir: dir, key: key, port: server.RANDOM_PORT, log: &serverLog{Logger: logger}}
}

func (e *Embedded) start() error {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: e.port, Authorization: e.Token,
		JetStream: true, StoreDir: e.dir, NoSigs: true,
		JetStreamKey: e.key, JetStreamCipher: server.AES,
		// The default follows the space that is free at the start, and reaching it turns JetStream off.
		JetStreamMaxStore: 1 << 60,
		// A worker may have a full pull outstanding on every lane at once.
		MaxPending: 256 << 20,
	})
	if err != nil {
		return fmt.Errorf("configure JetStream: %w", err)
	}
	e.server, e.log.fatal = s, nil
	s.SetLogger(e.log, false, false)
	s.Start()
	if e.OutOfSpace() {
		// A stream that could not be opened would look as if it had never been made.
		e.log.fatal = syscall.ENOSPC
	}
	if e.log.fatal != nil || !s.ReadyForConnections(time.Minute) {
		s.Shutdown()
		return errors.Join(fmt.Errorf("JetStream did not start in %s", e.dir), e.log.fatal)
	}
	return nil
}

// OutOfSpace reports whether a write has found the disk full since the last start.
// The stream that made it answers no later one, even when there is room again.
func (e *Embedded) OutOfSpace() bool { return e.log.outOfSpace.Load() }

// Restart opens the streams afresh, at the same address.
func (e *Embedded) Restart() error {
	e.Close()
	e.log.outOfSpace.Store(false)
	err := e.start()
	if err != nil {
		e.log.outOfSpace.Store(true)
	}
	return err
}

// Close stops the server and returns once its files are closed.
func (e *Embedded) Close() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// serverLog passes on the server's errors and keeps the one that stopped its start.
// It is also the only place where the server tells of a full disk.
type serverLog struct {
	*slog.Logger
	fatal      error
	outOfSpace atomic.Bool
}

func (l *serverLog) pass(level slog.Level, text string) {
	full := strings.Contains(text, syscall.ENOSPC.Error()) || strings.Contains(text, syscall.EDQUOT.Error())
	if full && l.outOfSpace.Swap(true) {
		level = slog.LevelDebug // Every stream would say the same.
	}
	l.Log(context.Background(), level, text)
}

func (l *serverLog) Fatalf(format string, args ...any) { l.fatal = fmt.Errorf(format, args...) }
func (l *serverLog) Errorf(format string, args ...any) {
	l.pass(slog.LevelError, fmt.Sprintf(format, args...))
}
func (l *serverLog) Warnf(format string, args ...any) {
	l.pass(slog.LevelDebug, fmt.Sprintf(format, args...))
}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
