package kv

import (
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

// need is what must hold before a command runs. Each includes those before it.
type need uint8

const (
	needNothing need = iota
	needSignIn
	needBucket
	// needCopy is met by a replica too.
	needCopy
	needVBucket
)

// command serves an opcode. Its function either replies or returns an error.
type command struct {
	need need
	// extras lists the allowed lengths of the request's extras.
	extras []int
	run    func(*conn) error
}

func sizes(allowed ...int) []int { return allowed }

var commands = [256]command{
	memd.CmdHello:            {needNothing, sizes(0), (*conn).hello},
	memd.CmdNoop:             {needNothing, sizes(0), (*conn).acknowledge},
	memd.CmdGetErrorMap:      {needNothing, sizes(0), (*conn).errorMap},
	memd.CmdSASLListMechs:    {needNothing, sizes(0), (*conn).listMechanisms},
	memd.CmdSASLAuth:         {needNothing, sizes(0), (*conn).beginSignIn},
	memd.CmdSASLStep:         {needNothing, sizes(0), (*conn).continueSignIn},
	memd.CmdSelectBucket:     {needSignIn, sizes(0), (*conn).selectBucket},
	memd.CmdGetClusterConfig: {needSignIn, sizes(0, 16), (*conn).config},

	memd.CmdCollectionsGetManifest: {needBucket, sizes(0), (*conn).manifest},
	memd.CmdCollectionsGetID:       {needBucket, sizes(0), (*conn).collectionID},
	memd.CmdStat:                   {needBucket, sizes(0), (*conn).stats},
	memd.CmdGetAllVBSeqnos:         {needBucket, sizes(0, 4, 8), (*conn).highSeqnos},
	memd.CmdObserveSeqNo:           {needCopy, sizes(0), (*conn).observeSeqno},

	memd.CmdGet:       onDocument(Read, sizes(0), (*conn).get),
	memd.CmdGetMeta:   onDocument(Read, sizes(0, 1), (*conn).getMeta),
	memd.CmdGetLocked: onDocument(Read, sizes(0, 4), (*conn).lock),
	memd.CmdUnlockKey: onDocument(Read, sizes(0), (*conn).unlock),
	memd.CmdSet:       onDocument(Write, sizes(8), (*conn).store),
	memd.CmdAdd:       onDocument(Write, sizes(8), (*conn).store),
	memd.CmdReplace:   onDocument(Write, sizes(8), (*conn).store),
	memd.CmdDelete:    onDocument(Write, sizes(0), (*conn).delete),
	memd.CmdIncrement: onDocument(Write, sizes(20), (*conn).count),
	memd.CmdDecrement: onDocument(Write, sizes(20), (*conn).count),
	memd.CmdAppend:    onDocument(Write, sizes(0), (*conn).extend),
	memd.CmdPrepend:   onDocument(Write, sizes(0), (*conn).extend),
	memd.CmdTouch:     onDocument(Write, sizes(4), (*conn).touch),
	memd.CmdGAT:       onDocument(Write, sizes(4), (*conn).touch),

	memd.CmdSubDocMultiLookup:   onDocument(Read, sizes(0, 1), (*conn).lookupIn),
	memd.CmdSubDocMultiMutation: onDocument(Write, sizes(0, 1, 4, 5), (*conn).mutateIn),

	memd.CmdDcpOpenConnection: {needBucket, sizes(8), (*conn).openDCP},
	memd.CmdDcpGetFailoverLog: {needCopy, sizes(0), (*conn).failoverLog},
	memd.CmdDcpControl:        {needBucket, sizes(0), onProducer((*producer).control)},
	memd.CmdDcpBufferAck:      {needBucket, sizes(4), onProducer((*producer).acknowledgeBytes)},
	memd.CmdDcpStreamReq:      {needVBucket, sizes(48), onProducer((*producer).requestStream)},
	memd.CmdDcpCloseStream:    {needCopy, sizes(0), onProducer((*producer).closeStream)},
}

func (c *conn) dispatch() (err error) {
	request := &c.request
	command := &commands[request.Opcode]
	if witness := c.server.Outages.Witness.Load(); witness != nil {
		(*witness)(c.bucketName(), request.Opcode.Name())
	}
	switch {
	case command.run == nil:
		return wire.UnknownCommand
	case command.need >= needSignIn && !c.signedIn:
		return wire.NoAccess
	case command.need >= needBucket && c.bucket == nil:
		return wire.NoBucket
	case command.need >= needCopy && int(request.VB) >= c.bucket.Partitions(),
		command.need >= needVBucket && !c.server.Node.Active(request.VB):
		return wire.NotMyVBucket
	case !slices.Contains(command.extras, len(request.Extras)), request.Datatype&^c.acceptedDatatypes() != 0:
		return wire.Invalid
	}
	if c.frames, err = wire.ParseFrames(request.Frames); err != nil {
		return err
	}
	return command.run(c)
}

func onDocument(kind MessageKind, extras []int, run func(*conn, engine.Key) error) command {
	return command{needVBucket, extras, func(c *conn) error {
		if c.server.Engine.OutOfSpace() || kind == Write && c.server.Engine.Refusing() {
			return wire.TemporaryFailure
		}
		// Beginning first keeps the bucket and the collection from being dropped after the checks.
		c.txn()
		if err := c.bucket.Lasts().Err(); err != nil {
			c.hangUp(err)
			return err
		}
		key, err := c.documentKey()
		if err != nil {
			return err
		}
		return c.scripted(kind, key.ID, func() error { return run(c, key) })
	}}
}

func onProducer(run func(*producer) error) func(*conn) error {
	return func(c *conn) error {
		if c.dcp == nil {
			return wire.Invalid
		}
		return run(c.dcp)
	}
}

func (c *conn) acknowledge() error {
	c.reply(wire.Packet{})
	return nil
}
