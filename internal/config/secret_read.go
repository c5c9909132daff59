package config

// ReadSecret reads a secret that another kind of file gives as key_env or key_file.
func ReadSecret(where Password, key string, getenv func(string) string) (string, error) {
	return where.read(key, getenv)
}
