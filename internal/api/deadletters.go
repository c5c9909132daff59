package api

import (
	"bytes"
	"net/http"
	"unicode/utf8"

	"millrace/internal/api/wire"
	"millrace/schema"
)

var eventNames = map[schema.Op]string{schema.Mutation: "update", schema.Deletion: "delete", schema.Expiration: "expiry"}

func (s *server) deadLetterRoutes() routes {
	return routes{function + "/dead-letters": {"GET": s.deadLetters}}
}

func (s *server) deadLetters(w http.ResponseWriter, r *http.Request) error {
	record, err := s.record(r)
	if err != nil {
		return err
	}
	letters := []wire.DeadLetter{}
	err = s.Deployments.DeadLetters(r.Context(), record, func(stored *schema.DeadLetter) error {
		change := &stored.Change
		letter := wire.DeadLetter{Time: stored.Time, Key: string(change.Key), Event: eventNames[change.Op], Error: stored.Error, Stack: stored.Stack,
			Line: stored.Line, Column: stored.Column, SourceLine: stored.SourceLine}
		if change.Collection != nil {
			letter.Keyspace = change.Collection.String()
		}
		if !utf8.Valid(change.Key) {
			letter.RawKey = bytes.Clone(change.Key)
		}
		letters = append(letters, letter)
		return nil
	})
	if err != nil {
		return err
	}
	return reply(w, letters)
}
