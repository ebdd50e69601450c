// Package loadcore is one host's load: the arrival schedule, the pacer that
// keeps it, the SSE streams, and one Record for each request.
//
// It knows nothing of gRPC, of result folders or of engines by name.
package loadcore
