package loadcore

import (
	"net/http"
	"time"
)

// Slot is one request's place in a schedule.
type Slot struct {
	Index    int           `json:"index"`
	Phase    Phase         `json:"phase"`
	Offset   time.Duration `json:"offset_ns"` // from the start of the trial
	Endpoint int           `json:"endpoint"`
}

// Request is a slot with the bytes to send in it.
type Request struct {
	Slot
	Body []byte
	// AskedPrompt and AskedOutput are copied into the record. A reply that runs
	// far past AskedOutput, unless that is 0, is cut off as Runaway.
	AskedPrompt, AskedOutput int
}

// Target is where requests go, and how.
type Target struct {
	// URL includes the path, such as http://gpu-1:8000/v1/completions.
	URL string
	// API names the shape of the replies, as --backend does. Completions and chat need none.
	API string
	// Header is added to every request. It may hold an API key: never log or store it.
	// Where a server quotes one of its secrets, the record has "[redacted]".
	Header http.Header
	// RootCAs holds PEM certificates to trust in place of the system's.
	RootCAs []byte
	// Insecure skips the check of the server's certificate.
	Insecure bool
	// Proxy honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY, which are otherwise ignored.
	Proxy bool
	// DoneOptional has no effect: a finish reason and a clean end of body always do without [DONE].
	DoneOptional bool
}
