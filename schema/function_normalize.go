package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Faults in a definition that Couchbase gives an error code of their own.
var (
	ErrSourceIsMetadata = errors.New("the source and the metadata keyspace must differ")
	ErrBindingAccess    = errors.New(`access must be "r" or "rw"`)
)

var (
	isFunctionName   = Matcher(`^[a-zA-Z0-9][a-zA-Z0-9_-]{0,99}$`)
	isAliasName      = Matcher(`^[a-zA-Z_$][a-zA-Z0-9_$]{0,63}$`)
	isBucketName     = Matcher(`^[a-zA-Z0-9_%-][a-zA-Z0-9._%-]{0,99}$`)
	isCollectionName = Matcher(`^([a-zA-Z0-9_%-]{1,251}|\*)$`)
	// versionBeforeCompatibility matches the releases that had no language_compatibility.
	versionBeforeCompatibility = regexp.MustCompile(`^evt-(5\.|6\.0\.)`)

	// reservedAliases are JavaScript's reserved words, then those that start a SQL++ statement.
	reservedAliases = strings.Fields(`
		arguments await break case catch class const continue debugger default delete do else enum
		eval export extends false finally for function if implements import in instanceof interface
		let new null package private protected public return static super switch this throw true
		try typeof var void while with yield
		advise alter build create drop execute explain from grant infer insert merge prepare rename
		revoke select update upsert`)
)

// Normalized returns a checked copy of f in its one stored spelling, with every
// default filled in. Errors name the field. It does not look at the code's syntax.
func (f Function) Normalized() (Function, error) {
	if !isFunctionName(f.Name) {
		return f, fmt.Errorf("appname %q must be 1 to 100 letters, digits, _ and -, and start with a letter or digit", f.Name)
	}
	if strings.TrimSpace(f.Code) == "" {
		return f, errors.New("appcode is empty: a function needs an OnUpdate or an OnDelete handler")
	}
	settings, err := f.Settings.Normalized()
	if err != nil {
		return f, err
	}
	if f.Settings["language_compatibility"] == nil && versionBeforeCompatibility.MatchString(f.Version) {
		settings["language_compatibility"] = "6.0.0"
	}
	f.Settings, f.Version, f.HandlerUUID, f.InstanceID = settings, "", 0, ""
	if f.Scope, err = f.Scope.normalized(); err != nil {
		return f, err
	}
	f.Config, err = f.Config.normalized()
	return f, err
}

func (s FunctionScope) normalized() (FunctionScope, error) {
	s = FunctionScope{cmp.Or(s.Bucket, Wildcard), cmp.Or(s.Scope, Wildcard)}
	if s.Global() != (s.Scope == Wildcard) {
		return s, fmt.Errorf("function_scope %s.%s must name both a bucket and a scope, or neither", s.Bucket, s.Scope)
	}
	if s.Global() {
		return s, nil
	}
	return s, checkKeyspace("function_scope", "bucket", NewKeyspace(s.Bucket, s.Scope, Wildcard))
}

func (c Config) normalized() (Config, error) {
	source, metadata := c.Source(), c.Metadata()
	c.SourceScope, c.SourceCollection = source.Scope, source.Collection
	c.MetadataScope, c.MetadataCollection = metadata.Scope, metadata.Collection
	if err := cmp.Or(checkKeyspace("depcfg", "source_bucket", source), checkKeyspace("depcfg", "metadata_bucket", metadata)); err != nil {
		return c, err
	}
	if metadata.HasWildcard() {
		return c, fmt.Errorf("depcfg: the metadata keyspace %s cannot have a wildcard", metadata)
	}
	if source == metadata {
		return c, fmt.Errorf("depcfg: %w, but both are %s", ErrSourceIsMetadata, source)
	}

	// These copies are nil when empty, so that equal definitions compare equal.
	c.Buckets = append([]BucketBinding(nil), c.Buckets...)
	c.URLs = append([]URLBinding(nil), c.URLs...)
	c.Constants = append([]ConstantBinding(nil), c.Constants...)
	taken := aliases{}
	for i := range c.Buckets {
		field, binding := fmt.Sprintf("depcfg.buckets[%d]", i), &c.Buckets[i]
		if err := cmp.Or(taken.claim(field+".alias", binding.Alias), binding.normalize(field, source)); err != nil {
			return c, err
		}
	}
	for i := range c.URLs {
		field, binding := fmt.Sprintf("depcfg.curl[%d]", i), &c.URLs[i]
		if err := cmp.Or(taken.claim(field+".value", binding.Alias), binding.normalize(field)); err != nil {
			return c, err
		}
	}
	for i, constant := range c.Constants {
		field := fmt.Sprintf("depcfg.constants[%d]", i)
		if err := taken.claim(field+".value", constant.Alias); err != nil {
			return c, err
		}
		if strings.TrimSpace(constant.Literal) == "" {
			return c, fmt.Errorf("%s.literal is empty: it must be a JavaScript expression", field)
		}
	}
	return c, nil
}

func (b *BucketBinding) normalize(field string, source Keyspace) error {
	keyspace := b.Keyspace()
	b.Scope, b.Collection = keyspace.Scope, keyspace.Collection
	// Exports from before 6.5 have no access, and could not write their source bucket.
	if b.Bucket == source.Bucket {
		b.Access = cmp.Or(b.Access, "r")
	}
	b.Access = cmp.Or(b.Access, "rw")
	if b.Access != "r" && b.Access != "rw" {
		return fmt.Errorf("%s.%w, not %q", field, ErrBindingAccess, b.Access)
	}
	return checkKeyspace(field, "bucket_name", keyspace)
}

// UnmarshalJSON checks certificates unless the binding says not to.
func (b *URLBinding) UnmarshalJSON(text []byte) error {
	type fields URLBinding
	*b = URLBinding{ValidateCertificate: true}
	return json.Unmarshal(text, (*fields)(b))
}

func (b *URLBinding) normalize(field string) error {
	// The URL is left out of the message, since it may hold a password.
	parsed, err := url.Parse(b.URL)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return fmt.Errorf("%s.hostname must be a URL that starts with http:// or https://", field)
	}
	kinds := []string{"no-auth", "basic", "bearer", "digest"}
	if b.Auth = cmp.Or(b.Auth, kinds[0]); !slices.Contains(kinds, b.Auth) {
		return fmt.Errorf("%s.auth_type is %q, but must be one of %q", field, b.Auth, kinds)
	}
	return nil
}

func checkKeyspace(field, bucketField string, k Keyspace) error {
	if k.Bucket == "" {
		return fmt.Errorf("%s.%s is missing", field, bucketField)
	}
	if err := k.CheckNames(); err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

// CheckNames refuses a keyspace that no store can have, or that users may not reach.
func (k Keyspace) CheckNames() error {
	switch {
	case !isBucketName(k.Bucket):
		return fmt.Errorf("bucket %q must be 1 to 100 letters, digits, ., _, - and %%", k.Bucket)
	case !isCollectionName(k.Scope) || !isCollectionName(k.Collection):
		return fmt.Errorf("the scope and collection of %q must each be 1 to 251 letters, digits, _, - and %%", k)
	case k.Scope == SystemScope:
		return fmt.Errorf("the scope of %s belongs to Couchbase itself", k)
	}
	return nil
}

// aliases maps each alias to the field that has it.
type aliases map[string]string

func (taken aliases) claim(field, alias string) error {
	switch {
	case !isAliasName(alias):
		return fmt.Errorf("%s %q must be a JavaScript name of 1 to 64 letters, digits, _ and $", field, alias)
	case slices.Contains(reservedAliases, alias):
		return fmt.Errorf("%s %q is a reserved word of JavaScript or SQL++", field, alias)
	case taken[alias] != "":
		return fmt.Errorf("%s %q is already used by %s", field, alias, taken[alias])
	}
	taken[alias] = field
	return nil
}
