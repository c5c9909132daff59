package kv

import (
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

// temporaryFailure makes SDKs send the request again later.
const temporaryFailure = wire.Status(memd.StatusTmpFail)

// need is what must hold before a command runs. Each includes those before it.
type need uint8

const (
	needNothing need = iota
	needSignIn
	needBucket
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
	memd.CmdObserveSeqNo:           {needVBucket, sizes(0), (*conn).observeSeqno},

	memd.CmdGet:       onDocument(sizes(0), (*conn).get),
	memd.CmdGetMeta:   onDocument(sizes(0, 1), (*conn).getMeta),
	memd.CmdGetLocked: onDocument(sizes(0, 4), (*conn).lock),
	memd.CmdUnlockKey: onDocument(sizes(0), (*conn).unlock),
	memd.CmdSet:       writing(onDocument(sizes(8), (*conn).store)),
	memd.CmdAdd:       writing(onDocument(sizes(8), (*conn).store)),
	memd.CmdReplace:   writing(onDocument(sizes(8), (*conn).store)),
	memd.CmdDelete:    writing(onDocument(sizes(0), (*conn).delete)),
	memd.CmdIncrement: writing(onDocument(sizes(20), (*conn).count)),
	memd.CmdDecrement: writing(onDocument(sizes(20), (*conn).count)),
	memd.CmdAppend:    writing(onDocument(sizes(0), (*conn).extend)),
	memd.CmdPrepend:   writing(onDocument(sizes(0), (*conn).extend)),
	memd.CmdTouch:     writing(onDocument(sizes(4), (*conn).touch)),
	memd.CmdGAT:       writing(onDocument(sizes(4), (*conn).touch)),

	memd.CmdSubDocMultiLookup:   onDocument(sizes(0, 1), (*conn).lookupIn),
	memd.CmdSubDocMultiMutation: writing(onDocument(sizes(0, 1, 4, 5), (*conn).mutateIn)),

	memd.CmdDcpOpenConnection: {needBucket, sizes(8), (*conn).openDCP},
	memd.CmdDcpGetFailoverLog: {needVBucket, sizes(0), (*conn).failoverLog},
	memd.CmdDcpControl:        {needBucket, sizes(0), onProducer((*producer).control)},
	memd.CmdDcpBufferAck:      {needBucket, sizes(4), onProducer((*producer).acknowledgeBytes)},
	memd.CmdDcpStreamReq:      {needVBucket, sizes(48), onProducer((*producer).openStream)},
	memd.CmdDcpCloseStream:    {needVBucket, sizes(0), onProducer((*producer).closeStream)},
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
	case command.need >= needVBucket && int(request.VB) >= c.bucket.Partitions():
		return wire.NotMyVBucket
	case !slices.Contains(command.extras, len(request.Extras)), request.Datatype&^c.acceptedDatatypes() != 0:
		return wire.Invalid
	}
	if c.frames, err = wire.ParseFrames(request.Frames); err != nil {
		return err
	}
	return command.run(c)
}

func onDocument(extras []int, run func(*conn, engine.Key) error) command {
	return command{needVBucket, extras, func(c *conn) error {
		if c.server.Engine.OutOfSpace() {
			return temporaryFailure
		}
		// Beginning first keeps the collection from being dropped after the check.
		c.txn()
		key, err := c.documentKey()
		if err != nil {
			return err
		}
		return run(c, key)
	}}
}

// writing makes a command fail as temporary while the disk is full.
func writing(write command) command {
	return command{write.need, write.extras, func(c *conn) error {
		if c.server.Engine.Refusing() {
			return temporaryFailure
		}
		return write.run(c)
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
