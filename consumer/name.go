package consumer

import (
	"os"
	"strconv"
	"sync"
)

// ParentName is how a worker process names the consumer that started it.
var ParentName = sync.OnceValue(func() string {
	host, _ := os.Hostname() // The process id alone tells the consumers of one machine apart.
	return host + "/" + strconv.Itoa(os.Getppid())
})
