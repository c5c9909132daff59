package feed

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"millrace/internal/store/postgres/pgsql"
)

const bufferBytes = 256 << 10

// stream is a replication connection. One goroutine may receive while another reports.
type stream struct {
	socket net.Conn
	// incoming is read message by message, which pgproto3 would not do, so that arrived sees all the rest.
	incoming *bufio.Reader
	body     []byte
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
	s := &stream{socket: taken.Conn, incoming: bufio.NewReaderSize(&paced{Reader: taken.Conn}, bufferBytes)}
	defer context.AfterFunc(ctx, s.close)()
	// With protocol 1 the server keeps a transaction, on disk if need be, until it has committed.
	query, err := (&pgproto3.Query{String: fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %X/%X (proto_version '1', messages 'true', publication_names '%s')",
		pgsql.Quoted(j.slot), from>>32, uint32(from), strings.ReplaceAll(pgsql.Quoted(j.publication), "'", "''"))}).Encode(nil)
	if err == nil {
		_, err = s.socket.Write(query)
	}
	if err == nil {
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
		header, err := s.incoming.Peek(headerBytes)
		if err != nil {
			return nil, err
		}
		kind, size := readHeader(header)
		if size < headerBytes {
			return nil, errDamaged
		}
		if cap(s.body) > bufferBytes {
			s.body = nil
		}
		s.body = slices.Grow(s.body[:0], size)[:size]
		if _, err := io.ReadFull(s.incoming, s.body); err != nil {
			return nil, err
		}
		switch kind {
		case copyData:
			return s.body[headerBytes:], nil
		case copyBoth:
			return nil, nil
		case errorResponse:
			var failure pgproto3.ErrorResponse
			if err := failure.Decode(s.body[headerBytes:]); err != nil {
				return nil, err
			}
			return nil, pgconn.ErrorResponseToPgError(&failure)
		case copyDone, commandComplete:
			return nil, errors.New("the server has ended the stream")
		}
	}
}

// arrived yields the messages that receive will return next, as far as they are in the buffer.
func (s *stream) arrived(yield func([]byte) bool) {
	rest, _ := s.incoming.Peek(s.incoming.Buffered())
	for len(rest) >= headerBytes {
		kind, size := readHeader(rest)
		if kind != copyData || size < headerBytes || size > len(rest) || !yield(rest[headerBytes:size]) {
			return
		}
		rest = rest[size:]
	}
}

// A message starts with its kind and its length, which counts all but the kind.
const (
	headerBytes = 5

	copyData, copyBoth, copyDone   = 'd', 'W', 'c'
	errorResponse, commandComplete = 'E', 'C'
)

func readHeader(header []byte) (kind byte, size int) {
	return header[0], 1 + int(int32(binary.BigEndian.Uint32(header[1:])))
}

var postgresEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// report confirms what is released, and then takes the figure back, which does not move the slot:
// a reader that tells of no flush is no synchronous standby, and a server that is stopping does not wait for it.
func (s *stream) report(received, released uint64) (err error) {
	var packets []byte
	for _, told := range []struct{ written, flushed uint64 }{{released, released}, {received, 0}} {
		status := []byte{'r'}
		for _, field := range []uint64{told.written, told.flushed, 0, uint64(time.Since(postgresEpoch).Microseconds())} {
			status = binary.BigEndian.AppendUint64(status, field)
		}
		if packets, err = (&pgproto3.CopyData{Data: append(status, 0)}).Encode(packets); err != nil {
			return err
		}
	}
	_, err = s.socket.Write(packets)
	return err
}
