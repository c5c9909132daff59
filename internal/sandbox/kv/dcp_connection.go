package kv

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

const (
	maxDCPNameSize      = 200
	defaultNoopInterval = 180 * time.Second
	// maxSilence is how long a client that asked for noops may send nothing.
	maxSilence = 360 * time.Second

	servedOpenFlags = memd.DcpOpenFlagProducer | memd.DcpOpenFlagIncludeXattrs |
		memd.DcpOpenFlagNoValue | memd.DcpOpenFlagIncludeDeleteTimes
)

// producer is the DCP side of a connection. The connection's goroutine serves
// its requests, a second one runs its feed, and a third sends noops.
type producer struct {
	conn    *conn
	name    string
	flags   memd.DcpOpenFlag
	feed    *engine.Feed
	running sync.WaitGroup
	window  window

	expiryOpcode, endOnClose, noops atomic.Bool
	noopTicker                      *time.Ticker

	// Used only by the connection's goroutine.
	streamIDs    bool
	noopInterval time.Duration

	// Used only by the feed's goroutine.
	out, key []byte
}

func (c *conn) openDCP() error {
	name, flags := string(c.request.Key), memd.DcpOpenFlag(be.Uint32(c.request.Extras[4:]))
	if c.dcp != nil || name == "" || len(name) > maxDCPNameSize {
		return wire.Invalid
	}
	if flags&memd.DcpOpenFlagProducer == 0 || flags&^servedOpenFlags != 0 {
		return wire.NotSupported
	}
	p := &producer{conn: c, name: name, flags: flags, noopInterval: defaultNoopInterval, noopTicker: time.NewTicker(defaultNoopInterval)}
	p.window.opened = make(chan struct{}, 1)
	p.feed = c.bucket.NewFeed(p)
	c.dcp = p
	c.server.claimDCPName(name, c)
	p.running.Go(func() { c.hangUp(p.feed.Run(c.ctx)) })
	p.running.Go(func() { c.hangUp(p.sendNoops()) })
	return c.acknowledge()
}

// closeDCP waits for the producer of a connection that has hung up.
func (c *conn) closeDCP() error {
	if c.dcp == nil {
		return nil
	}
	c.server.releaseDCPName(c.dcp.name, c)
	c.dcp.running.Wait()
	return c.dcp.feed.Close()
}

func (p *producer) control() error {
	value := string(p.conn.request.Value)
	on, notBool := strconv.ParseBool(value)
	number, notNumber := strconv.ParseUint(value, 10, 32)
	switch name := string(p.conn.request.Key); {
	case name == "enable_noop" && notBool == nil:
		p.noops.Store(on)
	case name == "enable_expiry_opcode" && notBool == nil:
		p.expiryOpcode.Store(on)
	case name == "send_stream_end_on_client_close_stream" && notBool == nil:
		p.endOnClose.Store(on)
	case name == "enable_stream_id" && notBool == nil:
		p.streamIDs = on
	case name == "connection_buffer_size" && notNumber == nil:
		p.window.resize(int64(number))
	case name == "set_noop_interval" && notNumber == nil && number > 0:
		p.noopInterval = time.Duration(number) * time.Second
		p.noopTicker.Reset(p.noopInterval)
	case name == "set_priority", name == "backfill_order", name == "supports_cursor_dropping",
		name == "enable_out_of_order_snapshots":
		// These permit or prefer something; they oblige the server to nothing.
	default:
		return wire.Invalid
	}
	return p.conn.acknowledge()
}

// acknowledgeBytes has no reply.
func (p *producer) acknowledgeBytes() error {
	p.window.release(int64(be.Uint32(p.conn.request.Extras)))
	return nil
}

// expectNoopAnswer gives a client that asked for noops a limited time to send its next packet.
func (p *producer) expectNoopAnswer() error {
	var deadline time.Time
	if p.noops.Load() {
		deadline = time.Now().Add(max(maxSilence, 2*p.noopInterval))
	}
	return p.conn.socket.SetDeadline(deadline)
}

func (p *producer) sendNoops() error {
	for {
		select {
		case <-p.conn.ctx.Done():
			return nil
		case <-p.noopTicker.C:
		}
		if p.noops.Load() {
			noop := (&wire.Packet{Opcode: memd.CmdDcpNoop}).Append(nil)
			if err := p.conn.write(&noop); err != nil {
				return err
			}
		}
	}
}
