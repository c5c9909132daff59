// Package wire reads and writes the packets of Couchbase's binary protocol
// without allocating.
package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/couchbase/gocbcore/v10/memd"
)

const (
	// HeaderSize is the length of every packet's fixed part.
	HeaderSize = 24

	magicRequest          = 0x80
	magicResponse         = 0x81
	magicFlexibleRequest  = 0x08
	magicFlexibleResponse = 0x18

	readBufferSize = 256 << 10
)

// Datatype bits.
const (
	JSON   = uint8(memd.DatatypeFlagJSON)
	Snappy = uint8(memd.DatatypeFlagCompressed)
	Xattrs = uint8(memd.DatatypeFlagXattrs)
)

var be = binary.BigEndian

// Packet is a request or a response.
type Packet struct {
	Response bool
	Opcode   memd.CmdCode
	Datatype uint8
	VB       uint16 // requests only
	Status   Status // responses only
	Opaque   uint32
	CAS      uint64

	Frames, Extras, Key, Value []byte
}

// Append encodes p. The parts of moreValue follow p.Value.
func (p *Packet) Append(out []byte, moreValue ...[]byte) []byte {
	size := len(p.Frames) + len(p.Extras) + len(p.Key) + len(p.Value)
	for _, part := range moreValue {
		size += len(part)
	}
	magic, flexibleMagic, vbOrStatus := byte(magicRequest), byte(magicFlexibleRequest), p.VB
	if p.Response {
		magic, flexibleMagic, vbOrStatus = magicResponse, magicFlexibleResponse, uint16(p.Status)
	}
	if len(p.Frames) > 0 {
		magic = flexibleMagic
	}
	lengths := uint16(len(p.Frames))<<8 | uint16(len(p.Key))
	out = be.AppendUint16(append(out, magic, byte(p.Opcode)), lengths)
	out = be.AppendUint16(append(out, byte(len(p.Extras)), p.Datatype), vbOrStatus)
	out = be.AppendUint32(out, uint32(size))
	out = be.AppendUint32(out, p.Opaque)
	out = be.AppendUint64(out, p.CAS)
	out = append(append(append(append(out, p.Frames...), p.Extras...), p.Key...), p.Value...)
	for _, part := range moreValue {
		out = append(out, part...)
	}
	return out
}

// Reader splits a byte stream into packets.
type Reader struct{ in *bufio.Reader }

// NewReader buffers r.
func NewReader(r io.Reader) *Reader { return &Reader{bufio.NewReaderSize(r, readBufferSize)} }

// Ready reports whether a whole packet is buffered. Packets already read stay
// valid until Read is called while Ready is false.
func (r *Reader) Ready() bool {
	buffered := r.in.Buffered()
	if buffered < HeaderSize {
		return false
	}
	header, _ := r.in.Peek(HeaderSize)
	return int64(buffered-HeaderSize) >= int64(be.Uint32(header[8:]))
}

// Read fills p with the next packet. A header that is malformed or announces
// more than maxBody bytes gives a Status, before the body is read; p then
// holds the opcode and opaque, and the stream cannot be read further.
func (r *Reader) Read(p *Packet, maxBody int) error {
	header, err := r.in.Peek(HeaderSize)
	if err != nil {
		return err
	}
	*p = Packet{
		Opcode: memd.CmdCode(header[1]), Datatype: header[5],
		Opaque: be.Uint32(header[12:]), CAS: be.Uint64(header[16:]),
	}
	frames, extras, key := 0, int(header[4]), int(be.Uint16(header[2:]))
	if header[0] == magicFlexibleRequest || header[0] == magicFlexibleResponse {
		frames, key = int(header[2]), int(header[3])
	}
	switch header[0] {
	case magicResponse, magicFlexibleResponse:
		p.Response, p.Status = true, Status(be.Uint16(header[6:]))
	case magicRequest, magicFlexibleRequest:
		p.VB = be.Uint16(header[6:])
	default:
		return fmt.Errorf("packet starts with unknown magic %#02x: %w", header[0], Invalid)
	}
	size := int64(be.Uint32(header[8:]))
	if size > int64(maxBody) {
		return fmt.Errorf("packet of %d bytes is over the limit of %d: %w", size, maxBody, TooBig)
	}
	if int64(frames+extras+key) > size {
		return fmt.Errorf("packet's parts are longer than its body: %w", Invalid)
	}
	body, err := r.take(HeaderSize + int(size))
	if err != nil {
		return err
	}
	p.Frames, body = cut(body[HeaderSize:], frames)
	p.Extras, body = cut(body, extras)
	p.Key, p.Value = cut(body, key)
	return nil
}

func (r *Reader) take(size int) ([]byte, error) {
	if size > readBufferSize {
		packet := make([]byte, size)
		_, err := io.ReadFull(r.in, packet)
		return packet, err
	}
	packet, err := r.in.Peek(size)
	if err != nil {
		return nil, err
	}
	_, err = r.in.Discard(size)
	return packet[:size:size], err
}

func cut(b []byte, n int) (head, tail []byte) { return b[:n:n], b[n:] }
