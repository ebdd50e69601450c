package main

type manifestCmd struct{}
