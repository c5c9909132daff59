// Package config reads millrace's settings from a YAML file and the environment.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"millrace/internal/broker"
	"millrace/internal/outline"
	"millrace/internal/storage"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
	"millrace/internal/usertext"
)

// Config is checked settings. The zero value leaves every bucket to the sandbox.
type Config struct {
	Clusters []couchbase.Cluster
	Postgres []postgres.Connection
	Storage  storage.Limits
	// NATS has no URL if JetStream is to be embedded, with its data in DataDir.
	NATS    broker.Address
	DataDir string
	// EncryptionKey, unless empty, is that of the embedded JetStream's files.
	EncryptionKey string
	API           API
	Health        Health
	Log           Log

	// variables are the names in the environment that have been looked at.
	variables map[string]bool
}

// file is the settings as they were written. Its yaml tags also name the environment's variables.
type file struct {
	Clusters []cluster    `yaml:"clusters"`
	Postgres []connection `yaml:"postgres"`
	Storage  limits       `yaml:"storage"`
	NATS     nats         `yaml:"nats"`
	DataDir  string       `yaml:"data_dir"`
	API      api          `yaml:"api"`
	Health   Health       `yaml:"health"`
	Log      log          `yaml:"log"`
}

// Read returns the file at path, which may be empty, with the environment laid over it.
func Read(path string, getenv func(string) string) (Config, error) {
	var given file
	if path != "" {
		text, err := usertext.ReadFile(path)
		if err != nil {
			return Config{}, err
		}
		if given, err = decode(text); err != nil {
			return Config{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	env := &environment{getenv: getenv, variables: map[string]bool{}}
	env.override(&given)
	config, err := given.resolve(env.get)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", env.sources(path), err)
	}
	config.variables = env.variables
	return config, nil
}

// InSandbox reports whether no cluster or connection claims a bucket.
func (c Config) InSandbox(bucket string) bool {
	return !slices.ContainsFunc(c.Clusters, func(cluster couchbase.Cluster) bool {
		return len(cluster.Buckets) == 0 || slices.Contains(cluster.Buckets, bucket)
	}) && !slices.ContainsFunc(c.Postgres, func(connection postgres.Connection) bool { return connection.Name == bucket })
}

func decode(text []byte) (given file, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	switch err := decoder.Decode(&given); {
	case errors.Is(err, io.EOF):
		return given, errors.New("the file is empty: it has no clusters and no other settings")
	case err != nil:
		return given, outline.ExplainYAML(text, explain(err))
	}
	var more any
	if err := decoder.Decode(&more); more != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return given, errors.New("the file goes on after a --- line: put every setting before it")
	}
	return given, nil
}

func (f file) resolve(getenv func(string) string) (Config, error) {
	config := Config{DataDir: f.DataDir, Health: f.Health}
	var errs [6]error
	config.NATS, errs[0] = f.NATS.resolve(getenv)
	config.API, errs[1] = f.API.resolve(getenv)
	config.Log, errs[2] = f.Log.resolve()
	config.Storage, errs[3] = f.Storage.resolve()
	errs[4] = checkListen("health.listen", f.Health.Listen)
	config.EncryptionKey, errs[5] = f.encryptionKey(getenv)
	if err := errors.Join(errs[:]...); err != nil {
		return config, err
	}
	return config, f.resolveStores(&config, getenv)
}
