package script

import (
	"bytes"
	"fmt"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/jsonscan"
	"millrace/schema"
)

// handle builds the arguments for a change and calls its handler.
func (e *engine) handle(change *schema.Change) (err error) {
	if change.Op == schema.Firing {
		return e.fire(change)
	}
	if change.Op != schema.Mutation {
		options := e.vm.NewObject()
		document.Define(options, "expired", e.vm.ToValue(change.Op == schema.Expiration))
		e.arguments = [3]goja.Value{e.newMeta(change), options}
		_, err = e.onDelete(e.vm.GlobalObject(), e.arguments[:2]...)
		return err
	}
	doc, err := e.decodeBody(change.Body, change.JSON)
	if err != nil {
		return &Exception{Message: "SyntaxError: the document is " + err.Error()}
	}
	xattrs, err := e.decodeXattrs(change.Xattrs)
	if err != nil {
		return &Exception{Message: "SyntaxError: " + err.Error()}
	}
	e.arguments = [3]goja.Value{doc, e.newMeta(change), xattrs}
	_, err = e.onUpdate(e.vm.GlobalObject(), e.arguments[:]...)
	return err
}

// decodeBody keeps pointing into a JSON body, and copies a binary one.
func (e *engine) decodeBody(body []byte, isJSON bool) (goja.Value, error) {
	if isJSON {
		return e.codec.Decode(jsonscan.Borrow(body))
	}
	return e.vm.ToValue(e.vm.NewArrayBuffer(append([]byte{}, body...))), nil
}

// decodeXattrs leaves out the system's attributes.
func (e *engine) decodeXattrs(xattrs schema.Xattrs) (goja.Value, error) {
	if e.program.plan.skipsXattrs {
		return goja.Undefined(), nil
	}
	object := e.vm.NewObject()
	for name, text := range xattrs.All() {
		if bytes.HasPrefix(name, []byte("_")) {
			continue
		}
		value, err := e.decodeBody(text, true)
		if err != nil {
			return nil, fmt.Errorf("the xattr %q is %w", name, err)
		}
		document.Define(object, string(name), value)
	}
	return object, nil
}
