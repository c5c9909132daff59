package script

import (
	"bytes"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"millrace/internal/script/jsonscan"
	"millrace/internal/webcall"
	"millrace/schema"
)

const (
	textType   = "text/plain"
	jsonType   = "application/json"
	formType   = "application/x-www-form-urlencoded"
	binaryType = "application/octet-stream"
)

var (
	curlMethods   = slices.Sorted(maps.Keys(schema.CurlCalls))
	bodyEncodings = []string{"TEXT", "JSON", "FORM", "BINARY"}
)

// curlOptions is the third argument of curl. Its methods throw for a field of the wrong type.
type curlOptions struct {
	*engine
	fields *goja.Object
}

func (e *engine) newWebRequest(method goja.Value, binding *urlBinding, argument goja.Value) *webcall.Request {
	if !goja.IsString(method) || !slices.Contains(curlMethods, method.String()) {
		e.throwCurl("The method should be one of " + strings.Join(curlMethods, ", "))
	}
	fields, isObject := argument.(*goja.Object)
	if !isObject && !isNullish(argument) {
		e.throwCurl("The request should be an object")
	}
	o := curlOptions{e, fields}
	request := &webcall.Request{
		Method: method.String(), URL: o.url(binding.endpoint), Header: http.Header{},
		Timeout: o.timeout(), Redirect: o.redirect(), Cookies: binding.cookies,
	}
	encoding := o.choice("encoding", bodyEncodings)
	if body := o.field("body"); body != nil {
		var contentType string
		request.Body, contentType = o.encodeBody(body, encoding)
		request.Header.Set("Content-Type", contentType)
	}
	o.setHeaders(request)
	return request
}

// field returns nil for one that is missing, undefined or null.
func (o curlOptions) field(name string) goja.Value {
	if o.fields == nil {
		return nil
	}
	if value := o.fields.Get(name); !isNullish(value) {
		return value
	}
	return nil
}

func (o curlOptions) expect(ok bool, name, what string) {
	if !ok {
		o.throwCurl("'" + name + "' should be " + what)
	}
}

func (o curlOptions) text(name string) string {
	value := o.field(name)
	if value == nil {
		return ""
	}
	o.expect(goja.IsString(value), name, "a string")
	return value.String()
}

func (o curlOptions) choice(name string, choices []string) string {
	chosen := o.text(name)
	if chosen != "" {
		o.expect(slices.Contains(choices, chosen), name, "one of "+strings.Join(choices, ", "))
	}
	return chosen
}

func (o curlOptions) timeout() time.Duration {
	value := o.field("timeout")
	if value == nil {
		return o.callTimeout()
	}
	var seconds float64
	if goja.IsNumber(value) {
		seconds = value.ToFloat()
	}
	o.expect(seconds > 0 && seconds == math.Trunc(seconds), "timeout", "a positive integer")
	return time.Duration(min(seconds, math.MaxInt32)) * time.Second
}

func (o curlOptions) redirect() bool {
	value := o.field("redirect")
	if value == nil {
		return true
	}
	follow, ok := value.Export().(bool)
	o.expect(ok, "redirect", "a boolean")
	return follow
}

func (o curlOptions) setHeaders(request *webcall.Request) {
	value := o.field("headers")
	if value == nil {
		return
	}
	headers, ok := value.(*goja.Object)
	o.expect(ok && headers.ClassName() != "Array", "headers", "an object")
	for _, name := range headers.Keys() {
		value := headers.Get(name)
		_, isObject := value.(*goja.Object)
		// The name is checked first, so that it is fit to be shown.
		o.checkCurl(request.SetHeader(name, o.parameterText(value)))
		if isObject || unstorableType(value) != "" || goja.IsNull(value) {
			o.throwCurl("The value of the header " + name + " should be a string")
		}
	}
}

// encodeBody never shares memory with the script: net/http may read a body after its call has returned.
func (o curlOptions) encodeBody(value goja.Value, encoding string) (body []byte, contentType string) {
	if raw, ok := arrayBufferBytes(value); ok {
		o.expect(encoding == "" || encoding == "BINARY", "encoding", "BINARY for an ArrayBuffer")
		return bytes.Clone(raw), binaryType
	}
	if goja.IsString(value) {
		return encodeText(value.String(), encoding)
	}
	if object, ok := value.(*goja.Object); ok && encoding == "FORM" {
		return []byte(o.encodePairs(object, "")), formType
	}
	o.expect(encoding == "" || encoding == "JSON", "encoding", "JSON, or FORM for an object, unless the body is a string or an ArrayBuffer")
	body, ok := o.codec.AppendDocument(nil, value)
	o.expect(ok, "body", "a string, an object or an ArrayBuffer")
	return body, jsonType
}

func encodeText(text, encoding string) (body []byte, contentType string) {
	switch encoding {
	case "BINARY":
		return []byte(text), binaryType
	case "FORM":
		return []byte(webcall.Escape(text, "%&=+")), formType
	case "JSON":
		if start := strings.TrimSpace(text); jsonscan.Valid(text) && (start[0] == '{' || start[0] == '[') {
			return []byte(text), jsonType
		}
		return jsonscan.AppendQuoted(nil, text), jsonType
	}
	return []byte(text), textType
}
