package feed

import (
	"bytes"
	"encoding/binary"
)

// input reads a message. Past its end it returns zeros and sets short.
type input struct {
	rest  []byte
	short bool
}

var zeros [8]byte

func (in *input) take(n int) []byte {
	if n < 0 || n > len(in.rest) {
		in.rest, in.short = nil, true
		return zeros[:]
	}
	taken := in.rest[:n:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *input) byte() byte     { return in.take(1)[0] }
func (in *input) uint16() int    { return int(binary.BigEndian.Uint16(in.take(2))) }
func (in *input) uint32() uint32 { return binary.BigEndian.Uint32(in.take(4)) }
func (in *input) uint64() uint64 { return binary.BigEndian.Uint64(in.take(8)) }
func (in *input) sized() []byte  { return in.take(int(in.uint32())) }

func (in *input) text() string {
	text := in.take(bytes.IndexByte(in.rest, 0))
	in.take(1)
	return string(text)
}

// transaction is one that has committed.
type transaction struct {
	seq uint64
	xid uint32
}

// begin reads the message that starts a transaction.
func (in *input) begin() (t transaction) {
	t.seq, _, t.xid = in.uint64()+1, in.uint64(), in.uint32()
	return t
}

// tuple is a row's values as text, which point into its message.
type tuple struct {
	values [][]byte
	// unchanged are the places of TOAST values that an update left alone, and the server has not sent.
	unchanged []int
}

func (t *tuple) read(in *input) {
	t.values, t.unchanged = t.values[:0], t.unchanged[:0]
	for place := range in.uint16() {
		var value []byte
		switch in.byte() {
		case 't':
			value = in.sized()
		case 'u':
			t.unchanged = append(t.unchanged, place)
		}
		t.values = append(t.values, value)
	}
}

// arena hands out the bytes of many changes from one allocation.
type arena struct{ free []byte }

const arenaBytes = 256 << 10

// room returns an empty slice to append about size bytes to, and then pass to keep.
func (a *arena) room(size int) []byte {
	if cap(a.free) < size {
		a.free = make([]byte, 0, max(size, arenaBytes))
	}
	return a.free
}

func (a *arena) keep(filled []byte) []byte {
	a.free = filled[len(filled):]
	return filled[:len(filled):len(filled)]
}
