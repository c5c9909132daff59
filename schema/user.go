package schema

// UserRef names a user. The zero value is the configured admin.
type UserRef struct {
	Name string `json:"name"`
	// ID tells the user from any other that has had the name.
	ID string `json:"id"`
}

// User is an account. Its catalog key is made from the name.
type User struct {
	UserRef
	Roles    Roles        `json:"roles"`
	Password PasswordHash `json:"password"`
}

// PasswordHash is the verifier of SCRAM-SHA-512 (RFC 5802), which rests on PBKDF2.
// It checks a password, and also an SDK's proof of one.
type PasswordHash struct {
	// Salt is new with each password.
	Salt       string `json:"salt"`
	Iterations int    `json:"iterations"`
	StoredKey  []byte `json:"stored_key"`
	ServerKey  []byte `json:"server_key"`
}
