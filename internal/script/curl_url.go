package script

import (
	"net/url"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/webcall"
)

// The values of url_encode_version, which are the releases of Couchbase that changed the rules.
const (
	escapesParams     = "6.6.2"
	escapesEverything = "7.1.0"
	trustsEscapes     = "7.2.0"
)

var urlEncodeVersions = []string{escapesParams, escapesEverything, trustsEscapes}

func (o curlOptions) url(endpoint webcall.Endpoint) *url.URL {
	version := o.urlEncodeVersion()
	path, query, _ := strings.Cut(o.text("path"), "?")
	if version == escapesEverything {
		path, query = webcall.Escape(path, "/"), escapeEachPair(query)
	}
	target, err := endpoint.Resolve(path, query, o.params(version))
	o.checkCurl(err)
	return target
}

func (o curlOptions) urlEncodeVersion() string {
	if version := o.choice("url_encode_version", urlEncodeVersions); version != "" {
		return version
	}
	if o.oldLanguage() {
		return escapesParams
	}
	return trustsEscapes
}

func (o curlOptions) params(version string) string {
	value := o.field("params")
	if value == nil {
		return ""
	}
	if object, ok := value.(*goja.Object); ok {
		switch {
		case version != trustsEscapes:
			return o.encodePairs(object, "")
		case o.field("url_encode_version") == nil:
			return o.encodePairs(object, "%")
		}
		// The handler asked for no escaping, so it gets only what keeps the pairs apart.
		return o.encodePairs(object, "%!$'()*,/:=?@[]")
	}
	o.expect(goja.IsString(value), "params", "an object or a string")
	switch version {
	case escapesParams:
		return webcall.Escape(value.String(), "")
	case escapesEverything:
		return escapeEachPair(value.String())
	}
	return value.String()
}

// encodePairs writes name=value&..., escaping all but the bytes in keep.
func (e *engine) encodePairs(object *goja.Object, keep string) string {
	pairs, keepInNames := object.Keys(), strings.ReplaceAll(keep, "=", "")
	for i, name := range pairs {
		pairs[i] = webcall.Escape(name, keepInNames) + "=" + webcall.Escape(e.parameterText(object.Get(name)), keep)
	}
	return strings.Join(pairs, "&")
}

// parameterText is a string itself, or any other value's JSON with exact numbers.
func (e *engine) parameterText(value goja.Value) string {
	if goja.IsString(value) {
		return value.String()
	}
	text, _ := e.codec.AppendDocument(nil, value)
	return string(text)
}

func escapeEachPair(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		pairs[i] = strings.Replace(webcall.Escape(pair, ""), "%3D", "=", 1)
	}
	return strings.Join(pairs, "&")
}
