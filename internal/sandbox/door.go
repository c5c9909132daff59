package sandbox

import (
	"net"
	"sync"
)

// door is a listener that can close the connections that it has accepted, and each new one.
type door struct {
	net.Listener
	mu     sync.Mutex
	isShut bool
	inside map[*visit]bool
}

type visit struct {
	net.Conn
	door *door
}

func (d *door) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if v := (&visit{conn, d}); d.admit(v) {
			return v, nil
		}
		_ = conn.Close()
	}
}

func (d *door) admit(v *visit) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inside == nil {
		d.inside = map[*visit]bool{}
	}
	if !d.isShut {
		d.inside[v] = true
	}
	return !d.isShut
}

func (d *door) shut(shut bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isShut = shut; shut {
		for v := range d.inside {
			_ = v.Conn.Close()
		}
	}
}

func (v *visit) Close() error {
	v.door.mu.Lock()
	delete(v.door.inside, v)
	v.door.mu.Unlock()
	return v.Conn.Close()
}
