package kv

import "millrace/internal/sandbox/wire"

// Message is a request or a streamed change, as a Script sees it.
type Message struct {
	Bucket string
	Kind   MessageKind
	VB     uint16
	// Key is empty in a StreamRequest.
	Key string
}

// MessageKind says what a Message is.
type MessageKind int

// The kinds.
const (
	Read MessageKind = iota
	Write
	StreamRequest
	// Streamed is a mutation, deletion or expiration that DCP is about to send.
	Streamed
)

// Fault is what becomes of a Message.
type Fault int

// The faults. A streamed change can only be dropped.
const (
	NoFault Fault = iota
	TemporaryFailure
	OutOfMemory
	// Drop closes the connection in place of the change, or of the reply to a request that has been carried out.
	Drop
)

// Script chooses each message's fault. It runs on many goroutines, and for a request it holds the bucket, so it may call the sandbox only for a streamed change.
type Script func(Message) Fault

// scripted serves a request under the fault that the script, if there is one, chooses for it.
func (c *conn) scripted(kind MessageKind, key []byte, serve func() error) error {
	switch c.faultOf(kind, c.request.VB, key) {
	case TemporaryFailure:
		return wire.TemporaryFailure
	case OutOfMemory:
		return wire.OutOfMemory
	case Drop:
		defer c.hangUp(nil)
		c.silenced.Store(true)
	}
	return serve()
}

func (c *conn) faultOf(kind MessageKind, vb uint16, key []byte) Fault {
	script := c.server.Outages.Script.Load()
	if script == nil || *script == nil {
		return NoFault
	}
	return (*script)(Message{c.bucket.Name(), kind, vb, string(key)})
}
