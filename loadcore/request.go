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
	// Class is its position among the classes of a mix. Adapter counts the LoRAModules of its workload from 1, and is 0 for none.
	Class   int `json:"class,omitzero"`
	Adapter int `json:"adapter,omitzero"`
	// Turn counts the requests of a session from 1, and is 0 for any other. A session's
	// turns have consecutive indexes, and all have the phase and the offset of its arrival.
	Turn int `json:"turn,omitzero"`
	// Repeated is the share of a turn's prompt that the workload means to repeat the start of an earlier one.
	Repeated float64 `json:"repeated_share,omitzero"`
}

// Request is a slot with the bytes to send in it.
type Request struct {
	Slot
	Body []byte
	// AskedPrompt and AskedOutput are copied into the record. A reply that runs
	// far past AskedOutput, unless that is 0, is cut off as Runaway.
	AskedPrompt, AskedOutput int
	// Plan is nil unless it is a turn of a session.
	Plan *Turn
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
