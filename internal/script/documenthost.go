package script

// DocumentHost reaches documents. A binding is an index into the function's bucket
// bindings; the Runtime has already checked its access rules. A *KVError is catchable.
type DocumentHost interface {
	// Get reads a document. The Runtime copies body.
	Get(binding int, key string) (body []byte, isJSON, found bool, err error)
	// Set writes a document. body is valid only during the call.
	Set(binding int, key string, body []byte, isJSON bool) error
	Delete(binding int, key string) (found bool, err error)
}

// KVError is a store's refusal that the handler may catch.
type KVError struct {
	Code       int
	Name, Desc string
}

func (e *KVError) Error() string { return e.Name + ": " + e.Desc }

type documentState struct{}

type sharedDocumentState struct{}
