package schema

// Lease says which process does a job that only one may do. It expires unless it is renewed.
type Lease struct {
	Holder string `json:"holder"`
}
