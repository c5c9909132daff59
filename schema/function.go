package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Function is a function's definition, in the form that Couchbase exports.
type Function struct {
	Name     string        `json:"appname"`
	Code     string        `json:"appcode"`
	Scope    FunctionScope `json:"function_scope"`
	Config   Config        `json:"depcfg"`
	Settings Settings      `json:"settings"`
	// EnforceSchema is kept and returned, and has no effect.
	EnforceSchema bool `json:"enforce_schema"`

	// The server assigns these: see FunctionRecord.Published. They are never stored.
	Version     string `json:"version,omitempty"`
	HandlerUUID uint32 `json:"handleruuid,omitempty"`
	InstanceID  string `json:"function_instance_id,omitempty"`
}

// FunctionScope groups functions; "*", "*" is the global scope.
type FunctionScope struct {
	Bucket string `json:"bucket"`
	Scope  string `json:"scope"`
}

// Config is where a function listens and what it can reach.
type Config struct {
	SourceBucket       string            `json:"source_bucket"`
	SourceScope        string            `json:"source_scope"`
	SourceCollection   string            `json:"source_collection"`
	MetadataBucket     string            `json:"metadata_bucket"`
	MetadataScope      string            `json:"metadata_scope"`
	MetadataCollection string            `json:"metadata_collection"`
	Buckets            []BucketBinding   `json:"buckets,omitempty"`
	URLs               []URLBinding      `json:"curl,omitempty"`
	Constants          []ConstantBinding `json:"constants,omitempty"`
}

// BucketBinding makes a keyspace a global of the handler.
type BucketBinding struct {
	Alias      string `json:"alias"`
	Bucket     string `json:"bucket_name"`
	Scope      string `json:"scope_name"`
	Collection string `json:"collection_name"`
	Access     string `json:"access"`
}

// URLBinding names a web service for curl.
type URLBinding struct {
	Alias               string `json:"value"`
	URL                 string `json:"hostname"`
	Auth                string `json:"auth_type"`
	Username            string `json:"username"`
	Password            string `json:"password"`
	BearerKey           string `json:"bearer_key"`
	AllowCookies        bool   `json:"allow_cookies"`
	ValidateCertificate bool   `json:"validate_ssl_certificate"`
}

// ConstantBinding makes a JavaScript expression a constant of the handler.
type ConstantBinding struct {
	Alias   string `json:"value"`
	Literal string `json:"literal"`
}

// PrintedName is the function's identity: its name, after its scope if it has one.
func (f *Function) PrintedName() string { return f.Scope.Qualify(f.Name) }

// Global reports whether s is the global scope, which may also be left empty.
func (s FunctionScope) Global() bool { return s.Bucket == "" || s.Bucket == Wildcard }

// Qualify returns the printed name of the function called name in s.
func (s FunctionScope) Qualify(name string) string {
	if s.Global() {
		return name
	}
	return s.Bucket + "/" + s.Scope + "/" + name
}

// ParsePrintedName undoes Qualify.
func ParsePrintedName(printed string) (FunctionScope, string, error) {
	scope, name := FunctionScope{Wildcard, Wildcard}, printed
	if parts := strings.Split(printed, "/"); len(parts) == 3 {
		scope, name = FunctionScope{parts[0], parts[1]}, parts[2]
	}
	if !isFunctionName(name) {
		return scope, name, fmt.Errorf("%q is not a function's name: write NAME or BUCKET/SCOPE/NAME", printed)
	}
	return scope, name, nil
}

// Source is the keyspace that the function listens to.
func (c *Config) Source() Keyspace {
	return NewKeyspace(c.SourceBucket, c.SourceScope, c.SourceCollection)
}

// Metadata is the keyspace that holds the function's timers.
func (c *Config) Metadata() Keyspace {
	return NewKeyspace(c.MetadataBucket, c.MetadataScope, c.MetadataCollection)
}

// Keyspaces lists the source, the metadata keyspace and what the bindings reach, each once.
func (c *Config) Keyspaces() []Keyspace {
	keyspaces := []Keyspace{c.Source(), c.Metadata()}
	for _, binding := range c.Buckets {
		if !slices.Contains(keyspaces, binding.Keyspace()) {
			keyspaces = append(keyspaces, binding.Keyspace())
		}
	}
	return keyspaces
}

// WritesSource reports whether a binding lets the function write where it listens.
func (c *Config) WritesSource() bool {
	return slices.ContainsFunc(c.Buckets, func(b BucketBinding) bool {
		return b.Writable() && b.Keyspace().Overlaps(c.Source())
	})
}

// Keyspace is what the binding reaches.
func (b BucketBinding) Keyspace() Keyspace { return NewKeyspace(b.Bucket, b.Scope, b.Collection) }

// Writable reports whether handlers may write through the binding.
func (b BucketBinding) Writable() bool { return b.Access == "rw" }
