// Package broker embeds a NATS server with JetStream and connects to one.
package broker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Address is all that a process needs to reach NATS.
type Address struct {
	URL   string
	Token string
}

// Connect dials NATS. The connection redials for ever; close it with Conn().Close.
func Connect(address Address, name string) (jetstream.JetStream, error) {
	conn, err := nats.Connect(address.URL, nats.Name(name), nats.Token(address.Token),
		nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond))
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return jetstream.New(conn, jetstream.WithPublishAsyncTimeout(10*time.Second), jetstream.WithPublishAsyncMaxPending(1<<16))
}

// Embedded is a NATS server inside this process.
type Embedded struct {
	Address
	server *server.Server
}

// Embed starts a server on a free loopback port, behind a random token, with its data in dir.
func Embed(dir string, logger *slog.Logger) (*Embedded, error) {
	token := rand.Text()
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: token,
		JetStream: true, StoreDir: dir, NoSigs: true,
		// A worker may have a full pull outstanding on every lane at once.
		MaxPending: 256 << 20,
	})
	if err != nil {
		return nil, fmt.Errorf("configure JetStream: %w", err)
	}
	log := &serverLog{Logger: logger.With("service", "nats")}
	s.SetLogger(log, false, false)
	s.Start()
	if log.fatal != nil || !s.ReadyForConnections(time.Minute) {
		s.Shutdown()
		return nil, errors.Join(fmt.Errorf("JetStream did not start in %s", dir), log.fatal)
	}
	return &Embedded{Address{s.ClientURL(), token}, s}, nil
}

// Close stops the server and returns once its files are closed.
func (e *Embedded) Close() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// serverLog passes on the server's errors and keeps the one that stopped its start.
type serverLog struct {
	*slog.Logger
	fatal error
}

func (l *serverLog) Fatalf(format string, args ...any) { l.fatal = fmt.Errorf(format, args...) }
func (l *serverLog) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
func (l *serverLog) Warnf(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (*serverLog) Noticef(string, ...any)              {}
func (*serverLog) Debugf(string, ...any)               {}
func (*serverLog) Tracef(string, ...any)               {}
