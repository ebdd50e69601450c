package main

type sweepCmd struct{}
