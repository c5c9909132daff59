package simulation

import (
	"iter"
	"slices"
)

// role is a kind of process. Schedules favour or starve whole roles.
type role uint8

const (
	deploying role = iota
	streaming
	publishing
	trimming
	catchingUp
	reading
	handling
	checkpointing
	replicating
	roles
)

// process is a coroutine that stands for a goroutine of the product. It runs only
// when it is stepped, and yields wherever the product waits for I/O.
type process struct {
	role     role
	resume   func() (struct{}, bool)
	stop     func()
	yield    func(struct{}) bool
	ready    func() bool
	children []*process
	ended    bool
}

// killed unwinds a process.
type killed struct{}

// scheduler holds the live processes, oldest first.
type scheduler struct {
	processes []*process
	current   *process
}

// start makes a process that no other's end affects.
func (s *scheduler) start(r role, body func()) *process {
	p := &process{role: r}
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(cause)
			}
		}()
		p.yield = yield
		body()
	})
	s.processes = append(s.processes, p)
	return p
}

// fork makes a process that ends with the current one.
func (s *scheduler) fork(r role, body func()) *process {
	child := s.start(r, body)
	s.current.children = append(s.current.children, child)
	return child
}

func (s *scheduler) kill(p *process) {
	if p == nil || p.ended {
		return
	}
	p.ended = true
	p.stop()
	s.processes = slices.DeleteFunc(s.processes, func(other *process) bool { return other == p })
	for _, child := range p.children {
		s.kill(child)
	}
}

func (s *scheduler) killAll() {
	for len(s.processes) > 0 {
		s.kill(s.processes[0])
	}
}

func (s *scheduler) step(p *process) {
	s.current = p
	if _, alive := p.resume(); !alive {
		s.kill(p)
	}
}

func (p *process) runnable() bool { return p.ready == nil || p.ready() }

// await yields, and goes on at a later step at which ready holds.
func (s *scheduler) await(ready func() bool) {
	p := s.current
	p.ready = ready
	if !p.yield(struct{}{}) {
		panic(killed{})
	}
}

// roundTrip lets anything happen before the current process goes on.
func (s *scheduler) roundTrip() { s.await(nil) }
