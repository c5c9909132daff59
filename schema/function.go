package schema

// Function is a function's definition, in the form that Couchbase exports.
type Function struct {
	Name     string        `json:"appname"`
	Code     string        `json:"appcode"`
	Scope    FunctionScope `json:"function_scope"`
	Config   Config        `json:"depcfg"`
	Settings Settings      `json:"settings"`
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

// ConstantBinding makes a JavaScript expression a constant of the handler.
type ConstantBinding struct {
	Alias   string `json:"value"`
	Literal string `json:"literal"`
}

// PrintedName is the function's identity: its name, after its scope if it has one.
func (f *Function) PrintedName() string {
	if f.Scope.Bucket == "" || f.Scope.Bucket == Wildcard {
		return f.Name
	}
	return f.Scope.Bucket + "/" + f.Scope.Scope + "/" + f.Name
}

// Source is the keyspace that the function listens to.
func (c *Config) Source() Keyspace {
	return NewKeyspace(c.SourceBucket, c.SourceScope, c.SourceCollection)
}

// Metadata is the keyspace that holds the function's timers.
func (c *Config) Metadata() Keyspace {
	return NewKeyspace(c.MetadataBucket, c.MetadataScope, c.MetadataCollection)
}

// Keyspace is what the binding reaches.
func (b BucketBinding) Keyspace() Keyspace { return NewKeyspace(b.Bucket, b.Scope, b.Collection) }

// Writable reports whether handlers may write through the binding.
func (b BucketBinding) Writable() bool { return b.Access == "rw" }
