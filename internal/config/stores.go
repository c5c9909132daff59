package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"millrace/internal/storage"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/postgres"
	"millrace/schema"
)

type cluster struct {
	URL      string `yaml:"url"`
	User     string `yaml:"user"`
	Password `yaml:",inline"`
	CAFile   string   `yaml:"ca_file"`
	Buckets  []string `yaml:"buckets"`
}

type connection struct {
	Name           string `yaml:"name"`
	URL            string `yaml:"url"`
	Password       `yaml:",inline"`
	CAFile         string  `yaml:"ca_file"`
	Slot           string  `yaml:"slot"`
	Publication    string  `yaml:"publication"`
	MaxRetainedWAL *string `yaml:"max_retained_wal"`
}

const minRetainedWAL = 1 << 20

var slotName = regexp.MustCompile(`^[a-z0-9_]{0,63}$`)

// claims are who has each bucket. The empty name stands for every other bucket.
type claims map[string]string

func (c claims) add(owner string, buckets ...string) error {
	if len(buckets) == 0 {
		buckets = []string{""}
	}
	for _, bucket := range buckets {
		if other, taken := c[bucket]; taken && other != owner {
			what := "bucket " + bucket
			if bucket == "" {
				what = "every other bucket"
			}
			return fmt.Errorf("%s and %s both claim %s: name each bucket once", other, owner, what)
		}
		c[bucket] = owner
	}
	return nil
}

func (f file) resolveStores(into *Config, getenv func(string) string) error {
	claimed := claims{}
	for i, entry := range f.Clusters {
		owner := fmt.Sprintf("clusters[%d]", i)
		cluster, err := entry.resolve(getenv)
		if err != nil {
			return fmt.Errorf("%s: %w", owner, err)
		}
		if err := claimed.add(owner, cluster.Buckets...); err != nil {
			return err
		}
		into.Clusters = append(into.Clusters, cluster)
	}
	for i, entry := range f.Postgres {
		owner := fmt.Sprintf("postgres[%d]", i)
		connection, err := entry.resolve(getenv)
		if err != nil {
			return fmt.Errorf("%s: %w", owner, err)
		}
		if err := claimed.add(owner, connection.Name); err != nil {
			return err
		}
		into.Postgres = append(into.Postgres, connection)
	}
	return nil
}

func (c cluster) resolve(getenv func(string) string) (resolved couchbase.Cluster, err error) {
	resolved = couchbase.Cluster{URL: c.URL, User: c.User, CAFile: c.CAFile, Buckets: c.Buckets}
	switch {
	case !namesNodes(c.URL):
		return resolved, errors.New("url must be couchbase://HOST or couchbase://HOST:PORT, with commas between several hosts, and couchbases:// for TLS")
	case c.User == "":
		return resolved, errors.New("user is missing")
	case c.Password == Password{}:
		return resolved, giveOne("password")
	case c.Buckets != nil && len(c.Buckets) == 0:
		return resolved, errors.New("buckets is empty: name some, or leave the key out to mean every other bucket")
	}
	for _, bucket := range c.Buckets {
		if err := schema.NewKeyspace(bucket, "", "").CheckNames(); err != nil {
			return resolved, err
		}
	}
	if err := c.checkOptions(); err != nil {
		return resolved, err
	}
	resolved.Password, err = c.Read("password", getenv)
	return resolved, err
}

func namesNodes(address string) bool {
	scheme, nodes, _ := strings.Cut(address, "://")
	ok := scheme == "couchbase" || scheme == "couchbases"
	for text := range strings.SplitSeq(nodes, ",") {
		node, err := url.Parse("couchbase://" + text)
		ok = ok && err == nil && node.Hostname() != "" && node.User == nil
	}
	return ok
}

func (c connection) resolve(getenv func(string) string) (resolved postgres.Connection, err error) {
	resolved = postgres.Connection{Name: c.Name, URL: c.URL, Slot: c.Slot, Publication: c.Publication}
	address, err := url.Parse(c.URL)
	switch {
	case c.Name == "":
		return resolved, errors.New("name is missing")
	case err != nil || (address.Scheme != "postgres" && address.Scheme != "postgresql") || address.Opaque != "" || address.Fragment != "":
		return resolved, errors.New("url must be like postgres://USER@HOST:PORT/DATABASE, with any punctuation in a password escaped")
	case !slotName.MatchString(c.Slot):
		return resolved, errors.New("slot must be up to 63 lower-case letters, digits and underscores")
	}
	if err := schema.NewKeyspace(c.Name, "", "").CheckNames(); err != nil {
		return resolved, fmt.Errorf("name stands where a bucket's does: %w", err)
	}
	password, err := c.Read("password", getenv)
	if err != nil {
		return resolved, err
	}
	if password != "" {
		if _, has := address.User.Password(); has || address.Query().Has("password") {
			return resolved, errors.New("url has a password too: give it once")
		}
		address.User = url.UserPassword(address.User.Username(), password)
	}
	if err := c.verifying(address); err != nil {
		return resolved, err
	}
	if given, _ := url.Parse(c.URL); address.String() != given.String() {
		resolved.URL = address.String()
	}
	return resolved, setting("max_retained_wal", c.MaxRetainedWAL, func(text string) (err error) {
		resolved.MaxRetainedWAL, err = storage.ParseSize(text, minRetainedWAL)
		return err
	})
}

// AddPostgres adds the connection named postgres.
func (c *Config) AddPostgres(url string) error {
	added, err := connection{Name: "postgres", URL: url}.resolve(nil)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(c.Postgres, func(other postgres.Connection) bool { return other.Name == added.Name }) ||
		slices.ContainsFunc(c.Clusters, func(other couchbase.Cluster) bool { return slices.Contains(other.Buckets, added.Name) }) {
		return errors.New("the config already has a connection or bucket named " + added.Name)
	}
	c.Postgres = append(c.Postgres, added)
	return nil
}
