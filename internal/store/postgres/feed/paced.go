package feed

import (
	"io"
	"time"
)

const (
	// A stream is busy after busyReads reads that have each waited less than pause.
	busyReads = 64
	pause     = time.Millisecond
	// plenty is a read after which more is likely to be waiting.
	plenty = 32 << 10
)

// paced lets a busy stream's messages gather. The server sends each by itself, and to be woken for each would cost more than all the decoding.
type paced struct {
	io.Reader
	streak, last int
}

func (p *paced) Read(into []byte) (n int, err error) {
	if p.streak >= busyReads && p.last < plenty {
		time.Sleep(pause)
	}
	began := time.Now()
	p.last, err = p.Reader.Read(into)
	if p.streak++; time.Since(began) >= pause {
		p.streak = 0
	}
	return p.last, err
}
