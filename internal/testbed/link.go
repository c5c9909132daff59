package testbed

import (
	"net"
	"sync"
)

// link is a loopback TCP proxy that can be cut. Cuts may overlap.
type link struct {
	listener net.Listener
	// target is asked at each connection, since a node that restarts has new ports.
	target func() string

	mu      sync.Mutex
	changed sync.Cond
	// resets and holes count the cuts in force.
	resets, holes int
	closed        bool
	conns         map[net.Conn]bool
}

func newLink(target func() string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{listener: listener, target: target, conns: map[net.Conn]bool{}}
	l.changed.L = &l.mu
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(near)
		}
	}()
	return l, nil
}

func (l *link) address() string { return l.listener.Addr().String() }

func (l *link) carry(near net.Conn) {
	defer l.drop(near)
	if !l.keep(near) {
		return
	}
	l.awaitPassage()
	far, err := net.Dial("tcp", l.target())
	if err != nil {
		return
	}
	defer l.drop(far)
	if l.keep(far) {
		go l.pump(near, far)
		l.pump(far, near)
	}
}

// pump holds back even the end of a connection while the link is a black hole.
func (l *link) pump(to, from net.Conn) {
	defer l.drop(to)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.awaitPassage()
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

func (l *link) awaitPassage() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.holes > 0 && !l.closed {
		l.changed.Wait()
	}
}

func (l *link) keep(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[conn] = true
	return l.resets == 0 && !l.closed
}

func (l *link) drop(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, conn)
	_ = conn.Close() // Either pump may come first.
}

func (l *link) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	l.changed.Broadcast()
	if l.resets > 0 || l.closed {
		for conn := range l.conns {
			_ = conn.Close() // Its pump then drops it.
		}
	}
}

func (l *link) close() {
	_ = l.listener.Close()
	l.change(func() { l.closed = true })
}

// Cut is a way to lose a network link.
type Cut int

const (
	// Reset closes every connection, and each new one.
	Reset Cut = iota
	// BlackHole passes nothing and closes nothing. What was sent meanwhile arrives once it is mended, as TCP resends it.
	BlackHole
)

func cut(links []*link, how Cut) (mend func()) {
	count := func(change int) {
		for _, l := range links {
			l.change(func() {
				if how == Reset {
					l.resets += change
				} else {
					l.holes += change
				}
			})
		}
	}
	count(1)
	return func() { count(-1) }
}
