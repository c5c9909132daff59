package consumer

import "millrace/internal/script"

// host is the world as the task's handler may touch it.
func (inv *invocation) host() script.Host { return inv }
