package subdoc

import "millrace/schema"

// XattrsToObject presents xattrs as one JSON object, so that paths apply to them.
func XattrsToObject(xattrs schema.Xattrs) []byte {
	object := append(make([]byte, 0, len(xattrs)+2), '{')
	for name, value := range xattrs.All() {
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(append(appendQuoted(object, name), ':'), value...)
	}
	return append(object, '}')
}

// XattrsFromObject reverses XattrsToObject, after any edits.
func XattrsFromObject(object []byte) schema.Xattrs {
	xattrs := make(schema.Xattrs, 0, len(object)+8)
	for m := range members(object, member{end: len(object)}) {
		xattrs = xattrs.Append(string(m.key), object[m.value:m.end])
	}
	return xattrs
}
