package feed

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// stream is a replication connection. One goroutine may receive while another reports.
type stream struct {
	socket   net.Conn
	messages *pgproto3.Frontend
}

func (j *journal) startStream(ctx context.Context, from uint64) (*stream, error) {
	conn, err := j.connect(ctx, replicationSettings)
	if err != nil {
		return nil, err
	}
	var taken *pgconn.HijackedConn
	if err = conn.SyncConn(ctx); err == nil {
		taken, err = conn.Hijack()
	}
	if err != nil {
		hangUp(conn)
		return nil, j.Unavailable(err)
	}
	s := &stream{taken.Conn, pgproto3.NewFrontend(bufio.NewReaderSize(&paced{Reader: taken.Conn}, 256<<10), taken.Conn)}
	defer context.AfterFunc(ctx, s.close)()
	// With protocol 1 the server keeps a transaction, on disk if need be, until it has committed.
	s.messages.Send(&pgproto3.Query{String: fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %X/%X (proto_version '1', messages 'true', publication_names '%s')",
		quoted(j.slot), from>>32, uint32(from), strings.ReplaceAll(quoted(j.publication), "'", "''"))})
	if err = s.messages.Flush(); err == nil {
		_, err = s.receive()
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("read the slot %s: %w", j.slot, err)
	}
	return s, nil
}

func (s *stream) close() { _ = s.socket.Close() }

// receive returns a message that is valid until the next call, and first nil, once the stream has begun.
func (s *stream) receive() ([]byte, error) {
	for {
		message, err := s.messages.Receive()
		if err != nil {
			return nil, err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			return message.Data, nil
		case *pgproto3.CopyBothResponse:
			return nil, nil
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, errors.New("the server has ended the stream")
		}
	}
}

var postgresEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// report confirms what is released, and then takes the figure back, which does not move the slot:
// a server that is stopping waits until a reader has flushed all that was sent, unless it tells of no flush.
func (s *stream) report(received, released uint64) (err error) {
	var packets []byte
	for _, flushed := range []uint64{released, 0} {
		status := []byte{'r'}
		for _, field := range []uint64{received, flushed, 0, uint64(time.Since(postgresEpoch).Microseconds())} {
			status = binary.BigEndian.AppendUint64(status, field)
		}
		if packets, err = (&pgproto3.CopyData{Data: append(status, 0)}).Encode(packets); err != nil {
			return err
		}
	}
	_, err = s.socket.Write(packets)
	return err
}
