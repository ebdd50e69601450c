// Package transport carries a request and its streamed reply, and says when the
// reply's bytes arrived and how far that time can be trusted.
//
// It has three layers: sockets whose arrivals are stamped (by the kernel, on
// Linux) and whose writes never block; just enough HTTP/1.1, which never retries,
// redirects or compresses; and the WHATWG event-stream grammar. It knows nothing
// of schedules, or of what a reply means.
package transport
