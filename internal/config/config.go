// Package config reads the YAML file that maps buckets to Couchbase clusters and limits storage.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"millrace/internal/storage"
	"millrace/internal/store/couchbase"
	"millrace/internal/usertext"
	"millrace/schema"
)

// Config is a checked file. The zero value leaves every bucket to the sandbox.
type Config struct {
	Clusters []couchbase.Cluster
	Storage  storage.Limits
}

type file struct {
	Clusters []cluster `yaml:"clusters"`
	Storage  limits    `yaml:"storage"`
}

type limits struct {
	ReplayWindow *string `yaml:"replay_window"`
	MaxLogSize   *string `yaml:"max_log_size"`
	Budget       *string `yaml:"budget"`
}

type cluster struct {
	URL         string   `yaml:"url"`
	User        string   `yaml:"user"`
	Password    string   `yaml:"password"`
	PasswordEnv string   `yaml:"password_env"`
	Buckets     []string `yaml:"buckets"`
}

var (
	unknownKey = regexp.MustCompile(`field (\S+) not found in type \S+`)
	tabIndent  = regexp.MustCompile(`(?m)^ *\t`)
)

// Read returns the file at path. getenv resolves password_env.
func Read(path string, getenv func(string) string) (Config, error) {
	text, err := usertext.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	config, err := parse(text, getenv)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// InSandbox reports whether no cluster claims a bucket.
func (c Config) InSandbox(bucket string) bool {
	return !slices.ContainsFunc(c.Clusters, func(cluster couchbase.Cluster) bool {
		return len(cluster.Buckets) == 0 || slices.Contains(cluster.Buckets, bucket)
	})
}

func parse(text []byte, getenv func(string) string) (Config, error) {
	var given file
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&given); err != nil && tabIndent.Match(text) && strings.Contains(err.Error(), "cannot start any token") {
		return Config{}, fmt.Errorf("%w: indent with spaces, not tabs", err)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return Config{}, errors.New(unknownKey.ReplaceAllString(err.Error(),
			`unknown key "$1": the file has clusters, each with url, user, password or password_env, and buckets; and storage, with replay_window, max_log_size and budget`))
	}
	var more any
	if err := decoder.Decode(&more); more != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return Config{}, errors.New("the file goes on after a --- line: put every cluster in one list")
	}
	if len(given.Clusters) == 0 && given.Storage == (limits{}) {
		return Config{}, errors.New("the file has no clusters and no storage limits")
	}

	var config Config
	if err := given.Storage.resolve(&config.Storage); err != nil {
		return Config{}, err
	}
	claimedBy := map[string]int{}
	for i, entry := range given.Clusters {
		cluster, err := entry.resolve(getenv)
		if err != nil {
			return Config{}, fmt.Errorf("clusters[%d]: %w", i, err)
		}
		claims := []string{"every other bucket"}
		if len(cluster.Buckets) > 0 {
			claims = nil
		}
		for _, bucket := range cluster.Buckets {
			claims = append(claims, "bucket "+bucket)
		}
		for _, claim := range claims {
			if other, taken := claimedBy[claim]; taken && other != i {
				return Config{}, fmt.Errorf("clusters[%d] and clusters[%d] both claim %s: name each bucket under one cluster", other, i, claim)
			}
			claimedBy[claim] = i
		}
		config.Clusters = append(config.Clusters, cluster)
	}
	return config, nil
}

func (l limits) resolve(into *storage.Limits) error {
	read := func(key string, text *string, set func(string) error) error {
		if text == nil {
			return nil
		}
		if err := set(*text); err != nil {
			return fmt.Errorf("storage.%s is %q, but %w", key, *text, err)
		}
		return nil
	}
	return errors.Join(read("replay_window", l.ReplayWindow, into.SetWindow),
		read("max_log_size", l.MaxLogSize, into.SetLogSize), read("budget", l.Budget, into.SetBudget))
}

func (c cluster) resolve(getenv func(string) string) (couchbase.Cluster, error) {
	resolved := couchbase.Cluster{URL: c.URL, User: c.User, Password: c.Password, Buckets: c.Buckets}
	if c.PasswordEnv != "" {
		resolved.Password = getenv(c.PasswordEnv)
	}
	address, err := url.Parse(c.URL)
	switch {
	case err != nil || address.Scheme != "couchbase" || address.Host == "" || address.User != nil:
		return resolved, errors.New("url must be couchbase://HOST or couchbase://HOST:PORT")
	case c.User == "":
		return resolved, errors.New("user is missing")
	case (c.Password == "") == (c.PasswordEnv == ""):
		return resolved, errors.New("give one of password and password_env")
	case resolved.Password == "":
		return resolved, fmt.Errorf("password_env names %s, which is not set", c.PasswordEnv)
	case c.Buckets != nil && len(c.Buckets) == 0:
		return resolved, errors.New("buckets is empty: name some, or leave the key out to mean every other bucket")
	}
	for _, bucket := range c.Buckets {
		if err := schema.NewKeyspace(bucket, "", "").CheckNames(); err != nil {
			return resolved, err
		}
	}
	return resolved, nil
}
