package kv

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/xdg-go/scram"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

const (
	maxPacketBody          = 30 << 20
	maxPacketBodyAnonymous = 16 << 10
	// flushSize is how much output may wait for more.
	flushSize = 256 << 10
)

var be = binary.BigEndian

// conn is a client's connection. Requests that arrive together share one
// transaction, and their replies are written only after it has committed.
type conn struct {
	server *Server
	socket net.Conn
	ctx    context.Context
	hangUp context.CancelCauseFunc
	// writeMu keeps replies and DCP messages from interleaving.
	writeMu sync.Mutex

	features featureSet
	scram    *scram.ServerConversation
	signedIn bool
	guest    bool
	bucket   *engine.Bucket
	// leaveBucket keeps a drop of the bucket from closing the connection.
	leaveBucket func() bool
	dcp         *producer
	// These are for Outages.
	selected        atomic.Pointer[engine.Bucket]
	isDCP, silenced atomic.Bool

	request wire.Packet
	frames  wire.Frames
	// received is set only for clients that are told each request's duration.
	received time.Time
	open     *engine.Txn
	replies  []byte
	// opened streams have their replies in the buffer.
	opened []*engine.Stream
}

func (s *Server) serveConn(ctx context.Context, socket net.Conn) {
	c := &conn{server: s, socket: socket, leaveBucket: func() bool { return false }}
	c.ctx, c.hangUp = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	defer s.Outages.track(c)()
	c.hangUp(c.readRequests())
	c.leaveBucket()
	if err := errors.Join(c.commit(), c.closeDCP()); err != nil {
		s.Log.Error("sandbox storage failed", "error", err)
	}
	if cause := context.Cause(c.ctx); !isDisconnect(cause) {
		s.Log.Warn("sandbox dropped a KV connection", "client", socket.RemoteAddr(), "cause", cause)
	}
}

func isDisconnect(err error) bool {
	for _, ordinary := range []error{io.EOF, io.ErrUnexpectedEOF, context.Canceled, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, ordinary) {
			return true
		}
	}
	return false
}

func (c *conn) readRequests() error {
	reader := wire.NewReader(c.socket)
	for {
		// The transaction points into the reader's buffer, so it must end before a refill.
		if !reader.Ready() || len(c.replies) >= flushSize {
			if err := c.flush(); err != nil {
				return err
			}
		}
		limit := maxPacketBodyAnonymous
		if c.signedIn && !c.guest {
			limit = maxPacketBody
		}
		if err := reader.Read(&c.request, limit); err != nil {
			if status, refused := errors.AsType[wire.Status](err); refused {
				c.reply(wire.Packet{Status: status})
				return errors.Join(err, c.flush())
			}
			return err
		}
		if c.request.Response {
			continue // to a DCP noop
		}
		c.received = time.Time{}
		if c.features.has(memd.FeatureDurations) {
			c.received = time.Now()
		}
		if err := c.dispatch(); err != nil {
			if c.ctx.Err() != nil {
				return err
			}
			c.refuse(err)
		}
	}
}

// txn returns the transaction of the requests now being served.
func (c *conn) txn() *engine.Txn {
	if c.open == nil {
		c.open = c.bucket.Begin()
	}
	return c.open
}

func (c *conn) commit() error {
	txn := c.open
	if txn == nil {
		return nil
	}
	c.open = nil
	if err := txn.Commit(); err != nil {
		// The buffered replies promise writes that were not stored.
		err = fmt.Errorf("commit to bucket %s: %w", c.bucket.Name(), err)
		c.replies = nil
		c.hangUp(err)
		return err
	}
	return nil
}

func (c *conn) flush() error {
	if err := c.commit(); err != nil {
		return err
	}
	c.showUse()
	if err := c.write(&c.replies); err != nil {
		return err
	}
	for _, stream := range c.opened {
		stream.Activate()
	}
	c.opened = nil
	if c.dcp != nil {
		return c.dcp.expectNoopAnswer()
	}
	return nil
}

// write sends and empties the buffer, letting go of one that a large document has grown.
func (c *conn) write(buffer *[]byte) error {
	if len(*buffer) == 0 || c.silenced.Load() {
		*buffer = (*buffer)[:0]
		return nil
	}
	if err := c.outlast(); err != nil {
		return err
	}
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_, err := c.socket.Write(*buffer)
	if *buffer = (*buffer)[:0]; cap(*buffer) > 4*flushSize {
		*buffer = nil
	}
	return err
}

// reply buffers a response to the current request.
func (c *conn) reply(p wire.Packet) {
	p.Response, p.Opcode, p.Opaque = true, c.request.Opcode, c.request.Opaque
	if !c.received.IsZero() {
		p.Frames = wire.AppendDurationFrame(make([]byte, 0, 3), time.Since(c.received))
	}
	c.replies = p.Append(c.replies)
}

// replyJSON takes an encoder's results.
func (c *conn) replyJSON(value []byte, err error) error {
	if err == nil {
		c.reply(wire.Packet{Datatype: c.datatype(true), Value: value})
	}
	return err
}

func (c *conn) refuse(err error) {
	status, ok := errors.AsType[wire.Status](err)
	if !ok {
		c.server.Log.Error("sandbox request failed", "command", c.request.Opcode.Name(), "error", err)
		status = wire.Internal
	}
	response := wire.Packet{Status: status}
	if status == wire.UnknownCollection || status == wire.UnknownScope {
		response.Datatype = c.datatype(true)
		response.Value = fmt.Appendf(nil, `{"manifest_uid":%q}`, engine.Hex(c.bucket.Manifest().UID))
	}
	if status == wire.NotMyVBucket {
		response.Datatype = c.datatype(true)
		response.Value, _ = c.clusterConfig() // Without one, the client asks.
	}
	c.reply(response)
}

func (c *conn) datatype(isJSON bool) uint8 {
	if isJSON && c.features.has(memd.FeatureJSON) {
		return wire.JSON
	}
	return 0
}
