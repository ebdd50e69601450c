// Package loadlinev1 is the gRPC contract between a coordinator and its
// agents, generated from the .proto files beside it. It holds no behaviour.
package loadlinev1
