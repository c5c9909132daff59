package wire

import (
	"time"

	"github.com/couchbase/gocbcore/v10/memd"
)

const (
	frameBarrier        = 0
	frameDurability     = 1
	frameStreamID       = 2
	frameTracing        = 3
	framePreserveExpiry = 5

	// Responses number their frames separately.
	frameServerDuration = 0

	// frameEscape in an id or a length means that the next byte adds to it.
	frameEscape = 15
)

// Frames is what a request's flexible frames ask for.
type Frames struct {
	Durability     memd.DurabilityLevel
	StreamID       uint16
	PreserveExpiry bool
}

// ParseFrames decodes Packet.Frames.
func ParseFrames(raw []byte) (Frames, error) {
	var frames Frames
	for len(raw) > 0 {
		id, size := int(raw[0]>>4), int(raw[0]&0x0f)
		raw = raw[1:]
		if id == frameEscape {
			return frames, UnknownFrame
		}
		if size == frameEscape && len(raw) > 0 {
			size, raw = size+int(raw[0]), raw[1:]
		}
		if size > len(raw) {
			return frames, Invalid
		}
		if err := frames.set(id, raw[:size]); err != nil {
			return frames, err
		}
		raw = raw[size:]
	}
	return frames, nil
}

func (f *Frames) set(id int, data []byte) error {
	switch id {
	case frameBarrier, frameTracing:
	case frameDurability:
		if len(data) != 1 && len(data) != 3 {
			return Invalid
		}
		f.Durability = memd.DurabilityLevel(data[0])
		if f.Durability < memd.DurabilityLevelMajority || f.Durability > memd.DurabilityLevelPersistToMajority {
			return BadDurability
		}
	case frameStreamID:
		if len(data) != 2 {
			return Invalid
		}
		f.StreamID = be.Uint16(data)
	case framePreserveExpiry:
		f.PreserveExpiry = true
	default:
		return UnknownFrame
	}
	return nil
}

// StreamIDFrame encodes the frame that labels a DCP stream's packets. Id 0 has none.
func StreamIDFrame(id uint16) []byte {
	if id == 0 {
		return nil
	}
	return be.AppendUint16([]byte{frameStreamID<<4 | 2}, id)
}

// AppendDurationFrame encodes the frame that tells a client how long its request took.
func AppendDurationFrame(dst []byte, duration time.Duration) []byte {
	return be.AppendUint16(append(dst, frameServerDuration<<4|2), memd.EncodeSrvDura16(duration))
}
