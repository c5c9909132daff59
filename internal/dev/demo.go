package dev

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"millrace/examples"
	"millrace/internal/api/wire"
	"millrace/internal/datadir"
	"millrace/internal/doclines"
	"millrace/internal/funcfile"
)

const (
	demoFolder = "demo"
	demoDocs   = "enrich/docs.jsonl"
)

const whatToTry = `
Try these in another terminal, in this folder:

  echo '{"type": "ip_country_map", "ip_start": "10.0.0.1", "ip_end": "10.0.0.9"}' | %[1]s doc put %[2]s mine
  %[1]s doc get %[2]s mine
  %[1]s function stats %[3]s

Then edit %[4]s: each save goes live, and its log() lines appear here.

`

func demoDefinition(dir string) string {
	return filepath.Join(dir, demoFolder, "enrich", "enrich.json")
}

// unpackDemo gives people a copy of the example to edit, and keeps their edits.
func unpackDemo(dir string) error {
	if err := os.CopyFS(filepath.Join(dir, demoFolder), examples.Enrich); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("unpack the demo: %w", err)
	}
	return nil
}

func (s *session) loadDemo(ctx context.Context, demo *funcfile.Definition) error {
	source := demo.Config.Source()
	if !s.Config.InSandbox(source.Bucket) {
		return fmt.Errorf("the demo would write to bucket %s, which the config puts on a real cluster: leave out --config", source.Bucket)
	}
	if err := s.createKeyspaces(ctx, &demo.Config); err != nil {
		return err
	}
	docs, err := examples.Enrich.ReadFile(demoDocs)
	if err != nil {
		return err
	}
	count, err := s.server.Load(ctx, source.String(), bytes.NewReader(docs))
	if err != nil {
		return err
	}
	s.printf("Loaded %d sample documents into %s\n", count, source)
	return nil
}

func (s *session) showDemo(ctx context.Context, demo *funcfile.Definition) error {
	if err := s.server.Wait(ctx, demo.PrintedName()); wire.HasCode(err, wire.Paused) {
		// Someone paused it in an earlier run, and has just been told how to resume it.
		return nil
	} else if err != nil {
		return err
	}
	docs, err := examples.Enrich.ReadFile(demoDocs)
	if err != nil {
		return err
	}
	source := demo.Config.Source().String()
	for line := range bytes.Lines(docs) {
		before, err := doclines.Parse(line)
		if err != nil {
			return err
		}
		after, _, err := s.server.GetDocument(ctx, source, string(before.Key))
		if wire.HasCode(err, wire.DocumentNotFound) {
			after = []byte("deleted")
		} else if err != nil {
			return err
		} else if bytes.Equal(after, before.Body) {
			after = []byte("unchanged")
		}
		s.printf("\n%s\n  before  %s\n  after   %s\n", before.Key, before.Body, after)
	}
	s.printf(whatToTry, s.command(), source, demo.PrintedName(), demo.CodePath)
	return nil
}

// command is what people type to reach this dev: the way that they started it.
func (s *session) command() string {
	command := os.Args[0]
	// The go command runs a binary of its own, from its cache or a temporary folder.
	if strings.Contains(command, "go-build") {
		command = "go run ./cmd/millrace"
	}
	if s.Dir != datadir.Default {
		command += fmt.Sprintf(" --dir %q", s.Dir)
	}
	return command
}
