package consumer

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/script/debug"
	"millrace/schema"
)

// A debugger ends after debugIdle without a command, even if its caller is still listening.
const debugIdle = 15 * time.Minute

// debugSession takes the commands for a trial's debugger.
type debugSession struct {
	debugger *debug.Debugger
	stop     context.CancelCauseFunc
	idle     *time.Timer
	// answering keeps the process until a command that ended the run has its reply.
	answering sync.Mutex
}

func newDebugSession(debugger *debug.Debugger, stop context.CancelCauseFunc) *debugSession {
	idle := time.AfterFunc(debugIdle, func() { stop(fmt.Errorf("the debugger has had no command for %v", debugIdle)) })
	return &debugSession{debugger: debugger, stop: stop, idle: idle}
}

func (s *debugSession) listen(conn *nats.Conn, subject string) error {
	if _, err := conn.Subscribe(subject, s.answer); err != nil {
		return err
	}
	return conn.Flush()
}

func (s *debugSession) answer(message *nats.Msg) {
	s.answering.Lock()
	defer s.answering.Unlock()
	s.idle.Reset(debugIdle)
	encoded, _ := json.Marshal(s.carryOut(message.Data)) // Text and numbers always encode.
	_ = message.Respond(encoded)                         // Its sender gives up.
}

func (s *debugSession) carryOut(encoded []byte) schema.DebugReply {
	command, err := schema.DecodeRecord[schema.DebugCommand](encoded)
	if err != nil {
		return schema.DebugReply{Refusal: err.Error()}
	} else if command.Command == schema.DebugStop {
		s.stop(errStopped)
		return schema.DebugReply{}
	}
	replied := make(chan schema.DebugReply, 1)
	go func() { replied <- s.debugger.Do(command) }()
	select {
	case reply := <-replied:
		return reply
	case <-time.After(debug.Patience + 2*hungAfter):
		err := fmt.Errorf("the command %s hung inside a built-in that cannot be interrupted", command.Command)
		s.stop(err)
		return schema.DebugReply{Exception: err.Error()}
	}
}

// close leaves the lock held, so that no command begins that could not be answered.
func (s *debugSession) close(conn *nats.Conn) {
	s.answering.Lock()
	_ = conn.Flush() // The sender of a lost reply gives up.
}
