package main

type compareCmd struct{}
